package dev.glasshive.server;

import static dev.glasshive.server.TestServer.row;
import static dev.glasshive.testing.Tensors.floats;
import static dev.glasshive.testing.Tensors.shape;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.common.RunFolder;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.OnnxGraph;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RepositoryWatchTest extends ServerTestBase {
    @BeforeEach
    void watch() {
        server.watching = true;
    }

    @Test
    void newChangedAndDeletedModelsTakeEffect() throws IOException {
        server.with("changed", Models.times(2))
                .with("deleted", Models.times(2))
                .with("same", Models.times(2))
                .start();
        Stream.of("changed", "deleted", "same").forEach(this::answer);

        Models.times(5).write(repository.resolve("new.onnx"));
        server.with("changed", Models.times(3));
        RunFolder.delete(repository.resolve("deleted"));

        server.lookUntil(
                () -> List.of(
                        answer("new"), answer("changed"), answer("deleted").substring(0, 3)),
                List.of("[5.0]", "[3.0]", "404"));
        Await.value(server.runtime::inMemory, 3);
        assertThat(server.runtime.loads()).containsOnlyOnce("same");

        Files.delete(repository.resolve("new.onnx"));
        RunFolder.delete(repository.resolve("changed"));
        RunFolder.delete(repository.resolve("same"));
        server.lookUntil(() -> server.running.modelCount(), 0);
    }

    @Test
    void theOldVersionServesUntilTheNewOneHasLoadedAndAgainWhenThatIsDeleted() {
        Models.times(1).write(repository.resolve("m/1/model.onnx"));
        server.start();
        answer("m");
        Gate load = server.runtime.holdLoads("m");

        Models.times(2).write(repository.resolve("m/2/model.onnx"));
        server.look(2);
        load.awaitArrivals(1);
        assertThat(List.of(answer("m"), answer("m/versions/2").substring(0, 3))).containsExactly("[1.0]", "404");

        load.open();
        Await.value(() -> answer("m"), "[2.0]");
        RunFolder.delete(repository.resolve("m/2"));
        server.lookUntil(() -> answer("m"), "[1.0]");
    }

    @Test
    void aFileThatIsGrowingOrCutShortNeverGoesLive() throws IOException {
        Models.times(1).write(repository.resolve("m/1/model.onnx"));
        byte[] whole = Files.readAllBytes(Models.times(2).write(repository.resolve("_whole/model.onnx")));
        server.start();
        Path file = Files.createDirectories(repository.resolve("m/2")).resolve("model.onnx");

        for (int size = 10; size < 40; size += 10) {
            Files.write(file, Arrays.copyOf(whole, size));
            server.look(1);
        }
        assertThat(server.history("m")).isEmpty();
        server.lookUntil(() -> server.report("m").path("update_error").asText().contains("cut short"), true);
        assertThat(answer("m")).isEqualTo("[1.0]");

        Files.write(file, whole);
        server.lookUntil(() -> answer("m"), "[2.0]");
        Await.value(() -> server.report("m").has("update_error"), false);
    }

    @Test
    void externalDataIsWatchedToo() {
        Path file = repository.resolve("m.onnx");
        scaling(2).write(file);
        server.start();
        answer("m");
        server.look(3);

        scaling(3).write(repository.resolve("_next/m.onnx"));
        assertThat(repository
                        .resolve("_next/w.bin")
                        .toFile()
                        .renameTo(repository.resolve("w.bin").toFile()))
                .isTrue();

        server.lookUntil(() -> answer("m"), "[3.0]");
    }

    @Test
    void aFailedModelIsTriedAgainWhenItsFileChangesAndSettingsFollow() {
        server.withFile("m/model.onnx", "junk").start();
        answer("m");

        server.with("m", Models.times(2), "pinned: true", "type: fresh");

        server.lookUntil(() -> server.state("m"), "loaded");
        assertThat(server.rest.get("/v2/models/m").json().at("/properties/type").asText())
                .isEqualTo("fresh");
    }

    @Test
    void anUnloadedModelStaysOutThoughItChangesAndTheServerRestarts() {
        Models.times(1).write(repository.resolve("m/1/model.onnx"));
        server.withFile("m/model.yaml", "pinned: true").start().unload("m");

        Models.times(2).write(repository.resolve("m/2/model.onnx"));
        server.lookUntil(() -> server.report("m").path("versions").size(), 2);
        assertThat(answer("m")).startsWith("503").contains("was unloaded");

        restart().start();
        assertThat(answer("m")).startsWith("503").contains("was unloaded");
        assertThat(server.rest.get("/v2/health/ready").status()).isEqualTo(200);
        server.load("m");
        assertThat(answer("m/versions/1")).isEqualTo("[1.0]");
        restart().start();
        assertThat(answer("m")).isEqualTo("[2.0]");
    }

    @ParameterizedTest
    @ValueSource(strings = {"gone", "a file", "an empty mount point"})
    void aRepositoryThatCannotBeReadIsAFaultAndNoDeletion(String what, @TempDir Path aside) throws IOException {
        server.with("warm", Models.times(2)).with("cold", Models.times(3)).start();
        answer("warm");

        Files.move(repository, aside.resolve("real"));
        if (what.equals("a file")) {
            Files.createFile(repository);
        } else if (!what.equals("gone")) {
            Files.createDirectory(repository);
        }
        server.look(3);

        assertThat(server.ops.scrape().value("glasshive_repository_readable")).isZero();
        assertThat(server.ops
                        .get("/api/v1/status")
                        .json()
                        .path("repository_error")
                        .asText())
                .contains(repository.toString())
                .doesNotContain("Exception");
        assertThat(server.log)
                .filteredOn(line -> line.startsWith("the repository cannot be read"))
                .hasSize(1);
        assertRefused(server.load("warm"), 503, "cannot be read");
        assertThat(answer("warm")).isEqualTo("[2.0]");
        assertThat(answer("cold")).startsWith("503");

        Files.deleteIfExists(repository);
        Files.move(aside.resolve("real"), repository);
        server.look(1);
        assertThat(server.ops.scrape().value("glasshive_repository_readable")).isOne();
        assertThat(answer("cold")).isEqualTo("[3.0]");
    }

    @Test
    void aLinkThatLeadsNowhereIsAFaultUntilItIsDeleted() throws IOException {
        Models.times(2).write(repository.resolve("..data/m/model.onnx"));
        Path link = Files.createSymbolicLink(repository.resolve("m"), Path.of("..data/m"));
        server.start();
        answer("m");

        RunFolder.delete(repository.resolve("..data"));
        server.look(3);
        assertThat(server.ops.scrape().value("glasshive_repository_readable")).isZero();
        assertThat(answer("m")).isEqualTo("[2.0]");

        Files.delete(link);
        server.lookUntil(() -> server.running.modelCount(), 0);
    }

    @Test
    void anUnloadIsForgottenIfItsModelWentWhileNoServerRan() {
        server.with("m", Models.times(2)).with("other", Models.times(2)).start().unload("m");
        restart();
        RunFolder.delete(repository.resolve("m"));
        server.start();

        restart().with("m", Models.times(3)).start();

        assertThat(answer("m")).isEqualTo("[3.0]");
    }

    @Test
    void aFolderMayBeNamedLikeAFile() {
        server.with("m.onnx", Models.times(2)).start();
        server.with("n.onnx", Models.times(3));

        server.lookUntil(() -> answer("m.onnx") + answer("n.onnx"), "[2.0][3.0]");
        assertThat(server.load("m.onnx").status()).isEqualTo(200);
    }

    private static OnnxGraph scaling(float factor) {
        return Models.rows()
                .externalWeights(floats("w", shape(1), factor), "w.bin")
                .node("Mul", "x w", "y");
    }

    private String answer(String model) {
        return server.rest.infer(model, row(1)).data();
    }
}
