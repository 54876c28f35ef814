package dev.glasshive.server;

import static dev.glasshive.server.TestServer.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RankingTest extends ServerTestBase {
    @BeforeEach
    void giveEachModelItsOwnKindOfTrouble() {
        server.labels = "none";
        Stream.of("busy", "failing", "reloaded", "slow", "queued", "Never")
                .forEach(name -> server.with(name, Models.times(2)));
        server.with("large", Models.times(2), "memory: 1g").start();
        Stream.of("large", "queued", "reloaded", "reloaded", "slow").forEach(server::load);
        IntStream.range(0, 5).forEach(i -> server.rest.infer("busy", row(i)));
        IntStream.range(0, 2).forEach(i -> server.rest.infer("failing", "{"));
        Gate run = server.runtime.holdRuns("slow");
        server.rest.inferLater("slow", row(1));
        run.awaitArrivals(1);
        server.timers.advance(Duration.ofSeconds(1));
        CompletableFuture<Rest.Reply> queued = server.rest.inferLater("queued", row(1));
        Await.value(() -> server.ops.scrape().sum("glasshive_model_batch_queue_depth"), 1.0);
        server.timers.advance(Duration.ofSeconds(1));
        run.open();
        queued.join();
        Await.value(() -> server.requests("ok"), 7.0);
    }

    @ParameterizedTest
    @CsvSource({
        "p99, slow",
        "requests, busy",
        "errors, failing",
        "queue, queued",
        "cold, reloaded",
        "compute, slow",
        "memory, large",
        "name, Never"
    })
    void theWorstComesFirstThoughNoModelHasASeries(String by, String worst) {
        assertThat(names("by=" + by + "&limit=1")).containsExactly(worst);
    }

    @Test
    void itSearchesFiltersPagesAndForgets() {
        assertThat(names("by=name&offset=2&limit=2")).containsExactly("failing", "large");
        assertThat(names("search=nEV")).containsExactly("Never");
        assertThat(names("state=cold")).containsExactly("Never");
        assertThat(server.ops
                        .get("/api/v1/models?search=never")
                        .json()
                        .at("/models/0/p99_seconds")
                        .isNull())
                .isTrue();

        server.timers.advance(Duration.ofMinutes(6));
        assertThat(Stream.of("5m", "1h")
                        .map(since -> server.ops
                                .get("/api/v1/models?by=requests&since=" + since)
                                .json()
                                .at("/models/0/requests")
                                .asInt()))
                .containsExactly(0, 5);
        assertThat(server.ops
                        .get("/api/v1/trend?since=1h")
                        .json()
                        .at("/points/0")
                        .toString())
                .contains("\"requests\":9,\"errors\":2");
    }

    @Test
    void aRowKeepsItsFieldsInOrderWithNullQuantilesAndNoEmptyTexts() {
        assertThat(server.ops
                        .get("/api/v1/models?search=never")
                        .json()
                        .at("/models/0")
                        .toString())
                .isEqualTo(
                        Rest.json(
                                "{'name':'Never','state':'cold','requests':0,'errors':0,'p50_seconds':null,'p99_seconds':null,"
                                        + "'queue_seconds':0.0,'queue_depth':0,'cold_loads':0,'compute_seconds':0.0,'memory_bytes':0,'affected_requests':0,'slow_requests':0,'non_finite_requests':0}"));
    }

    @Test
    void aBadQueryNamesItsParameter() {
        for (String query : List.of("by=p50", "since=8d", "since=5", "limit=0", "sort=p99", "state=hot")) {
            assertRefused(server.ops.get("/api/v1/models?" + query), 400, query.split("=")[0]);
        }
    }

    private List<String> names(String query) {
        return server.ops.get("/api/v1/models?" + query).json().path("models").findValuesAsText("name");
    }
}
