package dev.glasshive.cli.outside;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.cli.Program;
import dev.glasshive.common.RunFolder;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** An acknowledged unload holds on every node, whatever that node is doing with its own files. */
class ClusterUnloadIT {
    @TempDir
    Path folder;

    @Test
    void anUnloadOutlastsALoadUnderWayAndTheLossOfOneNodesFiles() throws IOException {
        try (Mesh mesh = new Mesh(folder, 2)) {
            Path own = folder.resolve("own");
            Models.times(1).write(own.resolve("m1/1/model.onnx"));
            Models.times(2).write(own.resolve("m2/model.onnx"));
            mesh.repositories.put("wa", own);
            mesh.launch("wa", "--worker-grace", "1m");
            Rest a = mesh.node("wa").rest();
            Rest opsOfA = mesh.node("wa").ops();
            assertThat(a.infer("m1", Mesh.row(1)).data()).isEqualTo("[1.0]");
            Rest b = mesh.start("b").node("b").rest();

            // A stopped worker cannot finish the load of version 2, which the scrape shows as soon as it has begun.
            long worker = mesh.node("wa")
                    .program()
                    .children()
                    .findFirst()
                    .orElseThrow()
                    .pid();
            Program.outputOf("sh", "-c", "kill -STOP " + worker);
            Models.times(5).write(own.resolve("m1/2/model.onnx"));
            Await.until(opsOfA::scrape, scrape -> scrape.text().contains("model=\"m1\",version=\"2\""));
            assertThat(b.post("/v2/repository/models/m1/unload", "").status()).isEqualTo(200);
            Await.value(
                    () -> opsOfA.get("/api/v1/models/m1").json().path("state").asText(), "unloaded");
            Program.outputOf("sh", "-c", "kill -CONT " + worker);

            Await.value(
                    () -> opsOfA.get("/api/v1/models/m1")
                            .json()
                            .path("versions")
                            .size(),
                    2);
            assertUnloaded(a, b);

            RunFolder.delete(own.resolve("m1"));
            Await.value(() -> a.infer("m1", Mesh.row(1)).status(), 404);
            Models.times(1).write(own.resolve("m1/1/model.onnx"));
            Await.until(() -> a.infer("m1", Mesh.row(1)).status(), status -> status != 404);
            assertUnloaded(a, b);
        }
    }

    private static void assertUnloaded(Rest... nodes) {
        assertThat(List.of(nodes))
                .allSatisfy(node ->
                        assertThat(node.infer("m1", Mesh.row(1)).error()).contains("was unloaded"));
    }
}
