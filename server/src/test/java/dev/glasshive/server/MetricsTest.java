package dev.glasshive.server;

import static dev.glasshive.inference.DataType.INT64;
import static dev.glasshive.server.TestServer.row;
import static dev.glasshive.testing.Rest.input;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest.Reply;
import dev.glasshive.testing.Scrape;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class MetricsTest extends ServerTestBase {
    @Test
    void theThreadPoolsHaveAScrapeOfTheirOwn() {
        server.with("m", Models.times(2)).start().load("m");

        Scrape pools = Scrape.parse(server.ops.get("/metrics/pools").text());

        assertThat(pools.value("glasshive_pool_queue_delay_seconds_count", "pool", "inspect"))
                .isPositive();
        assertThat(server.ops.scrape().text()).doesNotContain("glasshive_pool_");
    }

    @Test
    void requestsAreCountedByModelOutcomeRouteAndCode() {
        server.with("m", Models.lookup()).withFile("broken.onnx", "").start();
        Scrape before = server.ops.scrape();
        assertThat(before.select("glasshive_requests_total")).hasSize(11).allMatch(sample -> sample.value() == 0);
        assertThat(before.value("glasshive_models_registered")).isEqualTo(2);

        String good = input(INT64, "[2]", "[0,1]");
        Reply answer = server.rest.infer("m", good);
        server.rest.infer("m", input(INT64, "[1]", "[9]"));
        server.rest.infer("m", "{");
        server.rest.infer("broken", good);
        server.rest.infer("absent", good);
        server.rest.get("/v2/health/live");

        Scrape after = server.ops.scrape();
        assertThat(after.tally("glasshive_requests_total", "outcome"))
                .isEqualTo(
                        Map.of("ok", 1.0, "runtime_error", 1.0, "invalid", 1.0, "load_failed", 1.0, "not_found", 1.0));
        assertThat(after.tally("glasshive_model_requests_total", "model")).isEqualTo(Map.of("m", 3.0, "broken", 1.0));
        assertThat(after.tally("glasshive_http_requests_total", "code"))
                .isEqualTo(Map.of("200", 2.0, "500", 1.0, "400", 1.0, "503", 1.0, "404", 1.0));
        assertThat(after.tally("glasshive_http_requests_total", "route"))
                .isEqualTo(Map.of("infer", 5.0, "server_live", 1.0));
        assertThat(after.value("glasshive_request_duration_seconds_count")).isEqualTo(5);
        assertThat(after.value("glasshive_response_size_bytes_sum")).isEqualTo(answer.body().length);
        assertThat(after.value("glasshive_model_batch_rows_sum", "model", "m")).isEqualTo(2);
        assertThat(after.tally("glasshive_model_loads_total", "model")).isEqualTo(Map.of("m", 1.0));
        assertThat(after.tally("glasshive_model_load_failures_total", "model")).isEqualTo(Map.of("broken", 1.0));
        assertThat(after.value("glasshive_models_loaded")).isOne();
        assertThat(after.value("glasshive_model_last_failure_timestamp_seconds", "model", "m"))
                .isEqualTo(1.7e9);
    }

    @Test
    void theStagesAddUpToTheDuration() {
        Gate load = server.runtime.holdLoads("m");
        Gate run = server.runtime.holdRuns("m");
        Gate stall = server.withBlocker().with("m", Models.times(2)).start().stall();
        CompletableFuture<Reply> reply = server.enqueue("m", row(1)).get(0);

        server.timers.advance(Duration.ofSeconds(1));
        load.open();
        Await.value(() -> server.ops.scrape().sum("glasshive_model_batch_queue_length_count", "model", "m"), 1.0);
        server.timers.advance(Duration.ofSeconds(2));
        stall.open();
        run.awaitArrivals(1);
        server.timers.advance(Duration.ofSeconds(4));
        run.open();
        reply.join();

        Scrape scrape = server.ops.scrape();
        assertThat(scrape.tally("glasshive_model_stage_seconds_total", "stage", "model", "m"))
                .isEqualTo(Map.of("load_wait", 1.0, "batch_queue", 2.0, "compute", 4.0));
        assertThat(scrape.value("glasshive_model_request_duration_seconds_sum", "model", "m"))
                .isEqualTo(7);
        assertThat(scrape.value("glasshive_stage_duration_seconds_sum", "stage", "batch_queue"))
                .isEqualTo(2);
        assertThat(scrape.value("glasshive_queue_delay_seconds_sum")).isEqualTo(2);
        assertThat(server.report("m").path("slowest_stage").asText()).isEqualTo("compute");
    }

    @Test
    void queueGaugesAreTrueDuringAStall() {
        server.withBlocker().with("m", Models.times(2), "batching: on").start().load("m");
        Gate stall = server.stall();
        List<CompletableFuture<Reply>> queued = server.enqueue("m", row(1));
        server.timers.advance(Duration.ofSeconds(3));
        queued.addAll(server.enqueue("m", row(2), row(3)));
        server.timers.advance(Duration.ofSeconds(2));

        Scrape stalled = server.ops.scrape();
        assertThat(stalled.value("glasshive_model_batch_queue_depth", "model", "m"))
                .isEqualTo(3);
        assertThat(stalled.value("glasshive_model_batch_queue_oldest_seconds", "model", "m"))
                .isEqualTo(5);
        assertThat(stalled.value("glasshive_model_batch_queue_length_sum", "model", "m"))
                .isEqualTo(0 + 1 + 2);
        assertThat(stalled.value("glasshive_requests_outstanding")).isEqualTo(4);

        stall.open();
        queued.forEach(CompletableFuture::join);
        Scrape after = server.ops.scrape();
        assertThat(after.value("glasshive_model_batch_queue_oldest_seconds", "model", "m"))
                .isZero();
        assertThat(after.value("glasshive_queue_delay_seconds_sum")).isEqualTo(5 + 2 + 2);
        assertThat(after.value("glasshive_model_batch_rows_count", "model", "m"))
                .isOne();
    }

    @Test
    void namesThatCallersMakeUpMakeNoSeries() {
        server.with("m", Models.times(2)).start();
        IntConsumer invent = i -> {
            server.rest.infer("absent" + i, row(1));
            server.rest.infer("m/versions/" + (i + 2), row(1));
            server.rest.get("/path" + i);
            server.load("absent" + i);
            assertThatThrownBy(() -> server.grpc().modelInfer(GrpcRequests.row("absent" + i, 1)))
                    .hasMessageContaining("NOT_FOUND");
        };
        invent.accept(0);
        long before = ownSeries();

        IntStream.range(1, 20).forEach(invent);

        assertThat(ownSeries()).isEqualTo(before);
        assertThat(server.ops.scrape().text()).doesNotContain("absent");
        assertThat(server.requests("not_found")).isEqualTo(60);
    }

    @Test
    void aRequestIsCountedByTheTimeItsCallerHasTheReply() {
        server.with("m", Models.times(2)).start();

        for (int i = 1; i <= 100; i++) {
            if (i % 2 == 0) {
                server.rest.infer("m", row(i));
            } else {
                server.grpc().modelInfer(GrpcRequests.row("m", i));
            }
            assertThat(server.requests("ok")).isEqualTo(i);
        }
    }

    @Test
    void underMixedLoadEachCounterEqualsTheClientsTallyAndEveryAnswerIsRight() throws Exception {
        server.threads = 2;
        server.with("m", Models.lookup(), "max_queue: 6")
                .withFile("broken.onnx", "")
                .start();
        Map<String, Double> tally = new ConcurrentHashMap<>();
        List<Callable<Void>> clients = new ArrayList<>();
        for (int seed = 0; seed < 16; seed++) {
            Random random = new Random(seed);
            clients.add(() -> {
                IntStream.range(0, 150).forEach(i -> tally.merge(sendAnything(random), 1.0, Double::sum));
                return null;
            });
        }

        ExecutorService threads = Executors.newCachedThreadPool();
        for (Future<Void> client : threads.invokeAll(clients)) {
            client.get();
        }
        threads.shutdown();

        assertThat(server.ops.scrape().tally("glasshive_requests_total", "outcome"))
                .isEqualTo(tally);
        assertThat(tally).containsKeys("ok", "invalid", "not_found", "load_failed", "runtime_error");
    }

    @Test
    void bothTextFormatsCarryTheJvmAndTheProcess() {
        server.start();

        Reply open = server.ops.get("/metrics", "Accept", "application/openmetrics-text; version=1.0.0");

        assertThat(open.header("content-type")).startsWith("application/openmetrics-text");
        assertThat(open.text()).endsWith("# EOF\n").containsOnlyOnce("# EOF").doesNotContain("_created");
        for (Scrape scrape : List.of(Scrape.parse(open.text()), server.ops.scrape())) {
            assertThat(scrape.value("jvm_memory_used_bytes", "area", "heap")).isPositive();
            assertThat(scrape.value("process_cpu_seconds_total")).isPositive();
        }
    }

    private String sendAnything(Random random) {
        int index = random.nextInt(40) == 0 ? 9 : random.nextInt(3);
        int kind = random.nextInt(20);
        String model = kind == 0 ? "absent" : kind == 1 ? "broken" : "m";
        Reply reply = server.rest.infer(model, kind == 2 ? "{" : input(INT64, "[1]", "[" + index + "]"));
        if (reply.status() == 200) {
            assertThat(reply.data()).isEqualTo("[" + 10 * (index + 1) + "]");
        } else if (reply.status() == 500) {
            assertThat(index).isEqualTo(9);
        }
        return Map.of(200, "ok", 400, "invalid", 404, "not_found", 500, "runtime_error")
                .getOrDefault(reply.status(), model.equals("broken") ? "load_failed" : "rejected");
    }

    private long ownSeries() {
        return server.ops.scrape().samples().stream()
                .filter(sample -> sample.name().startsWith("glasshive_"))
                .count();
    }
}
