package dev.glasshive.cli.outside;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.cli.Glasshive;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.OnnxGraph;
import dev.glasshive.testing.Rest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** All nodes follow one rollout, which the leader decides on the sum of their requests. */
class ClusterRolloutIT {
    @Test
    void aRolloutOutlastsTheLeadersDeathAndABadVersionReachesNoCaller(@TempDir Path folder) throws IOException {
        try (Mesh mesh = new Mesh(folder, 0)) {
            Models.times(2).write(mesh.repository.resolve("m/1/model.onnx"));
            Files.writeString(
                    mesh.repository.resolve("m/model.yaml"), "rollout: {shadow: 20, steps: [50], step_requests: 20}");
            mesh.start("a", "b", "c");
            String leader = mesh.leader();
            List<Glasshive> followers = mesh.nodes.entrySet().stream()
                    .filter(node -> !node.getKey().equals(leader))
                    .map(Map.Entry::getValue)
                    .toList();

            release(mesh, 2, Models.times(Float.NaN));
            callUntil(followers, "rolled_back", "1");
            release(mesh, 3, Models.times(2));
            callUntil(followers, "canary", "1", "3");

            mesh.nodes.remove(leader).close();

            mesh.leader();
            callUntil(followers, "promoted", "1", "3");
            mesh.launch(leader);
            assertThat(mesh.nodes.values())
                    .allSatisfy(node -> assertThat(versionFrom(node)).isEqualTo("3"));
        }
    }

    private static void release(Mesh mesh, int version, OnnxGraph graph) {
        graph.write(mesh.repository.resolve("m/" + version + "/model.onnx"));
        assertThat(mesh.any().rest().post("/v2/repository/models/m/load", "").status())
                .isEqualTo(200);
    }

    private static void callUntil(List<Glasshive> nodes, String state, String... allowedVersions) {
        Await.until(
                () -> nodes.stream()
                        .map(node -> {
                            assertThat(versionFrom(node)).isIn((Object[]) allowedVersions);
                            return node.ops().get("/api/v1/rollouts/m").json();
                        })
                        .toList(),
                rollouts -> rollouts.stream()
                        .allMatch(rollout -> rollout.path("state").asText().equals(state)));
    }

    private static String versionFrom(Glasshive node) {
        Rest.Reply reply = node.rest().infer("m", Mesh.row(1));
        return reply.json().path("model_version").asText(reply.error());
    }
}
