package dev.glasshive.server;

import static dev.glasshive.inference.DataType.FP32;
import static dev.glasshive.server.TestServer.row;
import static dev.glasshive.testing.Rest.input;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest.Reply;
import dev.glasshive.testing.Scrape;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class DialectsTest extends ServerTestBase {
    @Test
    void mlServerCountsRestRequestsFromTheFirst() {
        server.dialects = "mlserver";
        server.with("m", Models.times(2)).start().rest.get("/v2/health/ready");
        assertThat(server.ops.scrape().select("rest_server_requests_total")).isEmpty();

        IntStream.range(0, 5).forEach(i -> server.rest.infer("m", row(i)));
        Scrape scrape = server.ops.scrape();

        assertThat(scrape.value("rest_server_requests_total")).isEqualTo(5);
        assertThat(scrape.select("rest_server_requests_total").get(0).labels())
                .isEqualTo(Map.of(
                        "app_name",
                        "mlserver",
                        "method",
                        "POST",
                        "path",
                        "/v2/models/{model_name}/infer",
                        "status_code",
                        "200"));
        assertThat(scrape.value("model_infer_request_success_total", "model", "m", "version", "1"))
                .isEqualTo(5);
        assertThat(scrape.value("model_infer_request_duration_count", "model", "m"))
                .isEqualTo(5);
        assertThat(scrape.value("batch_request_queue_bucket", "model_name", "m", "model_version", "1", "le", "0.005"))
                .isEqualTo(5);

        assertThat(scrape.sum("rest_server_requests_in_progress")).isZero();
    }

    @Test
    void mlServerCountsGrpcCalls() {
        server.dialects = "mlserver";
        server.with("m", Models.times(2)).start().grpc().modelInfer(GrpcRequests.row("m", 1));
        GrpcRequests.assertFails(
                () -> server.grpc().modelInfer(GrpcRequests.row("absent", 1)), io.grpc.Status.Code.NOT_FOUND, "absent");
        Scrape scrape = server.ops.scrape();

        assertThat(scrape.value("grpc_server_started_total", "grpc_method", "ModelInfer", "grpc_type", "UNARY"))
                .isEqualTo(2);
        assertThat(scrape.tally("grpc_server_handled_total", "grpc_code"))
                .isEqualTo(Map.of("OK", 1.0, "NOT_FOUND", 1.0));
        assertThat(scrape.value("grpc_server_handling_seconds_count")).isEqualTo(2);
    }

    @Test
    void modelMeshHasMillisecondsAndItsOwnBuckets() {
        server.dialects = "modelmesh";
        server.memory = 3 << 20;
        Gate load = server.runtime.holdLoads("a");
        server.with("a", Models.times(2), "memory: 2m")
                .with("b", Models.times(2), "memory: 2m")
                .start();
        List<CompletableFuture<Reply>> cold = server.enqueue("a", row(1));
        load.awaitArrivals(1);
        server.timers.advance(Duration.ofMillis(40));
        load.open();
        cold.get(0).join();
        server.timers.advance(Duration.ofSeconds(2));
        server.rest.infer("b", row(1));
        Scrape scrape = server.ops.scrape();

        assertThat(scrape.value("modelmesh_cache_miss_milliseconds_sum", "modelId", "a"))
                .isEqualTo(40);
        assertThat(scrape.value(
                        "modelmesh_api_request_milliseconds_bucket",
                        "modelId",
                        "a",
                        "code",
                        "OK",
                        "method",
                        "ModelInfer",
                        "le",
                        "50.0"))
                .isOne();
        assertThat(scrape.value("modelmesh_age_at_eviction_milliseconds_sum", "modelId", "a"))
                .isEqualTo(2000);
        assertThat(scrape.sum("modelmesh_req_queue_delay_milliseconds_count")).isEqualTo(2);
        assertThat(scrape.value("modelmesh_instance_capacity_bytes")).isEqualTo(3 << 20);
        assertThat(scrape.value("modelmesh_models_managed_total")).isEqualTo(2);
    }

    @Test
    void tritonCountsRowsRunsAndMicroseconds() {
        server.dialects = "triton";
        server.withBlocker().with("m", Models.times(2), "batching: on").start().load("m");
        Gate stall = server.stall();
        List<CompletableFuture<Reply>> queued = server.enqueue("m", row(1), input(FP32, "[2,1]", "[1,2]"));
        server.timers.advance(Duration.ofMillis(3));
        stall.open();
        queued.forEach(CompletableFuture::join);
        server.rest.infer("m", "{}");
        Scrape scrape = server.ops.scrape();

        assertThat(Stream.of("request_success", "count", "exec_count", "queue_duration_us")
                        .map(name -> scrape.value("nv_inference_" + name, "model", "m", "version", "1")))
                .containsExactly(2.0, 3.0, 1.0, 6000.0);
        assertThat(scrape.tally("nv_inference_request_failure", "reason")).isEqualTo(Map.of("OTHER", 1.0));
    }

    @ParameterizedTest
    @ValueSource(strings = {"model,version,vmodel", "type", "none"})
    void allThreeStayWithinTheBudgetInEveryFormat(String labels) {
        server.dialects = "mlserver,modelmesh,triton";
        server.labels = labels;
        IntStream.range(0, 60).forEach(i -> server.with("m" + i, Models.times(2)));
        server.start();
        IntStream.range(0, 60).forEach(i -> List.of(row(1), "{}").forEach(body -> server.rest.infer("m" + i, body)));

        for (String format : List.of("text/plain", "application/openmetrics-text")) {
            Scrape scrape =
                    Scrape.parse(server.ops.get("/metrics", "Accept", format).text());
            assertThat(scrape.samples())
                    .hasSizeLessThanOrEqualTo(server.budget)
                    .map(sample -> sample.name() + sample.labels())
                    .doesNotHaveDuplicates();
            assertThat(scrape.sum("nv_inference_request_success")).isEqualTo(60);
            assertThat(scrape.sum("modelmesh_api_request_milliseconds_count")).isEqualTo(120);
        }
        assertThat(server.ops
                        .get(
                                "/metrics",
                                "Accept",
                                "application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding=delimited")
                        .text())
                .contains("nv_inference_count")
                .doesNotContain("dialect_");
    }

    @Test
    void withoutTheFlagThereAreOnlyOurOwnNames() {
        server.with("m", Models.times(2)).start().rest.infer("m", row(1));

        assertThat(server.ops.scrape().text()).doesNotContain("nv_inference", "rest_server", "modelmesh_", "dialect_");
    }
}
