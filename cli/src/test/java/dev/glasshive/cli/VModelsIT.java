package dev.glasshive.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class VModelsIT {
    @TempDir
    Path repository;

    @TempDir
    Path state;

    @BeforeEach
    void writeModels() throws IOException {
        Models.times(2).write(repository.resolve("two.onnx"));
        Models.times(3).write(repository.resolve("three.onnx"));
        Files.writeString(repository.resolve("junk.onnx"), "junk");
    }

    @Test
    void theCommandsShadowATargetShowBothSidesAndPromoteIt() throws IOException {
        try (Glasshive server = start()) {
            String url = "127.0.0.1:" + server.port("metrics");
            vmodel(server, 0, "set", "v", "two");
            assertThat(vmodel(server, 0, "set", "v", "three", "--rollout-setting", "steps=10,50"))
                    .containsPattern("two +three +rollout");
            Await.until(
                    () -> {
                        server.rest()
                                .post("/v2/models/v/infer", Rest.input("FP32", "[1,1]", "[1]"), "X-Request-Id", "r\t1");
                        return server.ops()
                                .get("/api/v1/rollouts/v")
                                .json()
                                .at("/comparison/compared_rows")
                                .asInt();
                    },
                    rows -> rows > 0);

            assertThat(Glasshive.outputOf(0, "rollout", "get", "v", "--url", url))
                    .containsPattern("v +shadow +two +three +0%")
                    .contains("Waiting for traffic", "(100%)", "Requests that disagree: r")
                    .doesNotContain("\t");
            assertThat(Glasshive.outputOf(0, "rollout", "promote", "v", "--url", url))
                    .contains("promoted by hand");
            assertThat(Glasshive.outputOf(1, "rollout", "abort", "v", "--url", url))
                    .contains("409", "vmodel set");
            assertThat(Glasshive.outputOf(0, "rollout", "list", "--url", url))
                    .containsPattern("promoted +two +three +100%");
            assertThat(vmodel(server, 0, "get", "v")).containsPattern("DEFINED +three +three");
        }
    }

    @Test
    void theCommandMovesAVModelAndSaysWhenThatFails() throws IOException {
        try (Glasshive server = start()) {
            String name = "é +%?";
            assertThat(vmodel(server, 0, "set", name, "two")).containsPattern("é \\+%\\? +DEFINED +two +two");
            assertThat(vmodel(server, 0, "set", name, "three", "--canary", "10", "--target-version", "1"))
                    .containsPattern("TRANSITIONING +two +three/1 +10%");
            assertThat(vmodel(server, 1, "set", name, "junk")).contains("TRANSITION_FAILED", "not an ONNX model");
            assertThat(vmodel(server, 1, "set", name, "three", "--expected-target", "two"))
                    .contains("409", "its target is 'junk'");
            assertThat(Rest.parse(vmodel(server, 0, "rollback", name, "--json"))
                            .path("target")
                            .asText())
                    .isEqualTo("two");
            assertThat(vmodel(server, 0, "list")).isEqualTo(vmodel(server, 0, "get", name));
            assertThat(vmodel(server, 0, "delete", name)).startsWith("Deleted");
            assertThat(vmodel(server, 1, "get", name)).contains("404");
        }
    }

    @Test
    void whatWasAcknowledgedSurvivesAKillAndASecondServerIsRefused() throws IOException {
        Set<String> acknowledged = ConcurrentHashMap.newKeySet();
        CompletableFuture<?> changes;
        try (Glasshive server = start()) {
            try (Program second = Glasshive.run(
                    Map.of(),
                    "serve",
                    repository,
                    "--state",
                    state,
                    "--http-port",
                    0,
                    "--grpc-port",
                    0,
                    "--ops-port",
                    0)) {
                assertThat(second.awaitExit()).isEqualTo(2);
                assertThat(second.output()).hasLineCount(1).contains("another server is using the state");
            }
            assertThat(server.rest()
                            .post("/v2/repository/models/three/unload", "")
                            .status())
                    .isEqualTo(200);
            Rest ops = server.ops();
            changes = CompletableFuture.runAsync(() -> {
                for (int i = 0;
                        ops.send("PUT", "/api/v1/vmodels/v" + i, "{\"target\":\"two\"}")
                                        .status()
                                == 200;
                        i++) {
                    acknowledged.add("v" + i);
                }
            });
            Await.until(acknowledged::size, count -> count > 20);
        }
        assertThatThrownBy(changes::join).hasCauseInstanceOf(IOException.class);

        try (Glasshive server = start()) {
            assertThat(server.ops().get("/api/v1/vmodels").json().findValuesAsText("name"))
                    .containsAll(acknowledged);
            assertThat(server.rest()
                            .infer("v20", Rest.input("FP32", "[1,1]", "[1]"))
                            .data())
                    .isEqualTo("[2.0]");
            assertThat(server.ops()
                            .get("/api/v1/models/three")
                            .json()
                            .path("state")
                            .asText())
                    .isEqualTo("unloaded");
        }
        assertThat(repository.toFile().list()).containsExactlyInAnyOrder("two.onnx", "three.onnx", "junk.onnx");
    }

    private Glasshive start() throws IOException {
        return Glasshive.start(Map.of(), "serve", repository, "--state", state);
    }

    private static String vmodel(Glasshive server, int status, String... words) throws IOException {
        List<Object> arguments = new ArrayList<>(List.of("vmodel"));
        arguments.addAll(List.of(words));
        arguments.addAll(List.of("--url", "127.0.0.1:" + server.port("metrics")));
        return Glasshive.outputOf(status, arguments.toArray());
    }
}
