package dev.glasshive.server;

import static dev.glasshive.server.TestServer.row;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AccessLogTest extends ServerTestBase {
    @TempDir
    Path folder;

    private Path log;

    @BeforeEach
    void chooseTheFile() {
        log = folder.resolve("access.log");
        server.accessLog = Optional.of(log);
        server.with("m", Models.times(2));
    }

    @Test
    void eachRequestGetsOneLineAndTheFileMayBeRotated() throws IOException {
        server.start().setVModel("v", "'target':'m'");
        server.rest.infer("v", row(1).replaceFirst("\\{", "{\"id\":\"a\\\\nb\","));
        server.grpc().modelInfer(GrpcRequests.row("m", 1));
        server.rest.infer("absent", row(1));

        List<JsonNode> lines = Await.until(this::lines, all -> all.size() == 3);
        assertThat(lines)
                .map(line ->
                        line.path("model").asText() + " " + line.path("vmodel").asText() + " "
                                + line.path("outcome").asText())
                .containsExactly("m v ok", "m  ok", "null  not_found");
        assertThat(lines)
                .allMatch(line -> line.path("caller").asText().startsWith("127.0.0.1:")
                        && line.path("stage_seconds").size() == 7);
        assertThat(lines.get(0).path("id").asText()).isEqualTo("a\\u000ab");

        Files.move(log, folder.resolve("old"));
        server.rest.infer("m", row(1));
        Await.value(() -> Files.exists(log) ? lines().size() : 0, 1);
    }

    @Test
    void aNameCannotReorderItsLine() {
        server.with("a\u202Eb\u200F", Models.times(2)).start().rest.infer("a%E2%80%AEb%E2%80%8F", row(1));

        assertThat(Await.until(this::lines, all -> all.size() == 1)
                        .get(0)
                        .path("model")
                        .asText())
                .isEqualTo("a\\u202eb\\u200f");
    }

    @Test
    void itCanBeOfTheSlowAndTheFailedAlone() throws IOException {
        server.accessLogSlowerThan = Duration.ofSeconds(1);
        server.start().rest.infer("m", row(1));
        server.rest.infer("m", "{");
        Gate run = server.runtime.holdRuns("m");
        CompletableFuture<Rest.Reply> slow = server.rest.inferLater("m", row(1));
        run.awaitArrivals(1);
        server.timers.advance(Duration.ofSeconds(2));
        run.open();
        slow.join();

        restart();

        assertThat(lines())
                .map(line -> line.path("outcome").asText() + " " + line.at("/stage_seconds/compute"))
                .containsExactly("invalid 0.0", "ok 2.0");
    }

    @Test
    void linesThatCannotBeWrittenAreCountedAndServingGoesOn() throws IOException {
        server.start();
        Files.delete(log);
        Files.createDirectory(log);

        assertThat(server.rest.infer("m", row(1)).data()).isEqualTo("[2.0]");

        Await.value(() -> server.ops.scrape().value("glasshive_access_log_dropped_total"), 1.0);
    }

    private List<JsonNode> lines() throws IOException {
        return Files.readAllLines(log).stream().map(Rest::parse).toList();
    }
}
