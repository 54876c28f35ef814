package dev.glasshive.server;

import static dev.glasshive.server.TestServer.row;
import static dev.glasshive.testing.Rest.json;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.glasshive.common.ManualTimers;
import dev.glasshive.core.config.MetricsSettings;
import dev.glasshive.core.config.WorkerSettings;
import dev.glasshive.onnx.OnnxModelRuntime;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest.Reply;
import dev.glasshive.testing.Scrape;
import dev.glasshive.testing.TestFramework;
import io.grpc.Metadata;
import io.grpc.stub.MetadataUtils;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PerModelMetricsTest extends ServerTestBase {
    private static final String REQUESTS = "glasshive_model_requests_total";
    private static final String OTHER = "__other__";
    private static final String[] OPEN_METRICS = {"Accept", "application/openmetrics-text"};

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            model,version,vmodel | {model=a, version=1} 1, {model=b, version=1} 1
            type,framework       | {type=fraud} 2
            model,type           | {model=a, type=fraud} 1, {model=b, type=fraud} 1
            vmodel               | {} 2
            none                 | {} 2
            """)
    void theLabelsAreTheChosenOnes(String labels, String expected) {
        server.labels = labels;
        server.with("a", Models.times(1), "type: fraud")
                .with("b", Models.times(1), "type: fraud")
                .start();

        Stream.of("a", "b").forEach(model -> server.rest.infer(model, row(1)));

        assertThat(String.join(", ", answered())).isEqualTo(expected);
        assertThat(server.ops.scrape().samples())
                .map(sample -> sample.name() + sample.labels())
                .doesNotHaveDuplicates();
        assertThat(server.ops.scrape().select("glasshive_model_loads_total"))
                .noneMatch(sample -> sample.labels().containsKey("vmodel"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            none  | [model, type] | {model=a, type=onnx} 1, {} 1
            model | none          | {} 1, {model=b} 1
            model | []            | {} 1, {model=b} 1
            """)
    void aModelCanAskForMoreLabelsOrFewer(String servers, String own, String expected) {
        server.labels = servers;
        server.with("a", Models.times(1), "metrics: {labels: " + own + "}")
                .with("b", Models.times(1))
                .start();

        Stream.of("a", "b").forEach(model -> server.rest.infer(model, row(1)));

        assertThat(String.join(", ", answered())).isEqualTo(expected);
    }

    @Test
    void aNewTypeOpensNewSeriesAndTheReportGoesOn() {
        server.labels = "model,type";
        server.with("m", Models.times(1), "type: old").start().rest.infer("m", row(1));

        server.withFile("m/model.yaml", "type: new").load("m");
        server.rest.infer("m", row(1));

        assertThat(answered()).containsExactly("{model=m, type=old} 1", "{model=m, type=new} 1");
        assertThat(server.report("m").at("/requests/ok").asInt()).isEqualTo(2);
        server.passIntervals(12);
        assertThat(answered()).containsExactly("{model=m, type=new} 1");
    }

    @Test
    void doubtfulFamiliesCarryTheLabelsOnlyWhenNamed() {
        server.perModel = "glasshive_queue_delay_seconds";
        server.with("m", Models.times(1)).start().rest.infer("m", row(1));

        assertThat(server.ops.scrape().tally("glasshive_queue_delay_seconds_count", "model"))
                .isEqualTo(Map.of("m", 1.0));
        assertThat(server.ops.scrape().tally("glasshive_load_duration_seconds_count", "model"))
                .isEqualTo(Map.of("", 1.0));
    }

    @Test
    void leanSeriesNameAThousandModelsInTheDefaultBudget() {
        server.lean = true;
        server.budget = 20_000;
        IntStream.range(0, 1000).forEach(i -> server.with("m" + i, Models.times(1)));
        server.start().rest.infer("m999", row(1));
        server.rest.infer("m999", "{");

        Scrape scrape = server.ops.scrape();
        assertThat(scrape.samples()).hasSizeLessThanOrEqualTo(20_000);
        assertThat(scrape.samples())
                .filteredOn(sample -> sample.name().equals(REQUESTS)
                        && !"__other__".equals(sample.labels().get("model")))
                .hasSize(3 * 1000);
        assertThat(scrape.tally(REQUESTS, "outcome")).isEqualTo(Map.of("ok", 1.0, "failed", 1.0));
        assertThat(scrape.value("glasshive_model_request_duration_seconds_count", "model", "m999"))
                .isEqualTo(2);
        assertThat(server.report("m999").at("/requests/invalid").asInt()).isEqualTo(1);
        assertThat(server.running.describeScrapeRoom()).startsWith("A scrape names every model, and has room for 100");
    }

    @Test
    void leanSeriesKeepWhatADialectIsMadeFrom() {
        server.lean = true;
        server.dialects = "triton,mlserver,modelmesh";
        server.with("m", Models.times(1)).start().rest.infer("m", row(1));
        server.rest.infer("m", "{");

        Scrape scrape = server.ops.scrape();
        assertThat(scrape.tally("nv_inference_request_failure", "reason")).isEqualTo(Map.of("OTHER", 1.0));
        assertThat(scrape.tally("nv_inference_count", "model")).isEqualTo(Map.of("m", 1.0));
        assertThat(scrape.tally("model_infer_request_success_total", "model")).isEqualTo(Map.of("m", 1.0));
        assertThat(scrape.tally("modelmesh_api_request_milliseconds_count", "modelId"))
                .isEqualTo(Map.of("m", 2.0));
    }

    @Test
    void theBudgetThatIsSaidToNameAllDoes() {
        startCrowded(60);
        String advice = server.running.describeScrapeRoom();
        assertThat(advice).startsWith("A scrape names about " + namedVersions() + " model versions");
        server.close();

        server.budget = Integer.parseInt(advice.replaceAll("(?s).*--metrics-budget (\\d+).*", "$1"));
        server.start();

        assertThat(namedVersions()).isEqualTo(60);
    }

    private long namedVersions() {
        return (long) server.ops.scrape().value("glasshive_metrics_entities", "kind", "model", "state", "named");
    }

    @Test
    void aHotModelIsNamedWithinFourIntervalsAndAFailingOneAtOnce() {
        startCrowded(60);
        IntStream.range(0, 30).forEach(i -> server.rest.infer(name(i), row(1)));
        server.passIntervals(1);
        assertThat(server.report(name(59)).path("named").asBoolean()).isFalse();

        server.rest.infer(name(58), "{");
        assertThat(server.ops.scrape().tally("glasshive_model_last_failure_timestamp_seconds", "model"))
                .containsOnlyKeys(name(58));
        for (int interval = 0; interval < 4; interval++) {
            IntStream.range(0, 30).forEach(i -> server.rest.infer(name(59), row(1)));
            server.passIntervals(1);
        }

        assertThat(server.ops.scrape().value(REQUESTS, "model", name(59), "outcome", "ok"))
                .isEqualTo(30);
        assertThat(server.ops.scrape().sum(REQUESTS, "outcome", "ok")).isEqualTo(150);
        assertThat(server.report(name(59)).at("/requests/ok").asInt()).isEqualTo(120);
        assertThat(server.report(name(58)).at("/requests/invalid").asInt()).isOne();
    }

    @Test
    void noScrapeExceedsTheBudgetWhileModelsComeAndGoAndTheirSeriesLeave() throws IOException {
        startCrowded(0);
        int atStart = server.ops.scrape().select(REQUESTS).size();

        for (int i = 0; i < 60; i++) {
            Path file = Models.times(1).write(repository.resolve(name(i) + ".onnx"));
            server.load(name(i));
            server.rest.infer(name(i), row(1));
            server.rest.infer(name(i), "{");
            assertThat(server.ops.scrape().samples()).hasSizeLessThanOrEqualTo(server.budget);
            assertThat(Scrape.parse(server.ops.get("/metrics", OPEN_METRICS).text())
                            .samples())
                    .hasSizeLessThanOrEqualTo(server.budget);
            Files.delete(file);
            server.load(name(i));
            server.passIntervals(i % 3 / 2);
        }
        server.passIntervals(13);

        assertThat(server.ops.scrape().select(REQUESTS)).hasSize(atStart);
        assertThat(server.requests("ok")).isEqualTo(60);
    }

    @Test
    void aBudgetTooSmallForThePinsIsRefusedWithTheFigureThatWorks() {
        IntStream.range(0, 20).forEach(i -> server.with("z" + i, Models.times(1), "metrics: {pinned: true}"));
        IntStream.range(0, 30).forEach(i -> server.with(name(i), Models.times(1)));
        server.budget = 10;

        String message = catchThrowable(server::start).getMessage();
        assertThat(message).matches("--metrics-budget is 10, and the fixed families and the pinned models need \\d+");

        server.budget = Integer.parseInt(message.replaceAll(".* ", ""));
        assertThat(server.start().ops.scrape().select("glasshive_model_loads_total"))
                .map(sample -> sample.labels().get("model"))
                .hasSize(21)
                .allMatch(model -> model.startsWith("z") || model.equals(OTHER));

        server.with("late", Models.times(2), "metrics: {pinned: true}").load("late");
        assertThat(server.rest.infer("late", row(1)).data()).isEqualTo("[2.0]");
        assertThat(server.ops.scrape().tally(REQUESTS, "model")).isEqualTo(Map.of(OTHER, 1.0));
        Await.value(
                () -> server.log.stream()
                        .anyMatch(line -> line.contains("'late' version 1 is served, but its pin does not fit")),
                true);
    }

    @Test
    void exemplarsCarryTheTraceIdOrElseTheRequestId() {
        String trace = "4bf92f3577b34da6a3ce929d0e0e4736";
        String parent = "00-" + trace + "-00f067aa0ba902b7-01";
        Metadata headers = new Metadata();
        headers.put(Metadata.Key.of("traceparent", Metadata.ASCII_STRING_MARSHALLER), parent);
        Stream.of("a", "b", "c", "d", "e").forEach(model -> server.with(model, Models.times(1)));
        Function<String, String> withId = id -> row(1).replaceFirst("\\{", json("{'id':'" + id + "',"));

        server.start().rest.post("/v2/models/a/infer", withId.apply("r1"), "traceparent", parent);
        server.rest.post("/v2/models/b/infer", withId.apply("r2"), "traceparent", "nonsense");
        server.grpc()
                .withInterceptors(MetadataUtils.newAttachHeadersInterceptor(headers))
                .modelInfer(GrpcRequests.row("c", 1));
        server.grpc()
                .modelInfer(GrpcRequests.row("d", 1).toBuilder().setId("r4").build());
        server.rest.infer("e", withId.apply("x".repeat(200)));
        server.timers.advance(Duration.ofMillis(100));
        server.rest.infer("b", withId.apply("r5"));
        server.rest.infer("b", withId.apply("too soon"));

        assertThat(Scrape.parse(server.ops.get("/metrics", OPEN_METRICS).text())
                        .select("glasshive_model_request_duration_seconds_bucket"))
                .filteredOn(sample -> !sample.exemplar().isEmpty())
                .map(sample -> sample.labels().get("model") + sample.exemplar().get(0))
                .containsExactly(
                        "a{trace_id=" + trace + "}",
                        "b{request_id=r5}",
                        "c{trace_id=" + trace + "}",
                        "d{request_id=r4}");
    }

    @Test
    void aScrapeCanBeProtobufAndGzipped() throws IOException {
        server.with("m", Models.times(1)).start();

        Reply reply =
                server.ops.get("/metrics", "Accept", "application/vnd.google.protobuf", "Accept-Encoding", "gzip");

        assertThat(reply.header("content-type")).startsWith("application/vnd.google.protobuf");
        assertThat(reply.header("content-encoding")).isEqualTo("gzip");
        assertThat(new GZIPInputStream(new ByteArrayInputStream(reply.body())))
                .asString(UTF_8)
                .contains(REQUESTS, "jvm_memory_used_bytes")
                .doesNotContain("# TYPE");
    }

    @Test
    void theReferenceListsWhatIsExported() throws IOException {
        server.workers = new WorkerSettings(
                1, Duration.ofMinutes(1), QuickWorkers.OPTIONS, List.of(), Optional.of(TestServer.NATIVE));
        server.with("m", Models.times(1))
                .start(new OnnxModelRuntime(), new ManualTimers())
                .rest
                .infer("m", "{");
        server.grpc().modelInfer(GrpcRequests.row("m", 1));
        new TestFramework(server.ops, "'name':'team'").close();
        server.withFile("broken/model.onnx", "not a model").load("broken");
        server.retrying = true;
        server.setVModel("v", "'target':'m'");
        server.setVModel("v", "'target':'broken','rollout':{}");
        Scrape scrape = Await.until(server.ops::scrape, found -> found.text().contains("last_rollback"));
        List<String> exported = new ArrayList<>();
        Pattern.compile("# TYPE glasshive_(\\w+) (\\w+)")
                .matcher(scrape.text())
                .results()
                .forEach(family -> {
                    String sampleName =
                            "glasshive_" + family.group(1) + (family.group(2).equals("histogram") ? "_count" : "");
                    List<String> labels = scrape.select(sampleName).stream()
                            .flatMap(sample -> sample.labels().keySet().stream())
                            .distinct()
                            .map(label -> MetricsSettings.LABELS.contains(label) && !sampleName.contains("framework")
                                    ? "E"
                                    : "`" + label + "`")
                            .distinct()
                            .toList();
                    exported.add("`" + family.group(1) + "` " + family.group(2) + " " + String.join(", ", labels));
                });

        assertThat(Files.readAllLines(Path.of("../docs/metrics.md")))
                .filteredOn(line -> line.matches("\\| `\\w+` \\| (counter|gauge|histogram) \\|.*"))
                .map(line -> Stream.of(line.split("\\|"))
                        .skip(1)
                        .limit(3)
                        .map(String::strip)
                        .collect(Collectors.joining(" ")))
                .containsExactlyInAnyOrderElementsOf(exported);
    }

    private void startCrowded(int models) {
        server.budget = 1800;
        IntStream.range(0, models).forEach(i -> server.with(name(i), Models.times(1)));
        server.start();
    }

    private static String name(int index) {
        return "m%02d".formatted(index);
    }

    /** The series that have answered requests, without their outcome. */
    private List<String> answered() {
        return server.ops.scrape().select(REQUESTS, "outcome", "ok").stream()
                .filter(sample -> sample.value() > 0)
                .map(sample ->
                        sample.labels().toString().replaceAll("(, )?outcome=ok", "") + " " + (long) sample.value())
                .toList();
    }
}
