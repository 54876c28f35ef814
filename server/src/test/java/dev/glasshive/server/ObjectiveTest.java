package dev.glasshive.server;

import static dev.glasshive.server.TestServer.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ObjectiveTest extends IncidentsTestBase {
    @Test
    void theVerdictAndTheRankingFollowTheModelsOwnObjective() {
        server.with("tail", Models.times(2), "objective: {latency: 50ms}")
                .with("steady", Models.times(2), "objective: {latency: 50ms}")
                .with("once", Models.times(2))
                .start();
        Stream.of("tail", "steady", "once").forEach(server::load);
        call("tail", 97);
        callSlowly("tail", "tail", 3, 284);
        callSlowly("steady", "steady", 30, 18);
        callSlowly("once", "once", 1, 2000);

        assertThat(server.report("tail").path("verdict").asText()).isEqualTo("slow");
        assertThat(causes("tail")).containsExactly("compute");
        assertThat(server.report("tail").path("objective"))
                .hasToString(
                        Rest.json(
                                "{'latency_seconds':0.05,'percentile':99.0,'requests':100,'slow_requests':3,'failed_requests':0,'met':false}"));
        assertThat(server.report("steady").path("verdict").asText()).isEqualTo("healthy");
        assertThat(server.ops.get("/api/v1/models?by=impact").json().findValuesAsText("affected_requests"))
                .containsExactly("3", "0", "0");
        assertThat(server.ops.get("/api/v1/models?by=p99").json().findValuesAsText("name"))
                .containsExactly("tail", "steady", "once");
    }

    @Test
    void requestsThatExpireOrAreGivenUpAreNotInTime() throws IOException {
        server.with("expiring", Models.times(2), "objective: {latency: 50ms}", "timeout: 100ms")
                .with("abandoned", Models.times(2), "objective: {latency: 50ms}")
                .start();
        Stream.of("expiring", "abandoned").forEach(server::load);
        callSlowly("expiring", "expiring", 5, 200);
        for (int i = 1; i <= 25; i++) {
            Gate run = server.runtime.holdRuns("abandoned");
            try (RawHttp caller = new RawHttp(server.running.ports().http())) {
                caller.send(RawHttp.head(
                                "abandoned",
                                "Content-Length: " + TestServer.row(1).length())
                        + TestServer.row(1));
                run.awaitArrivals(1);
                server.timers.advance(Duration.ofMillis(250));
            }
            Await.value(
                    () -> server.report("abandoned").at("/requests/cancelled").asInt(), i);
            run.open();
        }
        server.scanForIncidents(1);

        assertThat(server.ops.scrape().tally("glasshive_model_objective_bad_total", "model", "sli", "latency"))
                .containsEntry("expiring", 5.0)
                .containsEntry("abandoned", 25.0);
        assertThat(server.report("expiring").at("/objective/met").asBoolean(true))
                .isFalse();
        assertThat(server.incidents()).containsExactly("abandoned compute");
    }

    @Test
    void failuresCountOnlyBeyondWhatTheObjectiveAllows() {
        server.with("lenient", Models.times(2), "objective: {success: 90}")
                .with("strict", Models.times(2), "objective: {success: 99}")
                .start();
        for (String model : List.of("lenient", "strict")) {
            call(model, 380);
            call(model, 20, "{}");
        }
        server.scanForIncidents(1);

        assertThat(server.report("lenient").path("verdict").asText()).isEqualTo("healthy");
        assertThat(server.report("strict").path("verdict").asText()).isEqualTo("failing");
        assertThat(server.incidents()).containsExactly("strict invalid_requests");
    }

    @Test
    void aModelThatHasAlwaysBeenSlowIsAnIncidentOnlyByItsObjective() {
        server.with("free", Models.times(2))
                .with("bound", Models.times(2), "objective: {latency: 50ms}")
                .start();
        for (String model : List.of("free", "bound")) {
            callSlowly(model, model, 30, 200);
        }
        server.scanForIncidents(2);

        assertThat(server.incidents()).containsExactly("bound compute");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "{success: 0.99}|such as 99 or 99.9",
                "{success: 100}|under 100",
                "{percentile: 99}|needs a latency",
                "{latency: 50}|latency",
                "{latancy: 5ms}|latancy"
            })
    void aMistakenObjectiveIsRefusedWithItsCause(String objective, String cause) {
        server.with("m", Models.times(2), "objective: " + objective).start();

        assertRefused(server.rest.infer("m", row(1)), 503, cause);
    }
}
