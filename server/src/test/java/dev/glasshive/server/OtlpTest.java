package dev.glasshive.server;

import static dev.glasshive.server.TestServer.row;
import static dev.glasshive.testing.OtlpReceiver.attributes;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.protobuf.ByteString;
import dev.glasshive.core.config.TraceSettings;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.OtlpReceiver;
import dev.glasshive.testing.Rest;
import dev.glasshive.testing.Scrape;
import io.opentelemetry.proto.metrics.v1.Metric;
import io.opentelemetry.proto.metrics.v1.ResourceMetrics;
import io.opentelemetry.proto.trace.v1.Span;
import io.opentelemetry.proto.trace.v1.Status;
import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What a collector gets: traces and metrics. */
class OtlpTest extends BucketTestBase {
    private static final String TRACE = "0af7651916cd43dd8448eb211c80319c";
    private static final String PARENT = "b7ad6b7169203331";

    private OtlpReceiver collector;

    @BeforeEach
    void startCollector() throws IOException {
        collector = new OtlpReceiver();
        server.traces = new TraceSettings(Optional.of(URI.create(collector.url())), 0);
    }

    @AfterEach
    void stopCollector() {
        collector.close();
    }

    @Test
    void aRequestWithItsStepsLoadsAndDownloadsLiesUnderTheCallersSpan() {
        store.add("m.onnx", Models.times(2));
        store.add("p/model.yaml", "steps: [{model: m, inputs: {x: x}, outputs: {y: y}}]");
        serveBucket();

        assertThat(inferUnder("m", "01").status()).isEqualTo(200);
        Span root = awaitRoots(1).get(0);
        assertThat(tree(root))
                .matches("POST /v2/models/\\{name}/infer\\(decode load_wait\\(download load\\) .*compute encode\\)");
        assertThat(hex(root.getTraceId()) + hex(root.getParentSpanId())).isEqualTo(TRACE + PARENT);
        assertThat(attributes(root.getAttributesList()))
                .containsAllEntriesOf(Map.of(
                        "http.request.method",
                        "POST",
                        "http.response.status_code",
                        "200",
                        "glasshive.model.name",
                        "m",
                        "glasshive.model.version",
                        "1"));
        assertThat(attributes(collector.traces.get(0).getResource().getAttributesList()))
                .containsEntry("service.instance.id", "test-node")
                .containsEntry("service.name", "glasshive");

        inferUnder("p", "01");
        assertThat(tree(awaitRoots(2).get(1)))
                .matches(".*\\(decode load_wait.* step 1 \\('m'\\)\\(batch_queue .*compute\\) encode\\)");
    }

    @Test
    void slowAndFailedRequestsAreTracedWhateverTheShareAndExplainGivesTheirIds() {
        server.with("m", Models.times(2), "objective: {latency: 10ms}").start().load("m");
        server.rest.infer("m", row(1));
        inferUnder("m", "00");
        Gate gate = server.runtime.holdRuns("m");
        CompletableFuture<Rest.Reply> slow = server.rest.inferLater("m", row(1));
        gate.awaitArrivals(1);
        server.timers.advance(Duration.ofMillis(30));
        gate.open();
        slow.join();
        server.rest.infer("m", "{");
        server.unload("m");
        GrpcRequests.assertFails(
                () -> server.grpc().modelInfer(GrpcRequests.row("m", 1)), io.grpc.Status.Code.UNAVAILABLE, "unloaded");

        List<Span> roots = awaitRoots(3);

        assertThat(roots)
                .map(span -> span.getStatus().getCode())
                .as("a caller's mistake is no error of the server's")
                .containsExactly(
                        Status.StatusCode.STATUS_CODE_UNSET,
                        Status.StatusCode.STATUS_CODE_UNSET,
                        Status.StatusCode.STATUS_CODE_ERROR);
        assertThat(collector.spans())
                .filteredOn(span -> span.getName().equals("compute") || span.equals(roots.get(0)))
                .map(span -> span.getEndTimeUnixNano() - span.getStartTimeUnixNano())
                .containsExactly(30_000_000L, 30_000_000L);
        assertThat(roots.get(2).getName() + " "
                        + attributes(roots.get(2).getAttributesList()).get("rpc.status_code"))
                .isEqualTo("inference.GRPCInferenceService/ModelInfer UNAVAILABLE");
        JsonNode recent = server.report("m").path("recent");
        assertThat(recent.at("/slowest_requests/0/trace_id").asText())
                .isEqualTo(hex(roots.get(0).getTraceId()));
        assertThat(recent.at("/failed_requests/0/trace_id").asText())
                .isEqualTo(hex(roots.get(1).getTraceId()));
        assertThat(server.ops
                        .get("/metrics", "Accept", "application/openmetrics-text")
                        .text())
                .contains("trace_id=\"" + hex(roots.get(0).getTraceId()));
    }

    @Test
    void aCollectorThatHangsOrRefusesCostsCountedDropsAndNoRequestWaits() {
        server.traces = new TraceSettings(Optional.of(URI.create(collector.url() + "/v1/traces")), 1);
        collector.status = new CompletableFuture<>();
        server.with("m", Models.times(2)).start().rest.infer("m", row(1));
        awaitRoots(1);

        IntStream.range(0, 1200).parallel().forEach(i -> server.grpc().modelInfer(GrpcRequests.row("m", 1)));
        collector.status.complete(503);

        Scrape scrape = Await.until(server.ops::scrape, now -> now.sum("glasshive_traces_total") == 1201);
        assertThat(scrape.value("glasshive_traces_total", "result", "exported")).isZero();
        assertThat(scrape.value("glasshive_traces_total", "result", "over_rate"))
                .isPositive();
        assertThat(scrape.value("glasshive_traces_total", "result", "export_failed"))
                .isPositive();
        assertThat(server.log)
                .filteredOn(line -> line.contains("does not take traces"))
                .hasSize(1);
    }

    @Test
    void cumulativePointsHaveAStartAndTritonsCountersAreSums() {
        server.otlpEndpoint = collector.url();
        server.dialects = "triton";
        server.with("m", Models.times(1)).start().rest.infer("m", row(1));
        long start = TimeUnit.MILLISECONDS.toNanos(server.timers.epochMillis());
        restart();

        ResourceMetrics pushed = collector.metrics.get(collector.metrics.size() - 1);
        Map<String, Metric> byName = pushed.getScopeMetrics(0).getMetricsList().stream()
                .collect(Collectors.toMap(Metric::getName, metric -> metric));
        assertThat(byName).containsKeys("glasshive_model_requests", "jvm_memory_used");
        assertThat(byName.get("nv_inference_request_success").getSum().getIsMonotonic())
                .isTrue();
        assertThat(byName.values().stream()
                        .flatMap(metric -> Stream.of(
                                        metric.getSum().getDataPointsList().stream()
                                                .map(point -> metric.getSum().getIsMonotonic()
                                                        ? point.getStartTimeUnixNano()
                                                        : start),
                                        metric.getHistogram().getDataPointsList().stream()
                                                .map(point -> point.getStartTimeUnixNano()),
                                        metric.getSummary().getDataPointsList().stream()
                                                .map(point -> point.getStartTimeUnixNano()))
                                .flatMap(times -> times)))
                .containsOnly(start);
        assertThat(attributes(pushed.getResource().getAttributesList()))
                .containsEntry("service.instance.id", "test-node")
                .doesNotContainKeys("process.command_args", "process.command_line");
    }

    private Rest.Reply inferUnder(String model, String flags) {
        return server.rest.post(
                "/v2/models/" + model + "/infer", row(1), "traceparent", "00-" + TRACE + "-" + PARENT + "-" + flags);
    }

    private List<Span> awaitRoots(int count) {
        return Await.until(
                () -> collector.spans().stream()
                        .filter(span -> span.getKind() == Span.SpanKind.SPAN_KIND_SERVER)
                        .toList(),
                roots -> roots.size() >= count);
    }

    private String tree(Span parent) {
        List<String> children = collector.spans().stream()
                .filter(span -> span.getParentSpanId().equals(parent.getSpanId()))
                .map(this::tree)
                .toList();
        return parent.getName() + (children.isEmpty() ? "" : "(" + String.join(" ", children) + ")");
    }

    private static String hex(ByteString id) {
        return HexFormat.of().formatHex(id.toByteArray());
    }
}
