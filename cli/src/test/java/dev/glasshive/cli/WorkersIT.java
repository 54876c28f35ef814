package dev.glasshive.cli;

import static dev.glasshive.inference.DataType.FP32;
import static dev.glasshive.inference.DataType.INT64;
import static dev.glasshive.testing.Rest.input;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What only whole processes show: signals to the server, and the files that are left. */
class WorkersIT {
    private static final String ROW = input(FP32, "[1,1]", "[1]");

    @TempDir
    Path repository;

    @TempDir
    Path temporary;

    @BeforeEach
    void writeModels() {
        Models.times(2).write(repository.resolve("m.onnx"));
        Models.negating().write(repository.resolve("div.onnx"));
    }

    @Test
    void crashesLeaveNoFilesAndTheWorkersGoWhenTheServerIsKilled() throws IOException {
        List<String> workingFolder = List.of(new File(".").list());
        try (Glasshive server = start("--workers", "2")) {
            assertThat(server.rest()
                            .infer("div", input(INT64, "[1]", "[" + Long.MIN_VALUE + "]"))
                            .error())
                    .contains("SIGFPE");
            Await.value(() -> server.ops().scrape().value("glasshive_worker_processes", "state", "ready"), 2.0);
            assertThat(namesUnder(temporary))
                    .containsOnlyOnce("libonnxruntime.so")
                    .noneMatch(name -> name.matches("hs_err.*|core.*"));
            assertThat(server.program().output()).contains("ERROR worker ", "crashed with SIGFPE in libonnxruntime.so");

            List<ProcessHandle> workers = workers(server);
            server.program().close();
            Await.value(() -> workers.stream().anyMatch(WorkersIT::isRunning), false);
        }
        assertThat(temporary).isEmptyDirectory();
        assertThat(new File(".").list()).containsExactlyInAnyOrderElementsOf(workingFolder);
    }

    @Test
    void theNextServerDeletesWhatIsLeftWhenAllProcessesWereKilled() throws Exception {
        try (Glasshive server = start()) {
            ProcessHandle worker = workers(server).get(0);
            Program.outputOf("sh", "-c", "kill -STOP " + worker.pid());
            server.program().close();
            worker.destroyForcibly();
        }
        assertThat(namesUnder(temporary)).contains("libonnxruntime.so");

        try (Glasshive next = start()) {
            next.program().terminate();
            assertThat(next.program().awaitExit()).isZero();
        }
        assertThat(temporary).isEmptyDirectory();
    }

    @Test
    void aChosenFolderKeepsTheLibraryAndADamagedOneIsUnpackedAgain(@TempDir Path chosen) throws IOException {
        try (Glasshive server = start("--native-dir", chosen, "--workers", "0")) {
            assertThat(server.rest().infer("m", ROW).data()).isEqualTo("[2.0]");
        }
        Path folder = chosen.resolve(chosen.toFile().list()[0]);
        FileTime unpacked = Files.getLastModifiedTime(folder.resolve("libonnxruntime.so"));
        Files.writeString(folder.resolve("libonnxruntime4j_jni.so"), "damaged");

        try (Glasshive server = start("--native-dir", chosen)) {
            assertThat(server.rest().infer("m", ROW).data()).isEqualTo("[2.0]");
            assertThat(namesUnder(temporary)).noneMatch(name -> name.endsWith(".so"));
        }
        assertThat(Files.getLastModifiedTime(folder.resolve("libonnxruntime.so")))
                .isEqualTo(unpacked);
    }

    @Test
    void aWorkerOutlivesCtrlCAndShowsInTheStatus() throws IOException {
        try (Glasshive server = start()) {
            long pid = workers(server).get(0).pid();
            Program.outputOf("sh", "-c", "kill -INT " + pid);
            server.rest().infer("m", ROW);
            Await.until(
                    () -> server.ops()
                            .get("/api/v1/workers")
                            .json()
                            .at("/workers/0/rss_bytes")
                            .asLong(),
                    bytes -> bytes > 0);
            String url = "127.0.0.1:" + server.port("metrics");

            assertThat(status(0, "--url", url))
                    .containsPattern("WORKER +PID +STATE +MODELS.*\n0 +" + pid + " +ready +1 .* 0\n");
            assertThat(Rest.parse(status(0, "--json", "--url", "http://" + url + "/metrics"))
                            .at("/workers/0/pid")
                            .asLong())
                    .isEqualTo(pid);
            assertThat(status(1, "--url", "127.0.0.1:" + server.port("REST")))
                    .hasLineCount(1)
                    .contains("answered 404");
        }
    }

    private Glasshive start(Object... flags) throws IOException {
        return Glasshive.start(
                Map.of("JAVA_OPTS", "-Dglasshive.prepared=absent -Djava.io.tmpdir=" + temporary),
                Stream.concat(Stream.of("serve", repository), Stream.of(flags)).toArray());
    }

    private static String status(int exitStatus, Object... flags) throws IOException {
        try (Program program = Glasshive.run(
                Map.of(), Stream.concat(Stream.of("status"), Stream.of(flags)).toArray())) {
            assertThat(program.awaitExit()).as(program::output).isEqualTo(exitStatus);
            return program.output();
        }
    }

    private static List<ProcessHandle> workers(Glasshive server) {
        return server.ops().get("/api/v1/workers").json().findValues("pid").stream()
                .map(pid -> ProcessHandle.of(pid.asLong()).orElseThrow())
                .toList();
    }

    /** An orphan that has exited stays in the process table until someone collects it, without a command. */
    private static boolean isRunning(ProcessHandle process) {
        return process.info().command().isPresent();
    }

    private static List<String> namesUnder(Path folder) throws IOException {
        try (Stream<Path> files = Files.walk(folder)) {
            return files.map(file -> file.getFileName().toString()).toList();
        }
    }
}
