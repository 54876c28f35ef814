package dev.glasshive.cli.outside;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.cli.Glasshive;
import dev.glasshive.cli.Program;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import dev.glasshive.testing.Scrape;
import java.io.IOException;
import java.nio.file.Files;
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
    void theRulesFireAndResolveAsPromtoolReplaysThem(@TempDir Path work) throws IOException {
        Files.writeString(work.resolve("rules.yml"), Glasshive.outputOf(0, "export", "alerts"));
        Path cases = Files.copy(Path.of("src/test/prometheus/alerts-test.yml"), work.resolve("test.yml"));

        assertThat(Program.outputOf("promtool", "check", "rules", "--lint-fatal", work.resolve("rules.yml")))
                .contains("SUCCESS");
        assertThat(Program.outputOf("promtool", "test", "rules", cases)).contains("SUCCESS");
    }

    @Test
    void everyQueryHasDataAndAFirstFailureFiresAnAlertWithTheModelsName(@TempDir Path repository, @TempDir Path work)
            throws IOException {
        IntStream.range(10, 60).forEach(i -> Models.times(1).write(repository.resolve("m" + i + "/model.onnx")));
        Files.writeString(repository.resolve("m10/model.yaml"), "objective: {latency: 1s, success: 99.9}");
        Files.writeString(repository.resolve("m57/model.onnx"), "not a model");
        String rules = Glasshive.outputOf(0, "export", "alerts");
        List<String> panels =
                Rest.parse(Glasshive.outputOf(0, "export", "dashboard")).findValuesAsText("expr");

        try (Glasshive server = Glasshive.start(Map.of(), "serve", repository, "--metrics-budget", BUDGET);
                Prometheus prometheus = new Prometheus(work, server, BUDGET, rules)) {
            assertThat(server.ops().scrape().text()).doesNotContain("m57", "m59");
            for (String fields : List.of("'target':'m11'", "'target':'m57','rollout':{}")) {
                server.ops().send("PUT", "/api/v1/vmodels/front", Rest.json("{" + fields + "}"));
            }
            server.rest().infer("m57", ROW);
            server.rest().infer("m59", "{");
            Await.until(
                    () -> firing(prometheus),
                    firing -> firing.containsAll(List.of(
                            "A request to m59 has failed in the last five minutes",
                            "m57 fails to load",
                            "A rollout of front has been rolled back")));
            assertThat(firing(prometheus)).noneMatch(summary -> summary.contains("__other__"));

            JsonNode groups = prometheus.get("rules").path("groups");
            assertThat(groups.findValues("query")).hasSize(rules.split("- (alert|record):").length - 1);
            // A server without a cluster has no families of a node. ClusterIT looks for those.
            Stream<String> withoutThresholds = groups.get(0).findValuesAsText("query").stream()
                    .filter(query -> !query.contains("glasshive_node_"))
                    .map(query -> query.replaceFirst(" [<>] [\\d.]+$", ""));
            // The long windows are sampled by the minute or more seldom. The promtool cases cover the alerts on them.
            Stream<String> burnRates = groups.get(1).findValuesAsText("query").stream()
                    .filter(query -> query.contains("glasshive_model_objective"))
                    .map(query -> query.replaceAll("\\[\\w+:\\w+]", "[1m:1s]"));
            Stream<String> filled = panels.stream()
                    .map(query -> query.replace("$__rate_interval", "1m").replaceAll("\\$(instance|model)", ".*"));
            for (String query : Stream.of(withoutThresholds, burnRates, filled)
                    .flatMap(each -> each)
                    .toList()) {
                Await.until(
                        () -> {
                            server.rest().infer("m10", ROW);
                            server.rest().infer("m10", "{");
                            server.rest().infer("m58", ROW);
                            return Map.entry(query, prometheus.query(query));
                        },
                        result -> result.getValue().findValues("value").stream()
                                .anyMatch(value -> Double.isFinite(
                                        Scrape.number(value.get(1).asText()))));
            }
            // Half of the requests fail, where one in a thousand may.
            Await.until(
                    () -> prometheus.query(
                            "model_sli:glasshive_burn_rate:5m{job='glasshive', model='m10', sli='success'} > 100"),
                    series -> series.size() == 1);
            assertThat(prometheus.get("rules").findValuesAsText("health")).containsOnly("ok");
        }
    }

    private static List<String> firing(Prometheus prometheus) {
        return prometheus
                .get("alerts")
                .path("alerts")
                .valueStream()
                .filter(alert -> alert.path("state").asText().equals("firing"))
                .map(alert -> alert.at("/annotations/summary").asText())
                .toList();
    }
}
