package dev.glasshive.cli.outside;

import static dev.glasshive.testing.Tensors.floats;
import static dev.glasshive.testing.Tensors.shape;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.cli.Glasshive;
import dev.glasshive.cli.Program;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.OnnxGraph;
import dev.glasshive.testing.Rest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A repository in a real MinIO. */
class BucketIT {
    private static MinioServer minio;

    @TempDir
    Path work;

    private Map<String, String> variables;

    @BeforeAll
    static void startStore(@TempDir Path folder) throws IOException {
        minio = new MinioServer(folder);
    }

    @AfterAll
    static void stopStore() {
        minio.close();
    }

    @BeforeEach
    void useStore() {
        variables = MinioServer.variables(minio.port);
    }

    @Test
    void theModelsOfTheRealLibrariesAnswerAsFromAFolderOverBothProtocols() throws IOException {
        Path folder = work.resolve("models");
        List<JsonNode> requests = new ArrayList<>();
        for (String script :
                List.of("mlserver_repository.py", "mlserver_sklearn_repository.py", "mlserver_code_repository.py")) {
            Path file = work.resolve("requests.json");
            Program.outputOf(
                    "env", "MLFLOW_DISABLE_TELEMETRY=true", "python", "-B", "src/test/python/" + script, folder, file);
            Rest.parse(Files.readString(file)).forEach(requests::add);
        }
        Path file = work.resolve("v1.json");
        Program.outputOf("python", "-B", "src/test/python/kserve_repository.py", folder, file);
        minio.putAll("real", folder);

        try (Glasshive local = Glasshive.start(
                        Map.of(),
                        "serve",
                        folder,
                        "--python",
                        "python",
                        "--python-workers",
                        1,
                        "--state",
                        work.resolve("local"));
                Glasshive remote = serve("real", "--python", "python", "--python-workers", 1)) {
            assertThat(remote.rest().post("/v2/repository/index", "").text())
                    .isEqualTo(local.rest().post("/v2/repository/index", "").text());
            int answered = 0;
            for (JsonNode request : requests) {
                String model = request.path("model").asText();
                CompletableFuture<Rest.Reply> expected =
                        local.rest().inferLater(model, request.path("body").toString());
                Rest.Reply actual =
                        remote.rest().infer(model, request.path("body").toString());
                assertThat(actual.status() + " " + actual.json().path("outputs"))
                        .as(actual.text())
                        .isEqualTo(expected.join().status() + " "
                                + expected.join().json().path("outputs"));
                answered += actual.status() == 200 ? 1 : 0;
            }
            assertThat(answered).isGreaterThan(150);
            for (JsonNode call : Rest.parse(Files.readString(file))) {
                Rest.Reply reply = remote.rest()
                        .post(
                                "/v1/models/" + call.path("model").asText() + ":predict",
                                call.path("body").toString());
                assertThat(reply.json().path("predictions"))
                        .as(call.path("model") + reply.text())
                        .isEqualTo(call.path("predictions"));
            }
        }
    }

    @Test
    void aListingOfSeveralPagesWithOddKeysAndFolderMarkersIsFollowed() throws IOException {
        byte[] twice = bytesOf(Models.times(2));
        IntStream.range(0, 1100).parallel().forEach(i -> minio.put("many/m" + i + ".onnx", twice));
        minio.put("many/z é+%20&\u0001x/1/model.onnx", twice);
        minio.put("many/with space+plus/1/model.onnx", twice);
        minio.put("many/with space+plus/config.pbtxt", "backend: \"onnxruntime\"".getBytes(UTF_8));
        minio.put("many/marker/", new byte[0]);
        minio.put("many/glasshive.yaml", "workers: 0".getBytes(UTF_8));
        minio.put("many-more/other.onnx", twice);
        variables.remove("AWS_ENDPOINT_URL");

        try (Glasshive server = serveAt("s3://127.0.0.1:" + minio.port + "/models/many")) {
            assertThat(server.program().output()).contains("serves 1102 models");
            assertThat(server.program().children()).isEmpty();
            assertThat(List.of(
                            answer(server, "m999"),
                            answer(server, "with%20space%2Bplus"),
                            answer(server, "z%20%C3%A9%2B%2520%26%01x")))
                    .containsOnly("[2.0]");
            assertThat(server.ops().scrape().value("glasshive_bucket_get_requests_total"))
                    .isEqualTo(5);

            minio.put("many/m999.onnx", bytesOf(Models.times(3)));
            minio.delete("many/m1.onnx");
            Await.value(
                    () -> answer(server, "m999")
                            + server.rest().get("/v2/models/m1/ready").status(),
                    "[3.0]404");
        }
    }

    @Test
    void aStoreThatCutsDelaysThrottlesOrLiesIsAFaultAndTellsNoSecret() throws IOException {
        float[] weights = new float[100_000];
        Arrays.fill(weights, 1);
        minio.put(
                "faults/large.onnx",
                bytesOf(Models.rows()
                        .weights(floats("w", shape(weights.length), weights))
                        .node("ReduceSum", "w", "s")
                        .node("Mul", "x s", "y")));
        for (String name : List.of("cut", "held", "throttled", "down")) {
            minio.put("faults/" + name + ".onnx", bytesOf(Models.times(2)));
        }
        try (FaultProxy proxy = new FaultProxy(minio.port)) {
            variables = MinioServer.variables(proxy.port());
            try (Glasshive server = serve("faults", "--workers", 0)) {
                proxy.cutAfter = 50_000;
                assertThat(answer(server, "large")).isEqualTo("[100000.0]");
                proxy.cutAfter = Integer.MAX_VALUE;

                proxy.gate = new CompletableFuture<>();
                CompletableFuture<Rest.Reply> held = server.rest().inferLater("held", Mesh.row(1));
                Await.until(
                        () -> server.ops().get("/api/v1/models/held").text(),
                        report -> report.contains("\"cause\":\"download\""));
                proxy.gate.complete(true);
                assertThat(held.join().data()).isEqualTo("[2.0]");

                proxy.answer = request -> FaultProxy.reply(
                        503, "<Error><Code>SlowDown</Code><Message>" + request.replace("&", "") + "</Message></Error>");
                assertThat(answer(server, "throttled"))
                        .contains("503", "throttling")
                        .doesNotContain(MinioServer.ACCESS_KEY);
                Await.until(() -> repositoryError(server), error -> error.contains("SlowDown"));

                proxy.answer = request -> FaultProxy.reply(200, "<html></html>");
                Await.until(() -> repositoryError(server), error -> error.contains("no whole listing"));
                assertThat(answer(server, "cut")).startsWith("503");
                assertThat(server.ops()
                                .get("/api/v1/status")
                                .json()
                                .path("models")
                                .asInt())
                        .isEqualTo(5);
                assertThat(server.program().output())
                        .doesNotContain(MinioServer.ACCESS_KEY, MinioServer.SECRET_KEY, "\tat ");
            }
        }

        try (Glasshive server = serve("faults", "--workers", 0)) {
            assertThat(answer(server, "large") + answer(server, "held")).isEqualTo("[100000.0][2.0]");
            assertThat(answer(server, "down")).contains("503", "cannot be reached");
        }
        assertThat(run(1, "check", "s3://models/faults", "--cache-dir", work.resolve("cache")))
                .contains("cannot be reached");
    }

    @Test
    void checkTakesKServesVariablesAndNamesWhatIsWrongWithTheAccess() throws IOException {
        minio.put("checked/m.onnx", bytesOf(Models.times(2)));
        variables.remove("AWS_ENDPOINT_URL");
        variables.putAll(Map.of(
                "S3_ENDPOINT",
                "127.0.0.1:" + minio.port,
                "S3_USE_HTTPS",
                "0",
                "AWS_DEFAULT_REGION",
                "us-east-1",
                "XDG_CACHE_HOME",
                work.toString()));
        assertThat(run(0, "check", "s3://models/checked/", "--workers", 0)).contains("1 served");
        assertThat(run(2, "check", "s3://absent/checked")).contains("the bucket does not exist");

        variables.put("AWS_SECRET_ACCESS_KEY", "mistyped-secret");
        assertThat(run(2, "serve", "s3://models/other"))
                .contains("the secret key is wrong")
                .doesNotContain("mistyped");
        variables.keySet().removeAll(List.of("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"));
        variables.put("awsAnonymousCredential", "true");
        assertThat(run(2, "serve", "s3://models/other")).contains("403 AccessDenied");
    }

    @Test
    void aPushToOneNodeServesOnAllAndOutlastsTheStore() throws IOException {
        Path token = Files.writeString(work.resolve("token"), "token");
        Path code = Files.createDirectories(work.resolve("code/helpers"));
        Files.writeString(code.resolve("__init__.py"), "FACTOR = 7");
        Files.writeString(code.resolveSibling("model.py"), """
                import helpers
                class Model:
                    def predict(self, inputs):
                        return {"y": inputs["x"] * helpers.FACTOR}
                """);
        minio.put("pushed/cached.onnx", bytesOf(Models.times(5)));
        try (FaultProxy proxy = new FaultProxy(minio.port);
                Mesh mesh = new Mesh(work, 0)) {
            mesh.variables.putAll(MinioServer.variables(proxy.port()));
            List.of("a", "b").forEach(id -> mesh.repositories.put(id, "s3://models/pushed"));
            mesh.flags.addAll(List.of(
                    "--writable",
                    "--admin-token-file",
                    token,
                    "--cache-dir",
                    work.resolve("cache"),
                    "--python",
                    "python"));
            mesh.start("a", "b");
            String url = "http://127.0.0.1:" + mesh.node("a").port("metrics");
            variables.put("GLASSHIVE_ADMIN_TOKEN_FILE", token.toString());

            assertThat(run(0, "push", "m", Models.times(2).write(work.resolve("net.onnx")), "--url", url))
                    .contains("Pushed model 'm' version 1");
            assertThat(run(0, "push", "m", Models.times(3).write(work.resolve("net.onnx")), "--url", url))
                    .contains("version 2");
            assertThat(run(1, "push", "m", work.resolve("net.onnx"), "--version", 2, "--url", url))
                    .contains("409");
            assertThat(run(0, "push", "code", code.getParent(), "--url", url)).contains("loaded by python");

            assertThat(answer(mesh.node("b"), "m") + answer(mesh.node("b"), "code") + answer(mesh.node("b"), "cached"))
                    .isEqualTo("[3.0][7.0][5.0]");
            assertThat(minio.keys("pushed/"))
                    .containsExactly(
                            "pushed/cached.onnx",
                            "pushed/code/1/helpers/__init__.py",
                            "pushed/code/1/model.py",
                            "pushed/m/1/model.onnx",
                            "pushed/m/2/model.onnx");
            assertThat(run(0, "list", "--url", url))
                    .containsPattern("m +2 \\(default\\) +onnx +\\d+ B +loaded +20\\d\\d-");

            proxy.answer = request -> FaultProxy.reply(500, "");
            mesh.nodes
                    .values()
                    .forEach(node -> Await.until(() -> repositoryError(node), error -> error.contains("500")));
            mesh.nodes
                    .values()
                    .forEach(node -> assertThat(answer(node, "cached") + answer(node, "m"))
                            .isEqualTo("[5.0][3.0]"));
            assertThat(mesh.node("a")
                            .rest()
                            .post("/v2/models/m/versions/1/infer", Mesh.row(1))
                            .data())
                    .as("nobody has called it, so no node has it")
                    .contains("503", "could not be downloaded");
        }
    }

    private Glasshive serve(String prefix, Object... flags) throws IOException {
        return serveAt("s3://models/" + prefix, flags);
    }

    private Glasshive serveAt(String url, Object... flags) throws IOException {
        return Glasshive.start(
                variables,
                Stream.concat(
                                Stream.of(
                                        "serve",
                                        url,
                                        "--cache-dir",
                                        work.resolve("cache"),
                                        "--state",
                                        work.resolve("state"),
                                        "--poll-interval",
                                        "1s"),
                                Stream.of(flags))
                        .toArray());
    }

    private String run(int status, Object... arguments) throws IOException {
        try (Program command = Glasshive.run(variables, arguments)) {
            assertThat(command.awaitExit()).as(command::output).isEqualTo(status);
            return command.output();
        }
    }

    private static String answer(Glasshive server, String model) {
        return server.rest().infer(model, Mesh.row(1)).data();
    }

    private static String repositoryError(Glasshive server) {
        return server.ops()
                .get("/api/v1/status")
                .json()
                .path("repository_error")
                .asText();
    }

    private byte[] bytesOf(OnnxGraph model) throws IOException {
        return Files.readAllBytes(model.write(work.resolve("scratch.onnx")));
    }
}
