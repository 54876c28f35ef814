package dev.glasshive.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.testing.Models;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The build has run {@code prepare} on its distribution. The tarball's test covers one that is not prepared. */
class PrepareIT {
    @Test
    void serverAndWorkerTakeTheirClassesFromTheArchives(@TempDir Path models, @TempDir Path logs) throws IOException {
        Models.times(2).write(models.resolve("m.onnx"));
        String log = "-Xlog:class+load:file=" + logs;

        try (Glasshive server = Glasshive.start(
                Map.of("JAVA_OPTS", log + "/server"), "serve", models, "--worker-java-opts=" + log + "/worker")) {
            assertThat(server.rest().get("/v2/models/m").status()).isEqualTo(200);
        }

        assertThat(Files.readString(logs.resolve("server"))).contains("GlasshiveServer source: shared objects file");
        assertThat(Files.readString(logs.resolve("worker"))).contains("OrtSession source: shared objects file");
    }

    @Test
    void aJvmThatTheArchiveDoesNotFitKeepsItsOwn() throws IOException {
        try (Program version =
                Glasshive.run(Map.of("JAVA_OPTS", "-XX:-UseCompressedOops -Xlog:class+load"), "--version")) {
            assertThat(version.awaitExit()).isZero();
            assertThat(version.output()).contains("java.lang.Object source: shared objects file");
        }
    }

    @Test
    void preparingAgainLeavesWhatIsThere() throws IOException {
        List<Object> before = preparedFiles();

        assertThat(Glasshive.outputOf(0, "prepare")).isEmpty();

        assertThat(preparedFiles()).hasSizeGreaterThan(2).isEqualTo(before);
    }

    private static List<Object> preparedFiles() throws IOException {
        try (Stream<Path> files = Files.walk(Path.of("target/glasshive/lib/prepared"))) {
            return files.sorted()
                    .<Object>map(file -> file + " " + file.toFile().lastModified())
                    .toList();
        }
    }
}
