package dev.glasshive.cli.outside;

import static dev.glasshive.inference.DataType.FP32;
import static dev.glasshive.testing.Rest.input;
import static dev.glasshive.testing.Rest.json;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.cli.Glasshive;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import java.io.IOException;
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

    private Prometheus prometheus;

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
                Prometheus scraper = new Prometheus(work, server, BUDGET, "")) {
            prometheus = scraper;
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
            assertThat(history("up").get(0)).as(scraper.program::output).containsOnly(1.0);
            assertThat(prometheus.get("query_exemplars?query=glasshive_request_duration_seconds_bucket"))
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

    /** Every stored value of each series. */
    private List<List<Double>> history(String selector) {
        return prometheus
                .query(selector + "[1h]")
                .valueStream()
                .map(series -> series.path("values")
                        .valueStream()
                        .map(point -> point.get(1).asDouble())
                        .toList())
                .toList();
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
