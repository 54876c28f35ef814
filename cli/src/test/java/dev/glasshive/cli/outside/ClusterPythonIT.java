package dev.glasshive.cli.outside;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.testing.Await;
import dev.glasshive.testing.Rest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Python models in a cluster. */
class ClusterPythonIT {
    private static final String MODEL = """
            import os

            class Model:
                def __init__(self, context):
                    self.context = context

                def predict(self, inputs):
                    x = inputs["x"]
                    if x.flat[0] < 0:
                        os._exit(1)
                    self.context.observe("score", 1)
                    return {"y": x * 2}
            """;

    @TempDir
    Path folder;

    @Test
    void aNodeWithoutPythonForwardsToTheOneThatHasIt() throws IOException {
        try (Mesh mesh = meshOf(8)) {
            mesh.launch("a");
            mesh.launch("b", "--python", "python");
            mesh.awaitWhole();

            for (int i = 0; i < 8; i++) {
                for (String node : i % 2 == 0 ? List.of("a", "b") : List.of("b", "a")) {
                    Rest.Reply reply = mesh.node(node).rest().infer("p" + i, Mesh.row(i));
                    assertThat(reply.data()).as(reply::text).isEqualTo("[" + 2.0 * i + "]");
                }
            }
            Await.value(() -> mesh.node("b").ops().scrape().sum("score_count"), 16.0);
            assertThat(mesh.node("a").program().children()).isEmpty();
            assertThat(mesh.sum("glasshive_model_load_failures_total")).isZero();

            assertThat(mesh.node("a").rest().infer("p0", Mesh.row(-1)).error()).contains("exited with status 1");
            assertThat(mesh.node("a").rest().infer("p1", Mesh.row(1)).data()).isEqualTo("[2.0]");

            mesh.nodes.remove("b").close();
            assertThat(mesh.node("a").rest().infer("p1", Mesh.row(1)).error()).contains("--python");
        }
    }

    @Test
    void aModelMovesWhenItsNodeIsKilled() throws IOException {
        try (Mesh mesh = meshOf(1)) {
            mesh.flags.addAll(List.of("--python", "python"));
            mesh.start("a", "b");
            assertThat(mesh.any().rest().infer("p0", Mesh.row(1)).data()).isEqualTo("[2.0]");
            String holder = Await.until(() -> mesh.holders("p0"), holders -> holders.size() == 1)
                    .get(0);

            mesh.nodes.remove(holder).close();

            assertThat(mesh.any().rest().infer("p0", Mesh.row(2)).data()).isEqualTo("[4.0]");
        }
    }

    private Mesh meshOf(int models) throws IOException {
        for (int i = 0; i < models; i++) {
            Path model = Files.createDirectories(folder.resolve("models/p" + i));
            Files.writeString(model.resolve("model.py"), MODEL);
        }
        return new Mesh(folder, 0);
    }
}
