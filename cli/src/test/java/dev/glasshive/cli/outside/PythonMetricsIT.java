package dev.glasshive.cli.outside;

import static dev.glasshive.inference.DataType.FP64;
import static dev.glasshive.testing.Rest.json;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.cli.Glasshive;
import dev.glasshive.cli.Program;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Rest;
import dev.glasshive.testing.Scrape;
import java.io.IOException;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What Python models record, from a real worker to the scrape. */
class PythonMetricsIT {
    /** Records each element of its input under each of the names. */
    private static final String MODEL = """
            class Model:
                def __init__(self, context):
                    self.context = context

                def predict(self, inputs):
                    for name in "%s".split():
                        for x in inputs["x"]:
                            self.context.observe(name, x)
                    return inputs
            """;

    private static final String CLASS = """
            import mlserver
            from mlserver.types import InferenceResponse

            class Own(mlserver.MLModel):
                async def load(self):
                    self.rows = mlserver.register("own_rows", "Rows of a request.")
                    return True

                async def predict(self, payload):
                    for x in payload.inputs[0].data:
                        mlserver.log(own_score=x)
                    self.rows.labels(self.name, self.version or "").observe(payload.inputs[0].shape[0])
                    return InferenceResponse(model_name=self.name, outputs=[])
            """;

    /** MLServer's own command. Its metrics port needs packages that the environment may lack, so this serves its registry. */
    private static final String MLSERVER = "import prometheus_client, mlserver.metrics;"
            + " prometheus_client.start_http_server(%d, '127.0.0.1', mlserver.metrics.REGISTRY);"
            + " from mlserver.cli import main; main()";

    private static final String VALUES = Rest.input(FP64, "[4]", "[-1,0.25,0.5,64]");

    @TempDir
    Path repository;

    @Test
    void countsAreExactAcrossEvictionsAndWorkers() throws IOException {
        write("a", "score", "memory: 100m");
        write("b", "score", "memory: 100m");
        try (Glasshive server = serve("--python-workers", 1, "--memory", "150m")) {
            for (String model : List.of("a", "b", "a", "b", "a")) {
                assertThat(server.rest().infer(model, VALUES).status()).isEqualTo(200);
            }
            Await.value(() -> server.ops().scrape().tally("score_count", "model"), Map.of("a", 12.0, "b", 8.0));
            assertThat(server.ops().scrape().sum("glasshive_model_evictions_total"))
                    .isEqualTo(4);

            server.program().children().forEach(ProcessHandle::destroyForcibly);
            server.program().awaitOutput("is ready again");
            assertThat(server.rest().infer("a", VALUES).status()).isEqualTo(200);

            Await.value(() -> server.ops().scrape().value("score_count", "model", "a"), 16.0);
            Scrape scrape = server.ops().scrape();
            assertThat(scrape.value("score_sum", "model", "a")).isEqualTo(4 * 63.75);
            assertThat(scrape.tally("score_bucket", "le", "model", "a"))
                    .containsAllEntriesOf(Map.of("0.1", 4.0, "0.25", 8.0, "0.5", 12.0, "+Inf", 16.0));
        }
    }

    @Test
    void manyModelsAndTakenNamesLeaveTheScrapeValidAndWithinItsBudget() throws IOException {
        for (int i = 0; i < 300; i++) {
            write("m" + i, "score score_count glasshive_requests process_cpu_seconds", "");
        }
        try (Glasshive server = serve("--metrics-budget", 3000)) {
            for (int i = 0; i < 300; i++) {
                assertThat(server.rest().infer("m" + i, VALUES).status()).isEqualTo(200);
            }
            Await.value(() -> server.ops().scrape().sum("score_count"), 1200.0);

            Scrape scrape = server.ops().scrape();
            assertThat(scrape.samples()).hasSizeLessThanOrEqualTo(3000);
            Program.outputOf(scrape.text().getBytes(UTF_8), "promtool", "check", "metrics");
            assertThat(server.program().output().lines().filter(line -> line.contains("dropped the metric")))
                    .hasSize(3);
        }
    }

    @Test
    void aClassGivesTheSamplesThatItDoesOnMlServer(@TempDir Path work) throws IOException {
        Path folder = Files.createDirectory(repository.resolve("own"));
        Files.writeString(folder.resolve("models.py"), CLASS);
        Files.writeString(
                folder.resolve("model-settings.json"),
                json("{'name': 'own', 'implementation': 'models.Own', 'parameters': {'version': 'v2'}}"));
        int port = EtcdServer.freePort();
        int metricsPort = EtcdServer.freePort();
        Files.writeString(
                repository.resolve("settings.json"), json("""
                {'host': '127.0.0.1', 'http_port': %d, 'grpc_port': %d, 'metrics_endpoint': null,
                 'parallel_workers': 0, 'metrics_dir': '%s', 'environments_dir': '%s'}""").formatted(port, EtcdServer.freePort(), work, work));

        try (Program mlServer = new Program(
                        Map.of(), "python", "-B", "-c", MLSERVER.formatted(metricsPort), "start", repository);
                Glasshive server = serve("--metrics-dialect", "mlserver", "--metrics-labels", "model,version")) {
            mlServer.awaitOutput("Uvicorn running");
            mlServer.awaitOutput("Loaded model");
            for (Rest each : List.of(new Rest(port), server.rest())) {
                Rest.Reply reply = each.send(each.request("/v2/models/own/infer", "Content-Type", "application/json")
                                .version(HttpClient.Version.HTTP_1_1)
                                .POST(HttpRequest.BodyPublishers.ofString(VALUES)))
                        .join();
                assertThat(reply.status()).as(reply::text).isEqualTo(200);
            }

            Set<List<Object>> expected = ownSamples(new Rest(metricsPort).scrape());
            assertThat(expected).hasSize(2 * 17);
            Await.value(() -> ownSamples(server.ops().scrape()), expected);
            assertThat(server.ops().scrape().text()).contains("# HELP own_rows Rows of a request.\n");
        }
    }

    private static Set<List<Object>> ownSamples(Scrape scrape) {
        return scrape.samples().stream()
                .filter(sample -> sample.name().matches("own_.*_(bucket|count|sum)"))
                .filter(sample -> !sample.labels().containsValue("__other__"))
                .map(sample -> List.<Object>of(
                        sample.name(),
                        sample.labels().get("model_name"),
                        sample.labels().get("model_version"),
                        Scrape.number(sample.labels().getOrDefault("le", "0")),
                        sample.value()))
                .collect(Collectors.toSet());
    }

    private void write(String name, String metrics, String settings) throws IOException {
        Path folder = Files.createDirectory(repository.resolve(name));
        Files.writeString(folder.resolve("model.py"), MODEL.formatted(metrics));
        Files.writeString(folder.resolve("model.yaml"), settings);
    }

    private Glasshive serve(Object... flags) throws IOException {
        return Glasshive.start(
                Map.of(),
                Stream.concat(Stream.of("serve", repository, "--workers", 0, "--python", "python"), Stream.of(flags))
                        .toArray());
    }
}
