package dev.glasshive.cli;

import static dev.glasshive.inference.DataType.FP32;
import static dev.glasshive.testing.Tensors.floats;
import static dev.glasshive.testing.Tensors.shape;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.common.RunFolder;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TempFolderIT {
    private static final String ROW = Rest.input(FP32, "[1,1]", "[2]");

    @TempDir
    Path repository;

    @TempDir
    Path temp;

    @ParameterizedTest
    @CsvSource({"serve, file/tmp", "serve, absent", "check, absent", "check, file/tmp", "demo, file/tmp"})
    void aFolderThatCannotBeUsedIsRefusedWithTheFlag(String command, String path) throws IOException {
        Files.createFile(temp.resolve("file"));
        Object[] arguments = command.equals("demo") ? new Object[] {command} : new Object[] {command, repository};

        try (Program refused = Glasshive.run(Map.of("TMPDIR", temp.resolve(path).toString()), arguments)) {
            assertThat(refused.awaitExit()).isEqualTo(2);
            assertThat(refused.output()).contains(temp.resolve(path) + " cannot be used", "--tmp-dir");
        }
    }

    @Test
    void aPathThatIsTooLongForASocketIsRefused() throws IOException {
        Path deep = Files.createDirectory(temp.resolve("x".repeat(60)));

        assertThat(Glasshive.outputOf(2, "serve", repository, "--tmp-dir", deep))
                .contains("too long for the workers' sockets", "--tmp-dir");
    }

    @Test
    void theJvmsOptionComesBeforeTmpdirAndItsFolderIsMade() throws IOException {
        Map<String, String> environment = Map.of(
                "TMPDIR", temp.resolve("absent").toString(), "JAVA_OPTS", "-Djava.io.tmpdir=" + temp.resolve("own"));

        try (Glasshive server = Glasshive.start(environment, "serve", repository)) {
            assertThat(server.rest().get("/v2/health/ready").status()).isEqualTo(200);
            assertThat(temp.resolve("own")).isDirectoryContaining("glob:**/glasshive-run-*");
        }
    }

    @ParameterizedTest
    @CsvSource({"0", "1"})
    void loadsAndRestartsGoOnAfterTheFolderIsDeleted(int workers) throws IOException {
        for (String name : List.of("a", "b")) {
            Models.rows()
                    .externalWeights(floats("w", shape(1), 3), "w.bin")
                    .node("Mul", "x w", "y")
                    .write(repository.resolve(name).resolve("model.onnx"));
        }
        Path folder = Files.createDirectory(temp.resolve("tmp"));
        Map<String, String> unusable = Map.of("TMPDIR", temp.resolve("absent").toString());

        try (Glasshive server =
                Glasshive.start(unusable, "serve", repository, "--workers", workers, "--tmp-dir", folder)) {
            RunFolder.delete(folder);
            assertThat(server.rest().infer("a", ROW).data()).isEqualTo("[6.0]");

            RunFolder.delete(folder);
            server.program().children().forEach(ProcessHandle::destroyForcibly);
            assertThat(server.rest().infer("b", ROW).data()).isEqualTo("[6.0]");

            server.program().terminate();
            assertThat(server.program().awaitExit()).isZero();
            assertThat(folder).isEmptyDirectory();
        }
    }
}
