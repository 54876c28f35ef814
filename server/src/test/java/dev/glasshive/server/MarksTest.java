package dev.glasshive.server;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MarksTest extends IncidentsTestBase {
    @Test
    void theStartAReleaseASwitchAndAnIncidentAreMarkedWithoutAStoredHistory() {
        release("m", 1, Models.times(1));
        server.with("other", Models.times(2)).with("quiet", Models.times(3)).start();
        server.setVModel("v", "'target':'other'");
        server.pass(Duration.ofSeconds(5), 1);
        release("m", 2, Models.times(2));
        server.load("m");
        server.pass(Duration.ofSeconds(5), 1);
        server.setVModel("v", "'target':'m'");
        server.pass(Duration.ofSeconds(5), 1);
        call("other", 30, Rest.input("FP32", "[1,1,1]", "[1]"));
        server.scanForIncidents(1);

        JsonNode marks = server.ops.get("/api/v1/trend?since=7d").json().path("marks");
        assertThat(marks.findValuesAsText("kind")).containsExactly("restart", "version", "vmodel", "incident");
        assertThat(marks.get(1)).isEqualTo(Rest.parse("""
                        {"time": "2023-11-14T22:13:25Z", "kind": "version", "model": "m", "text": "'m' got version 2."}"""));
        assertThat(marks.at("/2/text").asText()).isEqualTo("The vmodel 'v' switched from 'other' to 'm'.");
        assertThat(marks.get(3).has("until")).isFalse();
        assertThat(kinds("m")).containsExactly("restart", "version");
        assertThat(kinds("v")).containsExactly("restart", "version", "vmodel");
        assertThat(kinds("other")).containsExactly("restart", "incident");
        assertThat(kinds("quiet")).containsExactly("restart");

        server.scanForIncidents(15);
        assertThat(server.report("other").at("/recent/marks/1").has("until")).isTrue();
        assertThat(server.ops.get("/api/v1/trend?since=5s").json().path("marks"))
                .isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"1h, 5", "61m, 120", "1d, 120", "7d, 900"})
    void aLongerTrendHasLongerStepsAndTheSameRequests(String since, int stepSeconds) {
        server.with("m", Models.times(1)).start();
        for (int i = 0; i < 4; i++) {
            call("m", 3);
            server.pass(Duration.ofMinutes(10), 1);
        }

        JsonNode trend = server.ops.get("/api/v1/trend?since=" + since).json();
        assertThat(trend.path("step_seconds").asInt()).isEqualTo(stepSeconds);
        assertThat(trend.path("points").findValues("requests").stream()
                        .mapToInt(JsonNode::asInt)
                        .sum())
                .isEqualTo(12);
    }

    private List<String> kinds(String model) {
        return server.report(model).at("/recent/marks").findValuesAsText("kind");
    }
}
