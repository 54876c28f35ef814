package dev.glasshive.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.testing.Models;
import dev.glasshive.testing.TestFramework;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class QuotaTest extends FrameworksTestBase {
    @BeforeEach
    void setQuotas() {
        server.withFile("glasshive.yaml", "frameworks:\n  team: {memory: 250g}\n  '*': {models: 1}")
                .with("_team/m", Models.times(2), "memory: 100g")
                .with("_team/pin", Models.times(2), "memory: 200g", "pinned: true")
                .with("_team/huge", Models.times(2), "memory: 300g")
                .with("scanned", Models.times(2), "memory: 100g");
        server.memory = 350L << 30;
        server.start();
    }

    @Test
    void frameworksOfOneNameShareTheirQuotaOfModels() {
        TestFramework first = subscribe("'name':'small'");
        TestFramework twin = subscribe("'name':'small'");
        first.register("a", "_team/two.onnx");

        assertRefused(twin.call("REGISTER_MODEL", "'name':'b','path':'_team/two.onnx'"), 403, "quota of 1 models");

        first.must("UNREGISTER_MODEL", "'name':'a'");
        twin.register("b", "_team/two.onnx");
    }

    @Test
    void itsOwnLeastRecentlyUsedModelMakesRoomThoughAnothersIsOlder() {
        TestFramework team = subscribe("'name':'team'");
        Stream.of("a", "b", "c").forEach(name -> team.register(name, "_team/m"));

        for (String model : List.of("scanned", "a", "b", "a", "c")) {
            server.timers.advance(Duration.ofMillis(1));
            assertThat(answer(model)).isEqualTo("[2.0]");
        }

        assertThat(Stream.of("scanned", "a", "b", "c").map(server::state))
                .containsExactly("loaded", "loaded", "cold", "loaded");
        assertThat(team.await("EVICTED b").path("for_model").asText()).isEqualTo("c");
    }

    @Test
    void ifNoneCanMakeRoomTheLoadIsHeldUntilThereIsAndTheFrameworkIsTold() {
        TestFramework team = subscribe("'name':'team'");
        team.register("pin", "_team/pin");
        team.register("m", "_team/m");
        team.await("MODEL_UPDATE pin loaded");

        team.must("ENSURE_LOADED", "'name':'m'");

        assertThat(team.await("FAILURE m").path("reason").asText())
                .contains("is held", "quota of its framework is 250g", "hold 200g", "framework_quota");
        assertThat(server.ops.scrape().tally("glasshive_scheduler_pending_models", "queue"))
                .isEqualTo(Map.of("gated", 1.0));
        assertThat(answer("scanned")).isEqualTo("[2.0]");
        team.must("UNREGISTER_MODEL", "'name':'pin'");
        team.await("MODEL_UPDATE m loaded");
        assertThat(team.summaries()).containsOnlyOnce("FAILURE m");
    }

    @Test
    void heldPinsBlockNoCallAndATeardownLoadsNoneOfThem() {
        server.retrying = true;
        TestFramework team = subscribe("'name':'team'");
        team.register("pin", "_team/pin");
        team.await("MODEL_UPDATE pin loaded");
        for (String name : List.of("a", "z", "updated")) {
            team.register(name, "_team/pin");
            team.await("FAILURE " + name);
        }

        team.must("UNREGISTER_MODEL", "'name':'a'");
        assertRefused(server.load("updated"), 503, "quota");
        assertRefused(server.load("pin"), 503, "quota");
        team.events.clear();
        team.must("ENSURE_LOADED", "'name':'z'");
        assertThat(team.await("MODEL_UPDATE z loading").path("held").asText()).contains("quota");
        team.must("TEARDOWN", "");

        assertThat(server.running.modelCount()).isOne();
        assertThat(server.runtime.loads()).hasSize(1);
    }

    @Test
    void aModelThatIsLargerThanTheQuotaIsRefused() {
        TestFramework team = subscribe("'name':'team'");
        team.register("huge", "_team/huge");

        assertThat(answer("huge")).startsWith("503").contains("needs 300g", "is 250g");
        team.await("FAILURE huge");

        server.timers.advance(Duration.ofSeconds(2));
        team.events.clear();
        team.must("ENSURE_LOADED", "'name':'huge'");
        team.await("MODEL_UPDATE huge unplaceable");
    }
}
