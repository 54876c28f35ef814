package dev.glasshive.cli.outside;

import static dev.glasshive.testing.Rest.json;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.cli.Glasshive;
import dev.glasshive.cli.Program;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Rest;
import dev.glasshive.testing.Rest.Reply;
import java.io.IOException;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Repositories that the real MLServer and we both serve, asked over REST and gRPC. */
class MlServerIT {
    /** MLServer's own command. It knows the content type pd only once that codec has been imported. */
    private static final String MLSERVER = "import mlserver.codecs.pandas; from mlserver.cli import main; main()";

    @TempDir
    Path repository;

    @TempDir
    Path work;

    @Test
    void forestsGiveTheSameAnswers() throws IOException {
        compare("mlserver_repository.py", 60);
    }

    @Test
    void scikitLearnModelsGiveTheSameAnswers() throws IOException {
        compare("mlserver_sklearn_repository.py", 80, "--python", "python");
    }

    @Test
    void mlflowFoldersAndUsersClassesGiveTheSameAnswers() throws IOException {
        compare("mlserver_code_repository.py", 15, "--python", "python");
    }

    /** {@code script} writes the models and the requests. */
    private void compare(String script, int atLeast, String... flags) throws IOException {
        Path file = work.resolve("requests.json");
        Program.outputOf(
                "env", "MLFLOW_DISABLE_TELEMETRY=true", "python", "-B", "src/test/python/" + script, repository, file);
        JsonNode requests = Rest.parse(Files.readString(file));
        int port = EtcdServer.freePort();
        int grpcPort = EtcdServer.freePort();
        Object[] serve =
                Stream.concat(Stream.of("serve", repository), Stream.of(flags)).toArray();
        Files.writeString(repository.resolve("settings.json"), json("""
                        {'host': '127.0.0.1', 'http_port': %d, 'grpc_port': %d, 'metrics_endpoint': null,
                         'parallel_workers': 0, 'metrics_dir': '%s', 'environments_dir': '%s'}""").formatted(port, grpcPort, work, work));

        try (Program mlServer = new Program(
                        Map.of(
                                "OMP_NUM_THREADS",
                                "1",
                                "MLFLOW_DISABLE_TELEMETRY",
                                "true",
                                "PYTHONDONTWRITEBYTECODE",
                                "1"),
                        "python",
                        "-c",
                        MLSERVER,
                        "start",
                        repository);
                Glasshive server = Glasshive.start(Map.of(), serve)) {
            mlServer.awaitOutput("Uvicorn running");
            Rest theirs = new Rest(port);
            Rest ours = server.rest();
            SoftAssertions softly = new SoftAssertions();
            for (int i = 0; i < requests.size(); i++) {
                String model = requests.get(i).path("model").asText();
                String body = requests.get(i).path("body").toString();
                Await.value(() -> send(theirs, "GET", model + "/ready", "").status(), 200);
                Reply expected = send(theirs, "POST", model + "/infer", body);
                assertThat(expected.status())
                        .as("MLServer, %s: %s", model, expected.text())
                        .isEqualTo(200);
                Reply actual = ours.infer(model, body);
                String title = "request " + i + " to " + model;
                softly.check(() -> assertSame(title, expected.json(), actual.json(), flags.length > 0));
            }
            JsonNode expected = overGrpc(grpcPort, file);
            JsonNode actual = overGrpc(server.port("gRPC"), file);
            for (int i = 0; i < requests.size(); i++) {
                int each = i;
                String title = "gRPC request " + i + " to "
                        + requests.get(i).path("model").asText();
                softly.check(() -> assertSame(title, expected.get(each), actual.get(each), flags.length > 0));
            }
            softly.assertAll();
            assertThat(requests.size()).isGreaterThan(atLeast);
        }
    }

    /** The script also unloads and loads a model through {@code ModelRepositoryService}. */
    private JsonNode overGrpc(int port, Path requests) throws IOException {
        Path replies = work.resolve(port + ".json");
        Program.outputOf("python", "src/test/python/mlserver_grpc_client.py", port, requests, replies);
        return Rest.parse(Files.readString(replies));
    }

    /** MLServer's HTTP server drops the body of a request that offers an upgrade to HTTP/2. */
    private static Reply send(Rest server, String method, String path, String body) {
        return server.send(server.request("/v2/models/" + path, "Content-Type", "application/json")
                        .version(HttpClient.Version.HTTP_1_1)
                        .method(method, HttpRequest.BodyPublishers.ofString(body)))
                .join();
    }

    private static void assertSame(String title, JsonNode expected, JsonNode actual, boolean withParameters) {
        assertThat(expected.path("outputs"))
                .as("%s: MLServer says %s", title, expected)
                .isNotEmpty();
        assertThat(actual.path("outputs")).as("%s: %s", title, actual).isNotEmpty();
        assertThat(describe(actual)).as(title).isEqualTo(describe(expected));
        if (withParameters) {
            assertThat(parametersOf(actual)).as(title).isEqualTo(parametersOf(expected));
        }
        if (!expected.path("model_version").asText("").isEmpty()) {
            assertThat(actual.path("model_version")).as(title).isEqualTo(expected.path("model_version"));
        }
        for (int output = 0; output < expected.path("outputs").size(); output++) {
            JsonNode wanted = expected.path("outputs").get(output);
            JsonNode found = actual.path("outputs").get(output).path("data");
            double rounding = wanted.path("datatype").asText().equals("FP32") ? 2e-6 : 1e-14;
            assertThat(found).as(title).hasSameSizeAs(wanted.path("data"));
            for (int i = 0; i < found.size(); i++) {
                if (!wanted.path("data").get(i).isFloatingPointNumber()) {
                    assertThat(found.get(i))
                            .as("%s, output %d, element %d", title, output, i)
                            .isEqualTo(wanted.path("data").get(i));
                    continue;
                }
                double value = wanted.path("data").get(i).asDouble();
                assertThat(found.get(i).asDouble())
                        .as("%s, output %d, element %d", title, output, i)
                        .isCloseTo(value, within(rounding * Math.max(1, Math.abs(value))));
            }
        }
    }

    /** Those of the reply, and then those of each output. MLServer also sends the ones that are not set. */
    private static List<Map<String, JsonNode>> parametersOf(JsonNode reply) {
        return Stream.concat(Stream.of(reply), reply.path("outputs").valueStream())
                .map(part -> part.path("parameters")
                        .propertyStream()
                        .filter(each -> !each.getValue().isNull())
                        .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue)))
                .toList();
    }

    private static List<String> describe(JsonNode reply) {
        return reply.path("outputs")
                .valueStream()
                .map(output -> output.path("name") + " " + output.path("datatype") + " " + output.path("shape"))
                .toList();
    }
}
