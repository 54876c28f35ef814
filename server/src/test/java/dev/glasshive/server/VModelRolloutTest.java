package dev.glasshive.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class VModelRolloutTest extends RolloutsTestBase {
    private static final String ROLLOUT = "'rollout':{'shadow':15,'steps':[50],'step_requests':5}";

    @BeforeEach
    void writeModels() {
        server.with("a", Models.times(2)).with("b", Models.times(2)).with("bad", ReleaseIncidentsTest.FAILING);
    }

    @Test
    void aGoodTargetTakesOverAndABadOneIsGivenUp() {
        server.start().setVModel("v", "'target':'a'");
        aim("'target':'bad'," + ROLLOUT);
        assertThat(drive("v", 20)).containsOnly("a/1");
        assertRollout("v", "rolled_back", "'bad' failed 12 of 12 requests, against 0 of 12 for 'a'");
        assertThat(server.vmodel("v").path("target").asText()).isEqualTo("a");

        aim("'target':'b'," + ROLLOUT);
        drive("v", 10);
        aim("'target':'b'," + ROLLOUT);
        assertRollout("v", "shadow", "10 of 15");
        restart().start();
        Await.until(
                () -> drive("v", 1).isEmpty() ? "" : rollout("v").path("state").asText(), "promoted"::equals);

        assertThat(drive("v", 2)).containsOnly("b/1");
        assertThat(server.vmodel("v").path("previous").asText()).isEqualTo("a");
        server.ops.send("DELETE", "/api/v1/vmodels/v", "");
        assertThat(server.ops.get("/api/v1/rollouts").json().path("rollouts")).isEmpty();
    }

    @Test
    void aTargetThatIsOnlyShadowedStaysSoUntilTheOperatorActs() {
        server.start().setVModel("v", "'target':'a'");
        aim("'target':'bad','shadow_percent':50");

        assertThat(drive("v", 40)).containsOnly("a/1");
        assertRollout("v", "shadow", "only shadowed");
        assertThat(rollout("v").at("/comparison/shadow/to/errors").asInt()).isBetween(19, 21);

        server.ops.post("/api/v1/vmodels/v/rollback", "");
        settle();
        assertRollout("v", "rolled_back", "by hand");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '"',
            value = {
                "'rollout':{'steps':[50,5]}|rollout.steps",
                "'rollout':{'max_disagreement':0.05}|with its sign",
                "'rollout':{'shadow':0,'steps':[]}|there are no steps",
                "'rollout':{'step':5}|unknown field",
                "'rollout':{},'canary_percent':5|cannot go with",
                "'shadow_percent':101|from 0 to 100"
            })
    void aBadPlanNamesItsCause(String fields, String cause) {
        server.start().setVModel("v", "'target':'a'");

        assertRefused(server.setVModel("v", "'target':'b'," + fields), 400, cause);
    }

    @Test
    void aCanaryOrARollbackThatWouldChangeNothingIsRefusedWithTheWayOut() {
        release("m", 1, Models.times(2));
        server.start().setVModel("g", "'target':'m'");
        publish(2, ReleaseIncidentsTest.FAILING);
        String wayOut = "glasshive vmodel set g m --target-version 1";

        assertRefused(
                server.setVModel("g", "'target':'m','version':2,'canary_percent':10"),
                409,
                "version 2 already",
                wayOut);
        assertRefused(server.ops.post("/api/v1/vmodels/g/rollback", ""), 409, wayOut);
        server.setVModel("g", "'target':'m','version':2");
        assertRefused(server.ops.post("/api/v1/vmodels/g/rollback", ""), 409, "would change nothing", wayOut);
    }

    @Test
    void bothSidesOfACanaryCountUnderTheirNamesFromItsFirstRequestThoughTheBudgetIsFull() {
        server.budget = 2600;
        IntStream.range(0, 40).forEach(i -> server.with("0crowd" + i, Models.times(1)));
        server.start().setVModel("v", "'target':'a'");
        IntStream.range(0, 40).forEach(i -> call("0crowd" + i, 1));
        call("v", 5);
        aim("'target':'bad','canary_percent':50");
        assertThat(server.ops.scrape().select("glasshive_model_requests_total", "vmodel", "v", "outcome", "ok"))
                .extracting(sample -> sample.labels().get("model"))
                .containsExactlyInAnyOrder("a", "bad");

        call("v", 120);

        assertThat(server.ops.scrape().tally("glasshive_model_requests_total", "model", "vmodel", "v"))
                .isEqualTo(Map.of("a", 60.0, "bad", 60.0));
        assertThat(server.ops.scrape().samples()).hasSizeLessThanOrEqualTo(server.budget);
    }

    private void aim(String fields) {
        assertThat(server.setVModel("v", fields).status()).isEqualTo(200);
        Await.value(() -> server.vmodel("v").path("splitting").asBoolean(), true);
        Await.until(() -> server.report("a").path("state").asText(), "loaded"::equals);
        settle();
    }
}
