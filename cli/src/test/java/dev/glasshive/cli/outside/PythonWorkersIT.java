package dev.glasshive.cli.outside;

import static dev.glasshive.inference.DataType.INT64;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.cli.Glasshive;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Rest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The supervision of Python workers, with the real interpreter. */
class PythonWorkersIT {
    private static final int CRASH = -1;
    private static final int LOOP = -2;
    private static final int LOOP_IN_C = -3;
    private static final int SLOW_IN_C = -4;
    private static final int LEAK = -5;

    /** Doubles its input, unless that is one of the numbers above. */
    private static final String MODEL = """
            import ctypes, itertools

            class Model:
                def __init__(self, context):
                    self.ballast = b"x" * %d

                def predict(self, inputs):
                    x = inputs["x"]
                    print("predicting", x[0])
                    if x[0] == -1:
                        ctypes.string_at(0)
                    while x[0] == -2:
                        pass
                    if x[0] == -3:
                        sum(itertools.repeat(0))
                    if x[0] == -4:
                        ctypes.PyDLL(None).sleep(4)
                    if x[0] == -5:
                        self.leak = b"x" * (500 << 20)
                    return {"y": x * 2}
            """;

    @TempDir
    Path repository;

    @Test
    void withoutTheFlagNoPythonRuns() throws IOException {
        write("m", "");
        try (Glasshive server = serve("--workers", 0)) {
            assertThat(infer(server, "m", 1).error()).contains("--python");
            assertThat(server.program().children()).isEmpty();
        }
        assertThat(Glasshive.outputOf(1, "check", repository, "--workers", 0)).contains("--python");
        assertThat(Glasshive.outputOf(0, "check", repository, "--workers", 0, "--python", "python"))
                .contains("1 served,");
    }

    @Test
    void workersStartWhenNeededAndShowAfterTheJvms() throws IOException {
        write("m", "");
        write("twice", "replicas: 2");
        try (Glasshive server = serve("--python", "python", "--python-workers", 2)) {
            assertThat(workers(server)).hasSize(1);

            assertThat(infer(server, "m", 21).data()).isEqualTo("[42]");
            server.program().awaitOutput("worker 1: predicting 21");
            assertThat(workers(server)).hasSize(2);
            assertThat(workers(server).at("/1/runtime").asText()).isEqualTo("python");
            assertThat(Glasshive.outputOf(0, "status", "--url", "127.0.0.1:" + server.port("metrics")))
                    .containsPattern("1 \\(python\\) +\\d+ +ready +1 +0 +0/1");
            for (String family : List.of("resident_memory_bytes", "cpu_seconds_total")) {
                Await.until(
                        () -> server.ops().scrape().value("glasshive_worker_" + family, "worker", "1"),
                        value -> value > 0);
            }

            assertThat(infer(server, "twice", 1).data()).isEqualTo("[2]");
            Await.value(() -> workers(server).at("/2/model_names").toString(), "[\"twice\"]");
        }
    }

    @Test
    void anInputThatCrashesFailsAlone() throws IOException {
        write("m", "");
        write("neighbour", "");
        try (Glasshive server = serve("--workers", 0, "--python", "python", "--python-workers", 1)) {
            CompletableFuture<Rest.Reply> crash = server.rest().inferLater("m", body(CRASH));
            do {
                assertThat(infer(server, "neighbour", 2).data()).isEqualTo("[4]");
            } while (!crash.isDone());

            assertThat(crash.join().error()).contains("SIGSEGV");
            assertThat(infer(server, "m", CRASH).error()).contains("crash");
            assertThat(infer(server, "m", 3).data()).isEqualTo("[6]");
            assertThat(workers(server).at("/0/restarts").asInt()).isEqualTo(2);
        }
    }

    @Test
    void aRunThatNeverReturnsIsEnded() throws IOException {
        write("m", "timeout: 1s");
        try (Glasshive server =
                serve("--workers", 0, "--python", "python", "--python-workers", 1, "--worker-grace", "2s")) {
            Await.value(() -> infer(server, "m", 1).status(), 200);

            assertThat(infer(server, "m", LOOP).status()).isEqualTo(504);
            server.program().awaitOutput("outlasted its timeout of 1s");
            Await.value(() -> infer(server, "m", 1).status(), 200);

            assertThat(infer(server, "m", LOOP_IN_C).status()).isEqualTo(504);
            Await.value(() -> workers(server).at("/0/restarts").asInt(), 2);
            assertThat(workers(server).at("/0/last_exit").asText()).contains("outlasted its timeout");
            Await.value(() -> infer(server, "m", 1).status(), 200);
        }
    }

    @Test
    void aRunMayHoldTheInterpretersLockForLongerThanTheGrace() throws IOException {
        write("m", "");
        try (Glasshive server = serve("--workers", 0, "--python", "python", "--worker-grace", "2s")) {
            assertThat(infer(server, "m", SLOW_IN_C).data()).isEqualTo("[-8]");
            assertThat(workers(server).at("/0/restarts").asInt()).isZero();
        }
    }

    @Test
    void aProcessThatHasOutgrownItsModelsIsReplaced() throws IOException {
        // A model that could be evicted would be charged for what it keeps.
        write("m", "pinned: true");
        try (Glasshive server = serve("--workers", 0, "--python", "python", "--memory", "1g")) {
            assertThat(infer(server, "m", LEAK).status()).isEqualTo(200);
            server.program().awaitOutput("that its models do not explain");
            assertThat(infer(server, "m", 1).data()).isEqualTo("[2]");
            assertThat(workers(server).at("/0/restarts").asInt()).isEqualTo(1);
        }
    }

    @Test
    void requestsThatKeepWaitingGetAnotherProcess() throws IOException {
        write("m", "");
        try (Glasshive server = serve("--workers", 0, "--python", "python", "--python-workers", 2)) {
            CompletableFuture<Rest.Reply> endless = server.rest().inferLater("m", body(LOOP));
            server.program().awaitOutput("predicting " + LOOP);

            assertThat(infer(server, "m", 1).data()).isEqualTo("[2]");
            assertThat(workers(server)).hasSize(2);
            assertThat(endless).isNotDone();
        }
    }

    @Test
    void aBadInterpreterFailsOnlyItsOwnModels(@TempDir Path programs) throws IOException {
        write("m", "");
        write("bare", "python: " + script(programs.resolve("bare"), "exec python -S \"$@\""));
        write("own", "python: " + script(programs.resolve("own"), "exec python \"$@\""));
        for (int i = 0; i < 9; i++) {
            write("missing" + i, "python: " + programs.resolve("missing" + i));
        }
        try (Glasshive server = serve("--workers", 0, "--python", "python")) {
            assertThat(infer(server, "bare", 1).error()).containsIgnoringCase("numpy");
            for (int i = 0; i < 9; i++) {
                assertThat(infer(server, "missing" + i, 1).error())
                        .contains(programs.resolve("missing" + i).toString(), "No such file");
            }
            assertThat(server.rest().get("/v2/health/ready").status()).isEqualTo(200);
            assertThat(workers(server)).isEmpty();

            assertThat(infer(server, "m", 1).data()).isEqualTo("[2]");
            assertThat(infer(server, "own", 1).data()).isEqualTo("[2]");
            assertThat(workers(server).findValuesAsText("interpreter"))
                    .containsExactly("python", programs.resolve("own").toString());
        }
    }

    @Test
    void theNinthInterpreterIsRefused(@TempDir Path programs) throws IOException {
        for (int i = 0; i < 9; i++) {
            write("m" + i, "python: " + script(programs.resolve("python" + i), "exec python \"$@\""));
        }
        try (Glasshive server = serve("--workers", 0, "--python", "python")) {
            for (int i = 0; i < 8; i++) {
                assertThat(infer(server, "m" + i, 1).data()).isEqualTo("[2]");
            }
            assertThat(infer(server, "m8", 1).error()).contains("at most 8");
        }
    }

    @Test
    void modelsAreEvictedToStayWithinTheBudget() throws IOException {
        for (String name : List.of("a", "b", "c")) {
            write(name, "", 100 << 20);
        }
        try (Glasshive server = serve("--python", "python", "--python-workers", 1, "--memory", "280m")) {
            for (String name : List.of("a", "b", "c")) {
                assertThat(infer(server, name, 1).data()).isEqualTo("[2]");
            }
            Await.value(() -> workers(server).at("/1/model_names").toString(), "[\"b\",\"c\"]");
            Await.until(() -> workers(server).at("/1/rss_bytes").asLong() >> 20, rss -> rss > 200 && rss < 280);
            assertThat(infer(server, "a", 1).data()).isEqualTo("[2]");
        }
    }

    @Test
    void noProcessOutlivesAServerThatIsKilled() throws IOException {
        write("m", "replicas: 2");
        try (Glasshive server = serve("--workers", 0, "--python", "python", "--python-workers", 2)) {
            infer(server, "m", 1);
            Await.value(() -> workers(server).at("/1/models").asInt(), 1);
            CompletableFuture<Rest.Reply> endless = server.rest().inferLater("m", body(LOOP_IN_C));
            server.program().awaitOutput("predicting " + LOOP_IN_C);
            List<ProcessHandle> processes = server.program()
                    .children()
                    .flatMap(child -> Stream.concat(Stream.of(child), child.descendants()))
                    .toList();
            assertThat(processes).hasSizeGreaterThanOrEqualTo(2);
            assertThat(endless).isNotDone();

            server.program().close();

            try {
                // An orphan that has exited stays in the process table until someone collects it, without a command.
                Await.value(
                        () -> processes.stream()
                                .anyMatch(each -> each.info().command().isPresent()),
                        false);
            } finally {
                processes.forEach(ProcessHandle::destroyForcibly);
            }
        }
    }

    private void write(String name, String settings) throws IOException {
        write(name, settings, 0);
    }

    private void write(String name, String settings, int bytes) throws IOException {
        Path folder = Files.createDirectory(repository.resolve(name));
        Files.writeString(folder.resolve("model.py"), MODEL.formatted(bytes));
        Files.writeString(folder.resolve("model.yaml"), settings);
    }

    private static Path script(Path file, String command) throws IOException {
        Files.writeString(file, "#!/bin/sh\n" + command + "\n");
        return Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rwx------"));
    }

    private Glasshive serve(Object... flags) throws IOException {
        return Glasshive.start(
                Map.of(),
                Stream.concat(Stream.of("serve", repository), Stream.of(flags)).toArray());
    }

    private static Rest.Reply infer(Glasshive server, String model, int x) {
        return server.rest().infer(model, body(x));
    }

    private static String body(int x) {
        return Rest.input(INT64, "[1]", "[" + x + "]");
    }

    private static JsonNode workers(Glasshive server) {
        return server.ops().get("/api/v1/workers").json().path("workers");
    }
}
