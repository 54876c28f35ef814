package dev.glasshive.server;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.testing.Models;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class UnknownNamesTest extends IncidentsTestBase {
    @Test
    void aMistypedNameOrVersionIsNamedAndOpensNoSeries() {
        server.with("fraud", Models.times(2)).start();
        call("fruad", 13);
        call("fraud/versions/7", 12);
        call("rare", 1);
        server.scanForIncidents(1);

        assertThat(server.incidents()).containsExactly("fruad unknown_model", "fraud unknown_model");
        JsonNode report = server.ops.get("/api/v1/incidents").json();
        assertThat(report.at("/incidents/1/summary").asText())
                .isEqualTo("Callers ask for version '7' of 'fraud', which does not exist.");
        assertThat(report.path("unknown_models").findValuesAsText("requests")).containsExactly("13", "12", "1");
        assertThat(server.ops.get("/metrics").text()).doesNotContain("fruad");
        assertThat(server.report("fraud").path("incidents")).isEmpty();
    }

    @Test
    void aSecondIncidentOfOneNameCountsOnlyItsOwnRequests() {
        server.start();
        call("typo", 15);
        server.scanForIncidents(14);
        call("typo", 11);
        server.scanForIncidents(1);

        assertThat(server.incidents()).containsExactly("typo unknown_model", "typo unknown_model ended");
        assertThat(server.ops.get("/api/v1/incidents").json().findValuesAsText("affected_requests"))
                .containsExactly("11", "15");
    }

    @Test
    void theListIsBoundedAndKeepsTheNameThatIsAskedForMost() {
        server.start();
        call("typo", 12);
        IntStream.range(0, 200).forEach(i -> call("random-" + i + "x".repeat(200), 1));

        List<String> names = server.ops
                .get("/api/v1/incidents")
                .json()
                .path("unknown_models")
                .findValuesAsText("name");
        assertThat(names).hasSize(64).startsWith("typo").allMatch(name -> name.length() <= 123);
    }
}
