package dev.glasshive.cli.outside;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.cli.Glasshive;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import dev.glasshive.testing.Scrape;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ExportIT {
    private static final int BUDGET = 1800;
    private static final String ROW = Rest.input("FP32", "[1,1]", "[1]");

    @Test
    void everyQueryHasDataAndAFirstErrorFiresAnAlertWithTheModelsName(@TempDir Path repository, @TempDir Path work)
            throws IOException {
        IntStream.range(10, 60).forEach(i -> Models.times(1).write(repository.resolve("m" + i + ".onnx")));
        String rules = Glasshive.outputOf(0, "export", "alerts");
        List<String> panels =
                Rest.parse(Glasshive.outputOf(0, "export", "dashboard")).findValuesAsText("expr");

        try (Glasshive server = Glasshive.start(Map.of(), "serve", repository, "--metrics-budget", BUDGET);
                Prometheus prometheus = new Prometheus(work, server, BUDGET, rules)) {
            List<String> alerts = prometheus.get("rules").findValuesAsText("query");
            assertThat(alerts).hasSize(rules.split("- alert:").length - 1);
            Stream<String> withoutThresholds = alerts.stream().map(query -> query.replaceFirst(" [<>] [\\d.]+$", ""));
            Stream<String> filled = panels.stream()
                    .map(query -> query.replace("$__rate_interval", "1m").replaceAll("\\$(instance|model)", ".*"));
            for (String query : Stream.concat(withoutThresholds, filled).toList()) {
                Await.until(
                        () -> {
                            server.rest().infer("m10", ROW);
                            server.rest().infer("m10", "{");
                            return Map.entry(query, prometheus.query(query));
                        },
                        result -> result.getValue().findValues("value").stream()
                                .anyMatch(value -> Double.isFinite(
                                        Scrape.number(value.get(1).asText()))));
            }
            assertThat(server.ops().scrape().text()).doesNotContain("m59");

            server.rest().infer("m59", "{");

            Await.until(
                    () -> prometheus
                            .get("alerts")
                            .path("alerts")
                            .valueStream()
                            .filter(alert -> alert.path("state").asText().equals("firing"))
                            .map(alert -> alert.at("/annotations/summary").asText())
                            .toList(),
                    firing -> firing.contains("A request to m59 has failed in the last five minutes"));
        }
    }
}
