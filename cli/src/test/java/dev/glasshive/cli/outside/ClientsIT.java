package dev.glasshive.cli.outside;

import static dev.glasshive.inference.DataType.FP32;
import static dev.glasshive.testing.Rest.input;
import static dev.glasshive.testing.Rest.json;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.cli.Glasshive;
import dev.glasshive.cli.Program;
import dev.glasshive.inference.DataType;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Programs that others wrote, against one running server. */
class ClientsIT {
    private static final Path DEMO = Path.of("src/main/resources/dev/glasshive/cli/demo");
    private static final String ROW = input(FP32, "[1,1]", "[1]");

    private static Path repository;
    private static Glasshive server;

    @BeforeAll
    static void start(@TempDir Path folder) throws IOException {
        repository = folder;
        for (DataType type : DataType.values()) {
            Models.identity(type).write(folder.resolve(type + ".onnx"));
        }
        Models.times(2).write(folder.resolve("double.onnx"));
        Models.times(2).write(folder.resolve("strict/model.onnx"));
        Files.writeString(folder.resolve("strict/model.yaml"), "inputs: strict");
        Models.times(2).write(folder.resolve("pets/1/model.onnx"));
        Files.writeString(folder.resolve("pets/labels.txt"), "cat\ndog\nowl\n");
        Files.writeString(folder.resolve("pets/config.pbtxt"), """
    platform: "onnxruntime_onnx"
    max_batch_size: 4
    input [ { name: "x" data_type: TYPE_FP32 dims: [ 3 ] } ]
    output [ { name: "y" data_type: TYPE_FP32 dims: [ 3 ] label_filename: "labels.txt" } ]
    dynamic_batching { priority_levels: 2 default_priority_level: 2 }
    """);
        Models.times(2).write(folder.resolve("a\"b\\c\n🐝.onnx"));
        for (String file : List.of("iris.onnx", "digits.onnx", "digits.jsonl")) {
            Files.copy(DEMO.resolve(file), folder.resolve(file));
        }
        server = Glasshive.start(Map.of(), "serve", folder, "--max-request-size", "8m");
    }

    @AfterAll
    static void stop() {
        server.close();
        assertThat(server.program().output()).doesNotContain("ERROR");
    }

    @ParameterizedTest
    @CsvSource({"http, REST", "grpc, gRPC"})
    void tritonclientWorksWithItsDefaultsAndItsTallyIsTheServers(String transport, String port) throws IOException {
        Map<String, Double> before = outcomes();

        String output = Program.outputOf(
                "python", "src/test/python/triton_client.py", transport, "127.0.0.1:" + server.port(port), repository);

        Map<String, Double> expected = new HashMap<>(before);
        Rest.parse(output.substring(output.lastIndexOf('{')))
                .forEachEntry((outcome, count) -> expected.merge(outcome, count.asDouble(), Double::sum));
        assertThat(outcomes()).isEqualTo(expected).isNotEqualTo(before);
    }

    @Test
    void mlServersCodecsWriteRequestsAndReadReplies(@TempDir Path models) throws IOException {
        try (Glasshive own = Glasshive.start(Map.of(), "serve", models)) {
            assertThat(Program.outputOf(
                            "python", "src/test/python/mlserver_client.py", models, own.port("REST"), own.port("gRPC")))
                    .contains("all replies are as expected");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"--http1.1", "--http1.0", "--http2", "--compressed", "-HTransfer-Encoding:chunked"})
    void curlWorks(String option) throws IOException {
        // Past a megabyte curl asks for leave to send the body.
        byte[] body = (ROW + " ".repeat(2 << 20)).getBytes(UTF_8);
        String url = "http://127.0.0.1:" + server.port("REST") + "/v2/models/double/infer";

        assertThat(Program.outputOf(body, "curl", "-sS", "--fail", option, "--data-binary", "@-", url))
                .contains("[2.0]");
    }

    @Test
    void grpcurlWorksByReflection() throws IOException {
        String address = "127.0.0.1:" + server.port("gRPC");
        String request = json("{'model_name':'double','inputs':"
                + "[{'name':'x','datatype':'FP32','shape':[1,1],'contents':{'fp32_contents':[21]}}]}");

        assertThat(Program.outputOf("grpcurl", "-plaintext", address, "grpc.health.v1.Health/Check"))
                .contains("\"SERVING");
        assertThat(Program.outputOf(
                        "grpcurl", "-plaintext", "-d", request, address, "inference.GRPCInferenceService/ModelInfer"))
                .containsPattern("ontents\": \\[\\s*42\\s*]");
    }

    @Test
    void promtoolFindsNothingWrongWithAScrape() throws IOException {
        assertThat(server.rest().infer("a%22b%5Cc%0A%F0%9F%90%9D", ROW).status())
                .isEqualTo(200);
        assertThat(server.rest().infer("double", "{").status()).isEqualTo(400);
        Program.outputOf("grpcurl", "-plaintext", "127.0.0.1:" + server.port("gRPC"), "list");

        assertThat(Program.outputOf(server.ops().get("/metrics").body(), "promtool", "check", "metrics"))
                .isEmpty();
    }

    @Test
    void prometheusReadsEveryDialect(@TempDir Path work) throws IOException {
        try (Glasshive speaking = Glasshive.start(
                        Map.of(),
                        "serve",
                        repository,
                        "--metrics-dialect",
                        "mlserver,modelmesh,triton",
                        "--state",
                        work.resolve("state"));
                Prometheus prometheus = new Prometheus(work, speaking, 20_000, "")) {
            assertThat(speaking.rest().infer("double", ROW).status()).isEqualTo(200);

            for (String name : List.of(
                    "parallel_request_queue_sum",
                    "rest_server_requests_total",
                    "modelmesh_api_request_milliseconds_count",
                    "modelmesh_models_loaded_total",
                    "nv_inference_request_success")) {
                Await.value(
                        () -> prometheus
                                .query("sum(" + name + ")")
                                .at("/0/value/1")
                                .asText(),
                        "1");
            }
        }
    }

    private static Map<String, Double> outcomes() {
        return server.ops().scrape().tally("glasshive_requests_total", "outcome");
    }
}
