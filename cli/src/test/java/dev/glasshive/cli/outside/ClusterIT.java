package dev.glasshive.cli.outside;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.cli.Glasshive;
import dev.glasshive.cli.Program;
import dev.glasshive.inference.DataType;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import dev.glasshive.testing.Scrape;
import dev.glasshive.testing.TestFramework;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Three nodes as one server. The tests share them, and each has models of its own. */
class ClusterIT {
    private static final List<String> NODES = List.of("a", "b", "w");

    @TempDir
    static Path folder;

    private static Mesh mesh;

    @BeforeAll
    static void start() throws IOException {
        mesh = new Mesh(folder, 9);
        Models.times(2).write(mesh.repository.resolve("kept/model.onnx"));
        Files.writeString(mesh.repository.resolve("kept/model.yaml"), "pinned: true\nreplicas: 2");
        Files.writeString(mesh.repository.resolve("broken.onnx"), "no model");
        Models.times(2).write(mesh.repository.resolve("huge/model.onnx"));
        Files.writeString(mesh.repository.resolve("huge/model.yaml"), "memory: 2g");
        Models.lookup().write(mesh.repository.resolve("lookup.onnx"));
        Models.times(7).write(mesh.repository.resolve("_team/seven.onnx"));
        mesh.flags.addAll(List.of("--memory", "1g"));
        mesh.startLevel("a", "b", "w");
    }

    @AfterAll
    static void stop() {
        mesh.close();
    }

    @Test
    void anyNodeAnswersAndEachRequestCountsOnceWhereItCameIn() throws IOException {
        for (String id : NODES) {
            assertThat(infer(id, "m1")).isEqualTo("[3.0]");
            assertThat(mesh.node(id).rest().infer("m1", "{}").status()).isEqualTo(400);
        }
        String holder = mesh.holders("m1").get(0);

        assertThat(mesh.holders("m1")).hasSize(1);
        for (String id : NODES) {
            Scrape scrape = mesh.node(id).ops().scrape();
            assertThat(scrape.tally("glasshive_model_requests_total", "outcome", "model", "m1"))
                    .isEqualTo(Map.of("ok", 1.0, "invalid", 1.0));
            assertThat(scrape.sum("glasshive_model_batch_rows_sum", "model", "m1"))
                    .isEqualTo(id.equals(holder) ? 3 : 0);
            assertThat(scrape.sum("glasshive_model_stage_seconds_total", "model", "m1", "stage", "compute"))
                    .isPositive();
            JsonNode report = mesh.node(id).ops().get("/api/v1/models/m1").json();
            assertThat(Stream.of("/state", "/requests/ok", "/recent/now/requests", "/unanswered_nodes")
                            .map(path -> report.at(path).toString()))
                    .containsExactly("\"loaded\"", "3", "6", "[]");
        }
        assertThat(mesh.sum("glasshive_model_loads_total", "model", "m1")).isOne();
        String url = "127.0.0.1:" + mesh.node(mesh.otherThan(holder)).port("metrics");
        assertThat(Glasshive.outputOf(0, "top", "--search", "m1", "--url", url)).containsPattern("m1 +loaded +6 +3 ");
        assertThat(Glasshive.outputOf(0, "explain", "m1", "--url", url))
                .contains("It is loaded on " + holder, "3 of 6 requests were invalid");
        assertThat(Glasshive.outputOf(0, "status", "--url", url))
                .contains("of 3072.0m", "w/0")
                .containsPattern(mesh.leader() + " +ready +\\S+ +yes");
    }

    @Test
    void grpcAndAModelsOwnErrorComeThroughEveryNode() throws IOException {
        for (String id : NODES) {
            assertThat(Program.outputOf(
                            "grpcurl",
                            "-plaintext",
                            "-d",
                            Rest.json(
                                    "{'model_name':'m2','inputs':[{'name':'x','datatype':'FP32','shape':[1,1],'contents':{'fp32_contents':[21]}}]}"),
                            "127.0.0.1:" + mesh.node(id).port("gRPC"),
                            "inference.GRPCInferenceService/ModelInfer"))
                    .contains("42");
            Rest.Reply failed = mesh.node(id).rest().infer("lookup", Rest.input("INT64", "[1]", "[9]"));
            assertThat(failed.status() + " " + failed.error()).startsWith("500 model 'lookup' version 1 failed");
        }
    }

    @Test
    void theWholeClustersGaugesComeFromTheLeaderAlone() {
        String leader = mesh.leader();

        for (String id : NODES) {
            Scrape scrape = mesh.node(id).ops().scrape();
            assertThat(Stream.of("cluster_nodes", "cluster_memory_capacity_bytes", "models_registered")
                            .map(family -> scrape.select("glasshive_" + family).size()))
                    .containsOnly(id.equals(leader) ? 1 : 0);
        }
        assertThat(mesh.sum("glasshive_cluster_memory_capacity_bytes")).isEqualTo(3.0 * (1 << 30));
    }

    @Test
    void aNodeHasEveryFamilyThatTheAlertsOnNodesRead() throws IOException {
        List<String> read = Pattern.compile("glasshive_node_\\w+")
                .matcher(Glasshive.outputOf(0, "export", "alerts"))
                .results()
                .map(MatchResult::group)
                .toList();

        assertThat(mesh.node(mesh.leader()).ops().scrape().samples())
                .map(Scrape.Sample::name)
                .containsAll(read);
        assertThat(read).contains("glasshive_node_etcd_reachable", "glasshive_node_versions_differing");
    }

    @Test
    void everyFamilyOfANodeIsInTheManual() throws IOException {
        String manual = Files.readString(Path.of("../docs/cluster.md"));

        assertThat(mesh.node(mesh.leader()).ops().scrape().samples())
                .map(Scrape.Sample::name)
                .filteredOn(name -> name.matches("glasshive_(cluster|node)_.*"))
                .hasSizeGreaterThan(8)
                .allMatch(name -> manual.contains("`" + name.substring("glasshive_".length()) + "`"));
    }

    @Test
    void aPinnedModelHasItsReplicasOnDifferentNodesUnasked() {
        Await.value(() -> mesh.holders("kept").size(), 2);

        NODES.forEach(id ->
                Await.value(() -> mesh.node(id).rest().get("/v2/health/ready").status(), 200));
    }

    @Test
    void whatCannotLoadSaysWhyOnEveryNode() {
        for (String id : NODES) {
            assertThat(infer(id, "broken")).contains("503", "failed to load");
            assertThat(infer(id, "huge")).contains("503", "cannot be placed", "--memory is");
        }
    }

    @Test
    void aNewFileAndANewVersionReachEveryNodeAndAnUnloadDoesToo() {
        NODES.forEach(id -> infer(id, "m3"));
        String holder = mesh.holders("m3").get(0);
        Rest other = mesh.node(mesh.otherThan(holder)).rest();

        Models.times(30).write(mesh.repository.resolve("m3/model.onnx"));
        assertThat(other.post("/v2/repository/models/m3/load", "").status()).isEqualTo(200);
        assertThat(NODES).map(id -> infer(id, "m3")).containsOnly("[90.0]");
        assertThat(mesh.holders("m3")).containsExactly(holder);

        Models.identity(DataType.INT64).write(mesh.repository.resolve("m3/2/model.onnx"));
        NODES.forEach(id -> Await.value(
                () -> mesh.node(id)
                        .rest()
                        .infer("m3", Rest.input("INT64", "[1]", "[5]"))
                        .data(),
                "[5]"));
        assertThat(mesh.holders("m3")).containsExactly(holder);

        assertThat(other.post("/v2/repository/models/m3/unload", "").status()).isEqualTo(200);
        NODES.forEach(id -> Await.until(() -> infer(id, "m3"), reply -> reply.contains("was unloaded")));
        assertThat(mesh.node(holder)
                        .rest()
                        .post("/v2/repository/models/m3/load", "")
                        .status())
                .isEqualTo(200);
        NODES.forEach(id -> Await.value(() -> infer(id, "m3/versions/1"), "[90.0]"));
    }

    @Test
    void aFileWithOtherInputsIsTakenUpByTheNodesThatForward() {
        NODES.forEach(id -> infer(id, "m4"));

        Models.identity(DataType.INT64).write(mesh.repository.resolve("m4/model.onnx"));

        NODES.forEach(id -> Await.value(
                () -> mesh.node(id)
                        .rest()
                        .infer("m4", Rest.input("INT64", "[1]", "[5]"))
                        .data(),
                "[5]"));
    }

    @Test
    void aTypoInALoadedModelsSettingsChangesNothingOnAnyNode() throws IOException {
        infer("a", "m8");
        NODES.forEach(id -> Await.value(
                () -> mesh.node(id)
                        .ops()
                        .get("/api/v1/models/m8")
                        .json()
                        .path("state")
                        .asText(),
                "loaded"));

        Files.writeString(mesh.repository.resolve("m8/model.yaml"), "max_queu: 3");

        for (String id : NODES) {
            Await.value(
                    () -> mesh.node(id).ops().get("/api/v1/models/m8").json().has("update_error"), true);
            assertThat(infer(id, "m8")).isEqualTo("[24.0]");
        }
    }

    @Test
    void aVModelIsOneAcrossTheNodes() {
        assertThat(set("a", "{'target':'m5'}").status()).isEqualTo(200);
        // These calls come at once, through nodes whose watch may not have delivered the change yet.
        assertThat(mesh.node("b")
                        .rest()
                        .post("/v2/repository/models/m5/unload", "")
                        .error())
                .contains("these vmodels refer to it");
        assertThat(set("w", "{'target':'m6','expected_target':'m7'}").status()).isEqualTo(409);
        assertThat(set("b", "{'target':'m6','expected_target':'m5'}").status()).isEqualTo(200);

        NODES.forEach(id -> Await.value(() -> infer(id, "alias"), "[18.0]"));
        assertThat(mesh.holders("m6")).hasSize(1);
    }

    @Test
    void aFrameworkWorksThroughAnyNodeAndMovesToAnother() {
        try (TestFramework first = new TestFramework(mesh.node("a").ops(), "'name':'team'")) {
            assertThat(first.callAt(mesh.node("b").ops(), "REGISTER_MODEL", "'name':'seven','path':'_team/seven.onnx'")
                            .status())
                    .isEqualTo(202);
            Await.value(() -> infer("w", "seven"), "[21.0]");
            first.await("MODEL_UPDATE seven loaded");
            assertThat(mesh.node("w").ops().get("/api/v1/frameworks").text())
                    .contains("\"subscribed\":true", "\"node\":\"a\"");

            try (TestFramework moved = new TestFramework(
                    mesh.node("w").ops(), first.identity() + ",'after':'" + first.lastCursor() + "'")) {
                assertThat(first.await("ERROR").path("message").asText()).contains("on the node 'w'");
                moved.await("GAP");
                assertThat(first.call("RECONCILE", "").status()).isEqualTo(400);
                assertThat(moved.callAt(mesh.node("a").ops(), "RECONCILE", "").text())
                        .contains("\"models\":[\"seven\"]");
                moved.await("MODEL_UPDATE seven loaded");
                moved.must("SET_VMODEL", "'name':'prod','target':'seven'");
                Await.value(() -> infer("b", "prod"), "[21.0]");
                assertThat(moved.callAt(mesh.node("b").ops(), "TEARDOWN", "").status())
                        .isEqualTo(202);
                moved.await("MODEL_UPDATE seven unregistered");
            }
        }
        NODES.forEach(id -> Await.value(
                () -> mesh.node(id).rest().infer("seven", Mesh.row(3)).status(), 404));
        NODES.forEach(id -> Await.value(
                () -> mesh.node(id)
                        .ops()
                        .get("/api/v1/frameworks")
                        .json()
                        .path("frameworks")
                        .size(),
                0));
    }

    @Test
    void aNodeWithAnotherSecretOrATakenIdDoesNotStart() throws IOException {
        List<Object> flags = List.of(
                "serve",
                mesh.repository,
                "--workers",
                0,
                "--http-port",
                0,
                "--grpc-port",
                0,
                "--ops-port",
                0,
                "--rpc-port",
                0,
                "--etcd",
                mesh.etcd.url);
        Path other = Files.writeString(folder.resolve("other"), "fedcba9876543210");

        assertThat(refusal(flags)).contains("--etcd needs --cluster-secret-file");
        assertThat(refusal(flags, "--cluster-secret-file", other)).contains("has another secret");
        assertThat(refusal(flags, "--cluster-secret-file", folder.resolve("secret"), "--node-id", "a"))
                .contains("another node is running as 'a'");
        assertThat(infer("a", "m9")).isEqualTo("[27.0]");
    }

    private static String refusal(List<Object> flags, Object... more) throws IOException {
        return Glasshive.outputOf(
                2, Stream.concat(flags.stream(), Stream.of(more)).toArray());
    }

    private static Rest.Reply set(String node, String body) {
        return mesh.node(node).ops().send("PUT", "/api/v1/vmodels/alias", Rest.json(body));
    }

    private static String infer(String node, String model) {
        return mesh.node(node).rest().infer(model, Mesh.row(3)).data();
    }
}
