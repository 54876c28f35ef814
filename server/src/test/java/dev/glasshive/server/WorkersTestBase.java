package dev.glasshive.server;

import static dev.glasshive.inference.DataType.INT64;
import static dev.glasshive.testing.Rest.input;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.core.config.WorkerSettings;
import dev.glasshive.inference.ModelRuntime;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.worker.host.Runtimes;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.AfterEach;

/** A server with real worker processes, and a model {@code good} that doubles. */
abstract class WorkersTestBase extends ServerTestBase {
    final SkippingTimers timers = new SkippingTimers();

    Duration grace = Duration.ofSeconds(20);

    @AfterEach
    @Override
    void closeServer() {
        super.closeServer();
        timers.close();
        assertThat(ProcessHandle.current().children()).isEmpty();
    }

    void start(int workers) {
        start(workers, Map.of(Runtimes.ONNX, new ScriptedRuntime()));
    }

    void start(int workers, Map<String, ModelRuntime> runtimes) {
        server.workers =
                new WorkerSettings(workers, grace, QuickWorkers.OPTIONS, List.of(), Optional.of(TestServer.NATIVE));
        server.with("good", Models.times(2)).start(Runtimes.of(runtimes), timers);
    }

    JsonNode worker(int id) {
        return server.ops.get("/api/v1/workers").json().at("/workers/" + id);
    }

    long pid(int id) {
        return Await.until(
                        () -> worker(id),
                        worker -> worker.path("state").asText().equals("ready"))
                .path("pid")
                .asLong();
    }

    static void signal(String name, long pid) throws Exception {
        assertThat(new ProcessBuilder("sh", "-c", "kill -" + name + " " + pid)
                        .start()
                        .waitFor())
                .isZero();
    }

    double restarts() {
        return server.ops.scrape().sum("glasshive_worker_restarts_total");
    }

    Map<String, Double> outcomes() {
        return server.ops.scrape().tally("glasshive_requests_total", "outcome");
    }

    /** Sets one of {@link ScriptedRuntime}'s files. */
    void set(String model, String flag) {
        server.withFile(model + "/" + flag, "");
    }

    void unset(String model, String flag) throws IOException {
        Files.delete(repository.resolve(model).resolve(flag));
    }

    /** Returns when this many runs or loads of the model have blocked in all. */
    void awaitHeld(String model, int count) {
        Await.until(
                () -> repository.resolve(model).toFile().list((folder, name) -> name.startsWith("held-")).length,
                held -> held >= count);
    }

    static String longs(long... values) {
        return input(INT64, "[" + values.length + "]", Arrays.toString(values));
    }
}
