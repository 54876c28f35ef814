package dev.glasshive.cli.outside;

import static dev.glasshive.inference.DataType.FP32;
import static dev.glasshive.testing.Rest.input;
import static dev.glasshive.testing.Rest.json;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.cli.Glasshive;
import dev.glasshive.cli.Program;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URLEncoder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A real Prometheus scrapes a server whose popular models keep changing. */
class PrometheusIT {
    private static final int BUDGET = 1800;
    private static final int GROUPS = 5;
    private static final int GROUP_SIZE = 8;
    private static final String OK = "glasshive_model_requests_total{outcome=\"ok\"}";

    private Rest prometheus;

    @Test
    void theRawIncreasesAddUpToTheClientsCount(@TempDir Path repository, @TempDir Path work) throws IOException {
        for (int i = 0; i < GROUPS * GROUP_SIZE; i++) {
            Models.times(1).write(repository.resolve("m%02d.onnx".formatted(i)));
        }

        try (Glasshive server = Glasshive.start(
                        Map.of(),
                        "serve",
                        repository,
                        "--metrics-budget",
                        BUDGET,
                        "--metrics-scrape-interval",
                        "1s",
                        "--metrics-linger",
                        "4s");
                Program scraper = startPrometheus(work, server)) {
            Await.until(() -> history(OK), series -> !series.isEmpty());

            long sent = 0;
            for (int group = 0; group < GROUPS; group++) {
                sent += sendUntilCountedByName(server, group);
            }
            double expected = (double) sent;
            Await.until(
                    () -> history("glasshive_requests_total{outcome=\"ok\"}").get(0),
                    values -> values.contains(expected));

            List<List<Double>> series = history(OK);
            assertThat(series.stream().mapToDouble(PrometheusIT::rawIncrease).sum())
                    .isEqualTo(expected);
            // More series have counted than there is room for at once, so some were promoted and some demoted.
            assertThat(series)
                    .filteredOn(values -> rawIncrease(values) > 0)
                    .hasSizeGreaterThan(server.ops()
                            .scrape()
                            .select("glasshive_model_loads_total")
                            .size());
            assertThat(history("up").get(0)).as(scraper::output).containsOnly(1.0);
            assertThat(query("query_exemplars?query=glasshive_request_duration_seconds_bucket"))
                    .isNotEmpty();
        }
    }

    /** Makes one group the popular one, until half of it counts under its own names. */
    private static long sendUntilCountedByName(Glasshive server, int group) {
        List<String> models = IntStream.range(0, GROUP_SIZE)
                .mapToObj(i -> "m%02d".formatted(group * GROUP_SIZE + i))
                .toList();
        String body = input(FP32, "[1,1]", "[1]").replaceFirst("\\{", json("{'id':'r\\\\\\\\n" + group + "',"));
        AtomicLong sent = new AtomicLong();
        Await.until(
                () -> {
                    for (String model : models) {
                        assertThat(server.rest().infer(model, body).status()).isEqualTo(200);
                        sent.incrementAndGet();
                    }
                    return server.ops()
                            .scrape()
                            .tally("glasshive_model_requests_total", "model")
                            .keySet();
                },
                named -> models.stream().filter(named::contains).count() >= GROUP_SIZE / 2);
        return sent.get();
    }

    private Program startPrometheus(Path work, Glasshive target) throws IOException {
        // A cold JVM's first scrape could outlast Prometheus's timeout, which is its interval.
        target.ops().scrape();
        Path config = Files.writeString(work.resolve("prometheus.yml"), """
                scrape_configs:
                  - job_name: glasshive
                    scrape_interval: 1s
                    sample_limit: %d
                    static_configs: [{targets: ['127.0.0.1:%d']}]
                """.formatted(BUDGET, target.port("metrics")));
        int port;
        try (ServerSocket free = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            port = free.getLocalPort();
        }
        Program program = new Program(
                Map.of(),
                "prometheus",
                "--config.file=" + config,
                "--storage.tsdb.path=" + work.resolve("data"),
                "--web.listen-address=127.0.0.1:" + port,
                "--enable-feature=exemplar-storage");
        program.awaitOutput("ready to receive web requests");
        prometheus = new Rest(port);
        return program;
    }

    /** Every stored value of each series. */
    private List<List<Double>> history(String selector) {
        return query("query?query=" + URLEncoder.encode(selector + "[1h]", UTF_8))
                .path("result")
                .valueStream()
                .map(series -> series.path("values")
                        .valueStream()
                        .map(point -> point.get(1).asDouble())
                        .toList())
                .toList();
    }

    private JsonNode query(String request) {
        return prometheus.get("/api/v1/" + request).json().path("data");
    }

    /** As PromQL has it, without its extrapolation: a first value is no rise, and a fall is a reset. */
    private static double rawIncrease(List<Double> values) {
        double increase = 0;
        for (int i = 1; i < values.size(); i++) {
            increase += values.get(i) - (values.get(i) < values.get(i - 1) ? 0 : values.get(i - 1));
        }
        return increase;
    }
}
