package dev.glasshive.cli.outside;

import static dev.glasshive.inference.DataType.INT64;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.cli.Glasshive;
import dev.glasshive.common.RunFolder;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Rest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Python code that misbehaves, and what that does to the other models of its process. */
class PythonFaultsIT {
    private static final String MODEL = """
            import ctypes, os, subprocess, time

            class Model:
                def __init__(self, context):
                    %s

                def predict(self, inputs):
                    x = inputs["x"][0]
                    %s
                    return inputs

                def __del__(self):
                    %s
            """;

    private static final String PASS = "pass";

    @TempDir
    Path repository;

    @Test
    void loadsBehindAnEndlessOneGoToAnotherProcess() throws IOException {
        write("stuck", "print('loading'); time.sleep(3600)", PASS, PASS, "");
        for (String name : List.of("warm", "early", "late")) {
            write(name, PASS, PASS, PASS, "");
        }
        try (Glasshive server = serve(2)) {
            assertThat(infer(server, "warm", 1).status()).isEqualTo(200);
            CompletableFuture<Rest.Reply> stuck = server.rest().inferLater("stuck", body(1));
            server.program().awaitOutput(": loading");

            for (String model : List.of("early", "late", "warm")) {
                assertThat(infer(server, model, 1).status()).isEqualTo(200);
            }
            assertThat(stuck).isNotDone();
            assertThat(server.ops().scrape().sum("glasshive_worker_restarts_total"))
                    .isZero();
            assertThat(server.ops().scrape().sum("glasshive_model_load_failures_total"))
                    .isZero();
        }
    }

    @Test
    void loadsBehindASlowOneWaitIfThereIsNoOtherProcess() throws IOException {
        Path gate = repository.resolve(".gate");
        write(
                "slow",
                "print('loading')\n        while not os.path.exists('" + gate + "'): time.sleep(0.01)",
                PASS,
                PASS,
                "");
        write("next", PASS, PASS, PASS, "");
        try (Glasshive server = serve(1)) {
            CompletableFuture<Rest.Reply> slow = server.rest().inferLater("slow", body(1));
            server.program().awaitOutput(": loading");
            CompletableFuture<Rest.Reply> next = server.rest().inferLater("next", body(1));
            Await.value(
                    () -> server.ops().scrape().sum("glasshive_scheduler_pending_models", "queue", "unschedulable"),
                    1.0);

            Files.createFile(gate);

            assertThat(slow.join().status()).isEqualTo(200);
            assertThat(next.join().status()).isEqualTo(200);
        }
    }

    @Test
    void aLoadThatHoldsTheInterpretersLockIsNamedWhenARunIsOverdue() throws IOException {
        write("stuck", "ctypes.PyDLL(None).system(b'echo loading; sleep 3600')", PASS, PASS, "");
        write("warm", PASS, PASS, PASS, "timeout: 1s");
        try (Glasshive server = serve(1)) {
            Await.value(() -> infer(server, "warm", 1).status(), 200);
            CompletableFuture<Rest.Reply> stuck = server.rest().inferLater("stuck", body(1));
            server.program().awaitOutput(": loading");

            assertThat(infer(server, "warm", 1).status()).isEqualTo(504);
            server.program().awaitOutput("hung during the load of model 'stuck'");
            assertThat(stuck).isNotDone();
        }
    }

    @Test
    void anEndlessRunLeavesItsNeighbourInTheOnlyProcessItsAnswers() throws IOException {
        write("endless", PASS, "print('running')\n        while True: pass", PASS, "");
        write("neighbour", PASS, PASS, PASS, "");
        try (Glasshive server = serve(1)) {
            CompletableFuture<Rest.Reply> endless = server.rest().inferLater("endless", body(1));
            server.program().awaitOutput(": running");

            for (int x = 0; x < 10; x++) {
                assertThat(infer(server, "neighbour", x).data()).isEqualTo("[" + x + "]");
            }
            assertThat(endless).isNotDone();
        }
    }

    @Test
    void aRunThatHoldsTheInterpretersLockSendsItsNeighbourToAnotherProcess() throws IOException {
        write("stuck", PASS, "ctypes.PyDLL(None).system(b'echo running; sleep 3600')", PASS, "");
        write("neighbour", PASS, PASS, PASS, "");
        try (Glasshive server = serve(2)) {
            assertThat(infer(server, "neighbour", 1).status()).isEqualTo(200);
            CompletableFuture<Rest.Reply> stuck = server.rest().inferLater("stuck", body(1));
            server.program().awaitOutput(": running");

            assertThat(infer(server, "neighbour", 2).data()).isEqualTo("[2]");
            assertThat(stuck).isNotDone();
        }
    }

    @Test
    void aRunThatAllocatesTooMuchFailsAloneAndNamesTheLimit() throws IOException {
        write("greedy", PASS, "import numpy; numpy.ones(x); numpy.ones((300, 300)) @ numpy.ones((300, 300))", PASS, "");
        try (Glasshive server = serve(1, "--total-memory", "640m")) {
            assertThat(infer(server, "greedy", 200_000_000).error()).contains("--run-memory", "Unable to allocate");

            assertThat(infer(server, "greedy", 1000).status()).isEqualTo(200);
            assertThat(server.ops().scrape().sum("glasshive_worker_restarts_total"))
                    .isZero();
        }
    }

    @Test
    void anotherModelsLoadDoesNotLiftTheLimitOnARun() throws IOException {
        write("greedy", PASS, "import numpy; numpy.ones(x)", PASS, "");
        write("slow", "print('loading'); time.sleep(3600)", PASS, PASS, "");
        try (Glasshive server = serve(1, "--total-memory", "640m")) {
            assertThat(infer(server, "greedy", 1).status()).isEqualTo(200);
            CompletableFuture<Rest.Reply> slow = server.rest().inferLater("slow", body(1));
            server.program().awaitOutput(": loading");

            assertThat(infer(server, "greedy", 200_000_000).error()).contains("--run-memory");
            assertThat(slow).isNotDone();
        }
    }

    @Test
    void modelsThatStartManyThreadsRunInTheSmallestContainer() throws IOException {
        write(
                "jobs",
                "import lightgbm, numpy, sklearn.ensemble; self.x = numpy.eye(40); self.all = [kind(n_jobs=16, "
                        + "n_estimators=20).fit(self.x, numpy.arange(40) % 2) for kind in "
                        + "(lightgbm.LGBMClassifier, sklearn.ensemble.RandomForestClassifier)]",
                "[each.predict(self.x) for each in self.all]",
                PASS,
                "memory: 1m");
        try (Glasshive server = serve(1, "--total-memory", "400m")) {
            assertThat(infer(server, "jobs", 1).data()).isEqualTo("[1]");
            assertThat(server.ops().scrape().sum("glasshive_worker_restarts_total"))
                    .isZero();
        }
    }

    @Test
    void anEndlessUnloadGivesUpItsMemory() throws IOException {
        write("stuck", PASS, PASS, "time.sleep(3600)", "memory: 100m");
        write("next", PASS, PASS, PASS, "memory: 100m");
        try (Glasshive server = serve(1, "--memory", "150m")) {
            assertThat(infer(server, "stuck", 1).status()).isEqualTo(200);
            assertThat(infer(server, "next", 1).status()).isEqualTo(200);
            server.program().awaitOutput("the unload of model 'stuck' version 1 took more than 2s");
        }
    }

    @Test
    void exitsQuarantineTheirModelAndCostItsNeighbourNoRequest() throws IOException {
        write("m", PASS, "if x < 0: os._exit(0)", PASS, "");
        write("neighbour", PASS, PASS, PASS, "");
        try (Glasshive server = serve(1)) {
            for (int x = -1; x >= -3; x--) {
                CompletableFuture<Rest.Reply> exit = server.rest().inferLater("m", body(x));
                do {
                    assertThat(infer(server, "neighbour", 1).status()).isEqualTo(200);
                } while (!exit.isDone());
                assertThat(exit.join().error()).contains("exited with status 0");
            }
            assertThat(infer(server, "m", 1).error()).contains("quarantined");
            assertThat(Glasshive.outputOf(0, "explain", "m", "--url", "127.0.0.1:" + server.port("metrics")))
                    .contains("keeps crashing its worker", "More --python-workers");
        }
    }

    @Test
    void anotherProcessStartsDuringThePauseAfterRepeatedCrashes() throws IOException {
        write("m", PASS, "if x < 0: os._exit(0)", PASS, "");
        try (Glasshive server = serve(2)) {
            for (int x = -1; x >= -3; x--) {
                assertThat(infer(server, "m", x).error()).contains("exited with status 0");
            }
            server.program().awaitOutput("worker 2 runs");
            assertThat(infer(server, "m", 1).error()).contains("quarantined");
        }
    }

    @Test
    void aModelsChildEndsWithAWorkerThatDiesInSilence() throws IOException {
        write("m", "print('child', subprocess.Popen(['sleep', '3600']).pid)", PASS, PASS, "");
        try (Glasshive server = serve(1)) {
            assertThat(infer(server, "m", 1).status()).isEqualTo(200);
            server.program().awaitOutput(": child");
            ProcessHandle child = ProcessHandle.of(Long.parseLong(server.find("child (\\d+)")))
                    .orElseThrow();
            try {
                server.program().children().forEach(ProcessHandle::destroyForcibly);

                // An orphan that has exited stays in the process table until someone collects it, without a command.
                Await.value(() -> child.info().command().isPresent(), false);
            } finally {
                child.destroyForcibly();
            }
        }
    }

    @Test
    void theCrashReportOfAModelsOwnJvmIsOnlyLogged() throws IOException {
        String report = "# A fatal error has been detected\\n#  SIGSEGV (0xb)\\n# C  [libown.so+0x1]\\n";
        write("m", PASS, "os.write(1, b'" + report + "')", PASS, "");
        try (Glasshive server = serve(1)) {
            assertThat(infer(server, "m", 1).status()).isEqualTo(200);
            server.program().awaitOutput("worker 1: # C  [libown.so+0x1]");
            assertThat(infer(server, "m", 1).status()).isEqualTo(200);
            assertThat(server.ops().scrape().sum("glasshive_worker_restarts_total"))
                    .isZero();
        }
    }

    @Test
    void aFailedLoadHasOneLineForTheCallerAndCheckAndATracebackInTheLog() throws IOException {
        write("m", "import absent", PASS, PASS, "");
        String cause = "it needs the Python package 'absent'";
        try (Glasshive server = serve(1)) {
            assertThat(infer(server, "m", 1).error()).contains(cause).hasLineCount(1);
            server.program().awaitOutput("worker 1:     import absent");
        }
        assertThat(Glasshive.outputOf(1, "check", repository, "--workers", 0, "--python", "python"))
                .contains(cause);
    }

    @Test
    void aModelThatLeaksIsNamedAndEvictedAndItsNeighbourStays() throws IOException {
        write("leaky", "self.kept = []", "self.kept.append(b'x' * (int(x) << 20))", PASS, "");
        write("neighbour", PASS, PASS, PASS, "");
        try (Glasshive server = serve(1, "--memory", "64m")) {
            assertThat(infer(server, "neighbour", 1).status()).isEqualTo(200);
            assertThat(infer(server, "leaky", 0).status()).isEqualTo(200);
            assertThat(infer(server, "leaky", 60).status()).isEqualTo(200);
            server.program().awaitOutput("model 'leaky' version 1: its runs keep memory");
            Await.until(
                    () -> server.ops()
                            .get("/api/v1/models/leaky")
                            .json()
                            .path("memory_bytes")
                            .asLong(),
                    bytes -> bytes > 16 << 20);

            assertThat(infer(server, "leaky", 200).status()).isEqualTo(200);

            Await.until(
                    () -> server.ops()
                            .get("/api/v1/models/leaky")
                            .json()
                            .path("history")
                            .toString(),
                    history -> history.contains("its own runs had kept"));
            Await.until(() -> server.ops().scrape().sum("glasshive_model_memory_bytes"), bytes -> bytes < 8 << 20);
            assertThat(server.ops().scrape().tally("glasshive_model_evictions_total", "model"))
                    .isEqualTo(Map.of("leaky", 1.0));
            assertThat(server.ops().scrape().sum("glasshive_worker_restarts_total"))
                    .isZero();
        }
    }

    @Test
    void memoryThatNoEvictionFreesIsShownAsExcessAndEvictsNoSmallModel() throws IOException {
        write("m", PASS, "time.kept = b'x' * (int(x) << 20)", PASS, "pinned: true");
        write("neighbour", PASS, PASS, PASS, "");
        try (Glasshive server = serve(1, "--memory", "16m")) {
            assertThat(infer(server, "neighbour", 1).status()).isEqualTo(200);
            assertThat(infer(server, "m", 0).status()).isEqualTo(200);
            assertThat(infer(server, "m", 120).status()).isEqualTo(200);
            Await.until(
                    () -> server.ops()
                            .get("/api/v1/status")
                            .json()
                            .path("memory_excess_bytes")
                            .asLong(),
                    bytes -> bytes > 64 << 20);

            assertThat(Glasshive.outputOf(0, "status", "--url", "127.0.0.1:" + server.port("metrics")))
                    .containsPattern("take \\d\\.\\dm of 16.0m")
                    .containsPattern("hold another \\d\\d+\\.\\dm");
            assertThat(server.ops().scrape().sum("glasshive_model_evictions_total"))
                    .isZero();
        }
    }

    @Test
    void modelsLoadAndWriteTemporaryFilesAfterTheTemporaryFolderIsDeleted(@TempDir Path temp) throws IOException {
        for (String name : List.of("before", "after")) {
            write(name, "import tempfile; print('wrote', tempfile.mkstemp()[1], 'from', os.getcwd())", PASS, PASS, "");
        }
        try (Glasshive server = serve(1, "--tmp-dir", temp)) {
            assertThat(infer(server, "before", 1).status()).isEqualTo(200);
            server.program().awaitOutput("wrote " + temp + "/glasshive-run-");
            RunFolder.delete(temp);

            assertThat(infer(server, "after", 1).status()).isEqualTo(200);
            assertThat(server.ops().scrape().sum("glasshive_worker_restarts_total"))
                    .isZero();
        }
    }

    private void write(String name, String load, String run, String unload, String settings) throws IOException {
        Path folder = Files.createDirectory(repository.resolve(name));
        Files.writeString(folder.resolve("model.py"), MODEL.formatted(load, run, unload));
        Files.writeString(folder.resolve("model.yaml"), settings);
    }

    private Glasshive serve(int processes, Object... flags) throws IOException {
        Stream<Object> usual = Stream.of(
                "serve",
                repository,
                "--workers",
                0,
                "--python",
                "python",
                "--python-workers",
                processes,
                "--worker-grace",
                "2s");
        return Glasshive.start(Map.of(), Stream.concat(usual, Stream.of(flags)).toArray());
    }

    private static Rest.Reply infer(Glasshive server, String model, int x) {
        return server.rest().infer(model, body(x));
    }

    private static String body(int x) {
        return Rest.input(INT64, "[1]", "[" + x + "]");
    }
}
