package dev.glasshive.server;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.core.tenant.CallType;
import dev.glasshive.core.tenant.event.EventType;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import dev.glasshive.testing.Scrape;
import dev.glasshive.testing.TestFramework;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class FrameworkStreamTest extends FrameworksTestBase {
    @Test
    void everySeriesStartsAtZeroAndTheSnapshotHasTheSameFigures() {
        server.start();
        TestFramework team = subscribe("'name':'a/b é%'");
        assertThat(team.events
                        .get(0)
                        .at("/subscribed/heartbeat_interval_seconds")
                        .toString())
                .isEqualTo("15");

        for (int beats = 1; beats <= 2; beats++) {
            Await.value(() -> server.timers.hasAlarmIn(TestServer.HEARTBEAT_INTERVAL), true);
            server.timers.advance(TestServer.HEARTBEAT_INTERVAL);
            Await.value(team.events::size, 1 + beats);
        }

        Scrape scrape = server.ops.scrape();
        assertThat(scrape.select("glasshive_framework_calls_total", "framework", "a/b é%"))
                .hasSize(CallType.values().length);
        assertThat(scrape.select("glasshive_framework_events_total", "framework_id", team.id))
                .hasSize(EventType.values().length);
        assertThat(tally("events", team)).isEqualTo(Map.of("subscribed", 1.0, "heartbeat", 2.0));
        JsonNode flat = server.ops.get("/metrics/snapshot").json();
        String prefix = "master/frameworks/a%2Fb%20%C3%A9%25/" + team.id + "/";
        assertThat(Stream.of("subscribed", "calls", "calls/subscribe", "calls/teardown", "events", "events/heartbeat")
                        .map(key -> flat.get(prefix + key).asInt()))
                .containsExactly(1, 1, 1, 0, 3, 2);
        assertThat(flat).allMatch(JsonNode::isNumber);
    }

    @Test
    void aNewSubscriptionEndsTheOldOneAndNeedsTheSecret() {
        server.start();
        TestFramework old = subscribe("'name':'team'");
        assertRefused(
                server.ops.post(TestFramework.PATH, TestFramework.subscription("'id':'" + old.id + "'")),
                403,
                "secret");
        assertRefused(
                server.ops.post(TestFramework.PATH, TestFramework.subscription(old.identity() + ",'name':'other'")),
                409,
                "renamed");
        assertRefused(
                server.ops.post(TestFramework.PATH, Rest.json("{'type':'TEARDOWN','framework_id':'" + old.id + "'}")),
                400,
                "Stream-Id is missing");

        TestFramework fresh = subscribe(old.identity() + ",'name':'team'");

        assertThat(old.ended.join()).isTrue();
        assertThat(old.summaries()).containsExactly("SUBSCRIBED", "ERROR");
        assertRefused(old.call("TEARDOWN", ""), 400, "present stream");
        fresh.must("RECONCILE", "");
        assertThat(tally("calls", fresh)).isEqualTo(Map.of("subscribe", 2.0, "reconcile", 1.0));
        assertThat(tally("events", fresh)).isEqualTo(Map.of("subscribed", 2.0, "error", 1.0));
        assertThat(state.resolve("state.db"))
                .content(StandardCharsets.ISO_8859_1)
                .contains(old.id)
                .doesNotContain(old.secret);
    }

    @Test
    void aDroppedConnectionLosesNothingAndCountsNothing() {
        server.start();
        TestFramework first = subscribe("'name':'team'");
        first.register("m", "_team/two.onnx");
        first.await("MODEL_UPDATE m cold");
        disconnect(first);
        assertRefused(first.call("RECONCILE", ""), 403, "not subscribed");

        server.timers.advance(Duration.ofDays(30));
        assertThat(answer("m")).isEqualTo("[2.0]");
        assertThat(server.ops.scrape().value("glasshive_framework_event_backlog", "framework_id", first.id))
                .isEqualTo(2);
        assertThat(tally("events", first)).isEqualTo(Map.of("subscribed", 1.0, "model_update", 1.0));

        TestFramework second = subscribe(first.identity() + ",'after':'" + first.lastCursor() + "'");
        Await.value(second::summaries, List.of("SUBSCRIBED", "MODEL_UPDATE m loading", "MODEL_UPDATE m loaded"));
    }

    @Test
    void aFailoverTimeoutRunsOnlyWhileItIsAwayAndAnewAfterARestart() {
        String timeout = ",'failover_timeout_seconds':100";
        server.start().retrying = true;
        TestFramework team = subscribe("'name':'team'" + timeout);
        team.register("m", "_team/two.onnx");
        disconnect(team);
        Await.value(() -> server.timers.hasAlarmIn(Duration.ofSeconds(100)), true);

        server.timers.advance(Duration.ofSeconds(99));
        subscribe(team.identity() + timeout);
        server.timers.advance(Duration.ofSeconds(200));
        restart().start();
        assertThat(answer("m")).isEqualTo("[2.0]");

        Await.value(() -> server.timers.hasAlarmIn(Duration.ofSeconds(100)), true);
        server.timers.advance(Duration.ofSeconds(100));
        Await.value(() -> server.running.modelCount(), 0);
        assertThat(server.ops.get(TestFramework.PATH).json().path("frameworks")).isEmpty();
    }

    @Test
    void theOperatorListsAndRemovesFrameworks() {
        server.start();
        TestFramework team = subscribe("'name':'team'");
        team.register("m", "_team/two.onnx");
        assertThat(server.ops.get(TestFramework.PATH).json().at("/frameworks/0").toString())
                .contains(team.id, "\"models\":1")
                .doesNotContain(team.secret);

        assertThat(server.ops
                        .send("DELETE", TestFramework.PATH + "/" + team.id, "")
                        .status())
                .isEqualTo(200);

        assertThat(team.await("ERROR").path("message").asText()).contains("the operator");
        assertThat(server.running.modelCount()).isZero();
    }

    @Test
    void frameworksPastTheBudgetAreFoldedAndStayExactInTheSnapshot() {
        server.budget = 1500;
        server.start();

        List<TestFramework> all = IntStream.range(0, 40)
                .mapToObj(i -> subscribe("'name':'f" + i + "'"))
                .toList();

        Scrape scrape = server.ops.scrape();
        assertThat(scrape.samples()).hasSizeLessThanOrEqualTo(1500);
        assertThat(scrape.sum("glasshive_framework_subscribed")).isEqualTo(40);
        assertThat(scrape.value("glasshive_framework_subscribed", "framework", "__other__"))
                .isPositive();
        assertThat(server.ops
                        .get("/metrics/snapshot")
                        .json()
                        .path("master/frameworks/f39/" + all.get(39).id + "/calls")
                        .asInt())
                .isOne();
    }

    @Test
    void theServersOwnStreamHasEverybodysEvents() {
        server.with("scanned", Models.times(1)).start();
        subscribe("'name':'team'").register("m", "_team/two.onnx");
        answer("scanned");
        server.setVModel("v", "'target':'m'");

        assertThat(lines(""))
                .containsExactly(
                        "MODEL_UPDATE m cold",
                        "MODEL_UPDATE scanned loading",
                        "MODEL_UPDATE scanned loaded",
                        "VMODEL_UPDATE v DEFINED");
        assertThat(lines("?model=m")).containsExactly("MODEL_UPDATE m cold", "VMODEL_UPDATE v DEFINED");
        assertThat(lines("?model=absent")).isEmpty();
        assertRefused(server.ops.get("/api/v1/events?modle=m"), 400, "'modle'");
    }

    private List<String> lines(String query) {
        return server.ops
                .get("/api/v1/events" + query)
                .text()
                .lines()
                .map(Rest::parse)
                .map(TestFramework::summary)
                .toList();
    }
}
