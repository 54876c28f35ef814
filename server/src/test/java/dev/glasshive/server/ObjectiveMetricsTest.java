package dev.glasshive.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Scrape;
import java.time.Duration;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ObjectiveMetricsTest extends IncidentsTestBase {
    private static final String GOOD = "glasshive_model_objective_good_total";
    private static final String BAD = "glasshive_model_objective_bad_total";
    private static final String ALLOWED = "glasshive_model_objective_allowed_total";
    private static final String OTHER = "__other__";

    @Test
    void theCountsAreThoseOfTheVerdict() {
        server.with("m", Models.times(2), "objective: {latency: 50ms, percentile: 90, success: 99}")
                .with("free", Models.times(2))
                .start();
        Gate load = server.runtime.holdLoads("m");
        var first = server.enqueue("m", TestServer.row(1)).get(0);
        server.timers.advance(Duration.ofMillis(500));
        load.open();
        first.join();
        server.setVModel("alias", "'target':'m'");
        call("m", 10);
        callSlowly("m", "m", 2, 50);
        callSlowly("m", "m", 3, 51);
        callSlowly("alias", "m", 1, 51);
        call("m", 3, "{}");
        call("free", 2, "{}");

        JsonNode verdict = server.report("m").path("objective");
        Scrape scrape = server.ops.scrape();
        assertThat(scrape.tally(BAD, "sli", "model", "m"))
                .isEqualTo(Map.of("latency", 4.0, "success", 3.0))
                .containsEntry("latency", verdict.path("slow_requests").asDouble())
                .containsEntry("success", verdict.path("failed_requests").asDouble());
        assertThat(verdict.path("requests").asInt()).isEqualTo(20);
        assertThat(scrape.tally(GOOD, "sli", "model", "m")).isEqualTo(Map.of("latency", 16.0, "success", 17.0));
        assertThat(scrape.value(ALLOWED, "model", "m", "sli", "latency")).isCloseTo(2, within(1e-9));
        assertThat(scrape.value(ALLOWED, "model", "m", "sli", "success")).isCloseTo(0.2, within(1e-9));
        assertThat(scrape.select(GOOD, "sli", "success"))
                .map(sample -> sample.labels().toString())
                .containsExactly("{model=m, sli=success}", "{model=__other__, sli=success}");
    }

    @Test
    void theSeriesFollowTheSettingsAndGoOnAcrossARelease() {
        release("m", 1, Models.times(1));
        server.start();
        call("m", 1);
        server.withFile("m/model.yaml", "objective: {success: 90}").load("m");
        call("m", 10);
        server.withFile("m/model.yaml", "objective: {success: 99}");
        release("m", 2, Models.times(2));
        server.load("m");
        call("m", 10);
        server.withFile("m/model.yaml", "max_queue: 9").load("m");
        call("m", 1);

        assertThat(server.ops.scrape().tally(GOOD, "sli", "model", "m")).isEqualTo(Map.of("success", 20.0));
        assertThat(server.ops.scrape().sum(ALLOWED)).isCloseTo(1.1, within(1e-9));
        server.passIntervals(14);
        assertThat(server.ops.scrape().select(GOOD, "model", "m")).isEmpty();
    }

    @Test
    void unnamedModelsEachAddTheirOwnAllowanceAndOneThatBurnsItsBudgetIsNamed() {
        server.budget = 1500;
        IntStream.range(0, 200).forEach(i -> server.with("m" + i, Models.times(1), "objective: {success: 50}"));
        server.with("strict", Models.times(1), "objective: {success: 99.9}").start();
        call("m99", 10);
        call("strict", 10);
        assertThat(server.ops.scrape().value(ALLOWED, "model", OTHER, "sli", "success"))
                .isCloseTo(5.01, within(1e-9));

        for (int interval = 0; interval < 5; interval++) {
            // These are busier and fail more often, within their objectives.
            for (int i = 0; i < 40; i++) {
                call("m" + i, 6);
                call("m" + i, 3, "{}");
            }
            call("strict", 1, "{}");
            server.passIntervals(1);
            assertThat(server.ops.scrape().samples()).hasSizeLessThanOrEqualTo(server.budget);
        }

        assertThat(server.ops.scrape().value(BAD, "model", "strict", "sli", "success"))
                .isPositive();
    }
}
