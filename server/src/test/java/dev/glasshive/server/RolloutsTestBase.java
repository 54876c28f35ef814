package dev.glasshive.server;

import static dev.glasshive.server.TestServer.row;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.OnnxGraph;
import dev.glasshive.testing.Rest;
import java.util.List;
import java.util.stream.IntStream;

/** A model {@code m} whose version 1 doubles, with a short rollout. */
abstract class RolloutsTestBase extends IncidentsTestBase {
    static final String PLAN = "shadow: 20, steps: [25, 50], step_requests: 10";

    void serve(String plan) {
        release("m", 1, Models.times(2));
        server.withFile("m/model.yaml", "rollout: {" + plan + "}").start();
    }

    /** Returns once the new version is being tried. */
    void publish(int version, OnnxGraph graph) {
        release("m", version, graph);
        assertThat(server.load("m").status()).isEqualTo(200);
        settle();
    }

    /** Returns when no shadow is under way, and the controller has acted on all that has happened. */
    void settle() {
        server.awaitRollouts();
        Await.until(
                server.ops::scrape,
                scrape -> scrape.value("glasshive_buffered_bytes") == 0
                        && scrape.value("glasshive_requests_outstanding") == 0);
        server.awaitRollouts();
    }

    /** Calls one at a time, and returns for each reply the version that gave it, or its status. */
    List<String> drive(String name, int times) {
        return IntStream.range(0, times)
                .mapToObj(i -> {
                    Rest.Reply reply =
                            server.rest.post("/v2/models/" + name + "/infer", row(i + 1), "X-Request-Id", "r" + i);
                    settle();
                    return reply.status() == 200
                            ? reply.json().path("model_name").asText() + "/"
                                    + reply.json().path("model_version").asText()
                            : Integer.toString(reply.status());
                })
                .toList();
    }

    JsonNode rollout(String name) {
        return server.ops.get("/api/v1/rollouts/" + name).json();
    }

    void assertRollout(String name, String state, String... reason) {
        assertThat(rollout(name).path("state").asText() + " "
                        + rollout(name).path("reason").asText())
                .startsWith(state + " ")
                .contains(reason);
    }

    Rest.Reply order(String name, String action) {
        return server.ops.post("/api/v1/rollouts/" + name + "/" + action, "");
    }
}
