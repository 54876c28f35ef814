package dev.glasshive.cli.outside;

import static dev.glasshive.inference.DataType.INT64;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.cli.Glasshive;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** When a node must not leave a request to another's replica. */
class ClusterReplicasIT {
    @TempDir
    Path folder;

    @Test
    void aLoadCallServesTheNodesOwnFileWhileAnotherHoldsAStaleOne() throws IOException {
        try (Mesh mesh = new Mesh(folder, 1)) {
            Path own = folder.resolve("own/m1/model.onnx");
            Models.times(1).write(own);
            mesh.repositories.put("b", folder.resolve("own"));
            mesh.start("a").node("a").rest().infer("m1", Mesh.row(1));
            Glasshive node = mesh.start("b").node("b");
            assertThat(node.rest().post("/v2/repository/models/m1/load", "").status())
                    .isEqualTo(200);
            assertThat(mesh.holders("m1")).containsExactly("a");

            Models.times(5).write(own);
            assertThat(node.rest().post("/v2/repository/models/m1/load", "").status())
                    .isEqualTo(200);

            assertThat(node.rest().infer("m1", Mesh.row(1)).data()).isEqualTo("[5.0]");
            assertThat(List.of(
                            node.program().output(),
                            node.ops().get("/api/v1/models/m1").text()))
                    .allMatch(text -> text.contains("its files on the node 'b' differ from those on 'a'"));
            assertThat(node.ops().scrape().value("glasshive_node_versions_differing"))
                    .isOne();

            Models.times(5).write(mesh.repository.resolve("m1/model.onnx"));
            Await.value(() -> mesh.node("a").rest().infer("m1", Mesh.row(1)).data(), "[5.0]");
            Await.value(() -> mesh.sum("glasshive_node_versions_differing"), 0.0);
        }
    }

    @Test
    void aLoadCallHoldsForOlderVersionsAndForReplicasThatComeLater() throws IOException {
        try (Mesh mesh = new Mesh(folder, 0)) {
            Models.times(1).write(mesh.repository.resolve("m/1/model.onnx"));
            Models.times(5).write(folder.resolve("own/m/1/model.onnx"));
            Stream.of("models", "own").forEach(copy -> Models.times(2).write(folder.resolve(copy + "/m/2/model.onnx")));
            mesh.repositories.put("b", folder.resolve("own"));
            Glasshive node = mesh.start("b").node("b");
            node.rest().post("/v2/repository/models/m/load", "");
            mesh.start("a").node("a").rest().infer("m/versions/1", Mesh.row(1));
            mesh.awaitAgreement();

            Await.value(() -> node.rest().infer("m/versions/1", Mesh.row(1)).data(), "[5.0]");
        }
    }

    @Test
    void aDifferenceIsReportedWithoutALoadCall() throws IOException {
        try (Mesh mesh = new Mesh(folder, 1)) {
            Models.times(5).write(folder.resolve("own/m1/model.onnx"));
            mesh.repositories.put("b", folder.resolve("own"));
            mesh.start("a").node("a").rest().infer("m1", Mesh.row(1));

            mesh.start("b").node("b").rest().infer("m1", Mesh.row(1));

            mesh.node("b").program().awaitOutput("differ from those on 'a'");
        }
    }

    @Test
    void anInputThatCrashesANodeWithoutWorkersReachesNoOther() throws IOException {
        try (Mesh mesh = new Mesh(folder, 0)) {
            Models.negating().write(mesh.repository.resolve("div.onnx"));
            mesh.start("a").node("a").rest().infer("div", Rest.input(INT64, "[1]", "[1]"));
            mesh.start("b", "c");

            Rest.Reply reply = mesh.node("b").rest().infer("div", Rest.input(INT64, "[1]", "[" + Long.MIN_VALUE + "]"));

            assertThat(reply.status()).isEqualTo(503);
            assertThat(reply.error()).contains("the node 'a' was lost while it ran this request", "--workers 0");
            for (String node : List.of("b", "c")) {
                assertThat(mesh.node(node)
                                .rest()
                                .infer("div", Rest.input(INT64, "[1]", "[1]"))
                                .data())
                        .isEqualTo("[-1]");
            }
        }
    }
}
