package dev.glasshive.server;

import static dev.glasshive.server.TestServer.row;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import io.grpc.Status;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ModelRateTest extends ServerTestBase {
    @Test
    void versionsVModelsAndProtocolsShareOneRate() {
        Models.times(1).write(repository.resolve("m/1/model.onnx"));
        Models.times(2).write(repository.resolve("m/2/model.onnx"));
        server.withFile("m/model.yaml", "max_rate: 3").with("other", Models.times(1));
        server.start().setVModel("v", "'target':'m'");

        assertThat(server.rest.infer("m/versions/1", row(1)).data()).isEqualTo("[1.0]");
        assertThat(server.rest.infer("v", row(1)).data()).isEqualTo("[2.0]");
        server.grpc().modelInfer(GrpcRequests.row("m", 1));
        Rest.Reply refused = server.rest.infer("m", row(1));
        assertRefused(refused, 429, "model 'm'", "max_rate of 3 a second");
        assertThat(refused.header("Retry-After")).isEqualTo("1");
        GrpcRequests.assertFails(
                () -> server.grpc().modelInfer(GrpcRequests.row("v", 1)), Status.Code.RESOURCE_EXHAUSTED, "max_rate");
        assertThat(server.rest.infer("other", row(1)).status()).isEqualTo(200);
        assertThat(server.rest.get("/v2/models/m/ready").status()).isEqualTo(200);
        assertThat(server.ops.scrape().tally("glasshive_model_requests_total", "outcome", "model", "m"))
                .isEqualTo(Map.of("ok", 3.0, "rejected", 2.0));

        server.timers.advance(Duration.ofMillis(700));
        assertThat(statuses(3)).containsExactly(200, 200, 429);
    }

    @Test
    void explainNamesTheSettingAndNotTheQueue() {
        server.with("m", Models.times(1), "max_rate: 5").start();
        statuses(20);

        JsonNode report = server.report("m");
        assertThat(report.path("summary").asText()).contains("max_rate");
        assertThat(report.path("causes")).singleElement().satisfies(cause -> {
            assertThat(cause.path("cause").asText()).isEqualTo("rejected");
            assertThat(cause.path("evidence").asText()).contains("15 of 20 requests", "5 a second");
            assertThat(cause.toString()).doesNotContain("max_queue", "--threads", "--workers", "cores");
        });
    }

    @Test
    void aFullQueueIsNotBlamedOnTheRate() {
        server.withBlocker().with("m", Models.times(1), "max_rate: 3", "max_queue: 1");
        server.start().rest.infer("m", row(1));
        Gate gate = server.stall();
        var waiting = server.enqueue("m", row(1));
        assertThat(statuses(4)).containsExactly(503, 429, 429, 429);
        gate.open();
        waiting.get(0).join();

        assertThat(server.report("m").path("causes"))
                .map(cause ->
                        cause.path("evidence").asText() + cause.path("advice").asText())
                .satisfiesExactly(
                        text -> assertThat(text).contains("3 of 6", "max_rate"),
                        text -> assertThat(text).contains("1 of 6", "max_queue").doesNotContain("max_rate"));
    }

    @Test
    void aChangedSettingApplies() {
        server.with("m", Models.times(1), "max_rate: 0.001").start();
        assertThat(statuses(2)).containsExactly(200, 429);

        server.withFile("m/model.yaml", "").load("m");

        assertThat(statuses(3)).containsOnly(200);
    }

    private List<Integer> statuses(int requests) {
        return Stream.generate(() -> server.rest.infer("m", row(1)).status())
                .limit(requests)
                .toList();
    }
}
