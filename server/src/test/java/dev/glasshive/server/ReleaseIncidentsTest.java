package dev.glasshive.server;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.inference.DataType;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.OnnxGraph;
import dev.glasshive.testing.Tensors;
import java.io.IOException;
import java.nio.file.Files;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Faults that come with a new version, or with a vmodel's switch. */
class ReleaseIncidentsTest extends IncidentsTestBase {
    /** It loads, and fails on every row that is not seven wide. */
    static final OnnxGraph FAILING = Models.rows()
            .weights(Tensors.floats("w", Tensors.shape(7, 1), 1, 1, 1, 1, 1, 1, 1))
            .node("MatMul", "x w", "y");

    @BeforeEach
    void serveTheFirstVersion() {
        release("m", 1, Models.times(2));
        server.with("other", Models.times(2)).with("broken", FAILING).start();
        call("m", 40);
        call("other", 40);
        server.scanForIncidents(4);
        assertThat(server.incidents()).isEmpty();
    }

    @Test
    void aVersionThatAlwaysFailsIsNamedBesideTheOldOneUntilItHasGone() throws IOException {
        releaseSecond(FAILING);
        call("m", 19);
        server.scanForIncidents(1);
        assertThat(server.incidents()).isEmpty();

        call("m", 1);
        server.scanForIncidents(1);

        assertThat(server.incidents()).containsExactly("m new_version");
        JsonNode incident = firstIncident();
        assertThat(incident.path("version").asText()).isEqualTo("2");
        assertThat(incident.path("affected_requests").asInt()).isEqualTo(20);
        assertThat(incident.path("summary").asText())
                .isEqualTo("Version 2 fails, since " + incident.path("since").asText() + ".");
        assertThat(incident.path("evidence").asText())
                .contains("Version 2: 20 requests, 20 errors", "Version 1: 40 requests, 0 errors");
        assertThat(causes("m")).containsExactly("new_version", "runtime_errors");
        assertThat(server.report("m").path("versions").findValuesAsText("errors"))
                .containsExactly("0", "20");
        assertThat(server.report("m?version=1").path("verdict").asText()).isEqualTo("healthy");
        assertThat(server.report("m?version=2").path("verdict").asText()).isEqualTo("failing");
        assertThat(server.ops.get("/api/v1/status").json().path("incidents")).containsExactly(incident);

        Files.delete(repository.resolve("m/2/model.onnx"));
        Files.delete(repository.resolve("m/2"));
        server.load("m");
        call("m", 5);
        server.scanForIncidents(5);
        assertThat(server.incidents()).containsExactly("m new_version ended");
        assertThat(server.ops.get("/api/v1/incidents?since=5s").json().path("incidents"))
                .isEmpty();
        assertThat(server.ops.get("/api/v1/status").json().path("incidents")).isEmpty();
    }

    @Test
    void aVersionWithOtherInputsIsNotTheCallersFault() {
        releaseSecond(new OnnxGraph()
                .input("x", DataType.FP32, OnnxGraph.ANY, 3)
                .output("y", DataType.FP32, OnnxGraph.ANY, 3)
                .node("Identity", "x", "y"));
        call("m", 25);
        server.scanForIncidents(1);

        assertThat(server.incidents()).containsExactly("m new_version");
        assertThat(server.report("m").path("summary").asText())
                .startsWith("Version 2 takes other inputs than its callers send");
    }

    @Test
    void aSlowerVersion() {
        releaseSecond(Models.times(3));
        callSlowly("m", "m", 25, 30);
        server.scanForIncidents(3);

        assertThat(server.incidents()).containsExactly("m new_version");
        assertThat(firstIncident().path("summary").asText()).startsWith("Version 2 is slower");
        assertThat(causes("m")).containsExactly("new_version", "compute");
    }

    @Test
    void aVersionWhoseOutputsAreNaN() {
        releaseSecond(Models.times(Float.NaN));
        call("m", 25);
        server.scanForIncidents(1);

        assertThat(server.incidents()).containsExactly("m non_finite_outputs");
        assertThat(server.report("m").path("verdict").asText()).isEqualTo("failing");
        assertThat(server.report("m").path("summary").asText()).startsWith("Version 2 returns NaN or infinity");
    }

    @Test
    void aVersionThatHasGoneIsNotBlamedForTheHarmThatGoesOn() throws IOException {
        releaseSecond(Models.times(Float.NaN));
        call("m", 25);
        server.scanForIncidents(1);
        Files.delete(repository.resolve("m/2/model.onnx"));
        Files.delete(repository.resolve("m/2"));
        server.load("m");
        assertThat(server.report("m").at("/causes/0/advice").asText()).contains("has since been removed");

        for (int i = 0; i < 12; i++) {
            call("m", 40);
            call("m", 4, "{}");
            server.scanForIncidents(1);
        }

        assertThat(server.incidents()).containsExactly("m invalid_requests", "m non_finite_outputs ended");
    }

    @Test
    void aFileThatIsReplacedInPlace() {
        release("m", 1, FAILING);
        server.load("m");
        call("m", 25);
        server.scanForIncidents(1);

        assertThat(firstIncident().path("summary").asText()).startsWith("The new file of version 1 fails");
    }

    @Test
    void badRequestsLongAfterAGoodReleaseAreTheCallers() {
        releaseSecond(Models.times(3));
        call("m", 40);
        server.scanForIncidents(4);
        call("m", 25, "{}");
        server.scanForIncidents(1);

        assertThat(server.incidents()).containsExactly("m invalid_requests");
    }

    @Test
    void aVModelsSwitchIsOneIncidentOfItsTargetAndTheVModelHasItsOwnReport() {
        server.setVModel("front", "'target':'m'");
        call("front", 30);
        server.scanForIncidents(2);
        server.setVModel("front", "'target':'broken'");
        Await.value(() -> server.vmodel("front").path("active").asText(), "broken");
        call("front", 25);
        server.scanForIncidents(1);

        assertThat(server.incidents()).containsExactly("broken new_version");
        assertThat(firstIncident().path("affected_requests").asInt()).isEqualTo(25);
        assertThat(texts(firstIncident().path("victims"))).containsExactly("front");
        assertThat(firstIncident().path("advice").asText()).contains("vmodel rollback front");
        JsonNode report = server.report("front");
        assertThat(report.path("active_model").asText()).isEqualTo("broken");
        assertThat(report.at("/recent/now/requests").asInt()).isEqualTo(55);
        assertThat(report.path("served").findValuesAsText("model")).containsExactly("m", "broken");
        assertThat(causes("front")).startsWith("new_version");

        server.setVModel("front", "'target':'m'");
        for (int i = 0; i < 14; i++) {
            call("front", 5);
            server.scanForIncidents(1);
        }
        assertThat(server.incidents()).containsExactly("broken new_version ended");
    }

    private void releaseSecond(OnnxGraph graph) {
        release("m", 2, graph);
        assertThat(server.load("m").status()).isEqualTo(200);
    }
}
