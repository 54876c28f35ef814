package dev.glasshive.server;

import static dev.glasshive.server.TestServer.row;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.api.grpc.wire.InferTensorContents;
import dev.glasshive.common.RunFolder;
import dev.glasshive.inference.DataType;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import dev.glasshive.testing.Scrape;
import dev.glasshive.testing.TestFramework;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ModelRolloutTest extends RolloutsTestBase {
    @Test
    void aGoodVersionIsShadowedGetsItsSharesAndIsPromoted() {
        serve(PLAN);
        publish(2, Models.times(2));
        assertRollout("m", "shadow", "0 of 20 shadowed requests");

        assertThat(drive("m", 20)).containsOnly("m/1");
        assertThat(rollout("m").path("percent").asInt()).isEqualTo(25);
        assertThat(drive("m/versions/1", 30)).containsOnly("m/1");
        assertThat(driveStep()).hasSizeBetween(35, 43).filteredOn("m/2"::equals).hasSize(10);
        assertThat(rollout("m").path("percent").asInt()).isEqualTo(50);
        assertThat(driveStep()).hasSizeBetween(18, 22).filteredOn("m/2"::equals).hasSize(10);

        assertRollout("m", "promoted", "Version 2 did no worse than version 1 in 40 requests.");
        assertThat(drive("m", 3)).containsOnly("m/2");
        assertThat(server.report("m").path("default_version").asText()).isEqualTo("2");
        Scrape scrape = server.ops.scrape();
        assertThat(scrape.tally("glasshive_model_requests_total", "version"))
                .isEqualTo(Map.of(
                        "1",
                        50 + rollout("m").at("/comparison/canary/from/requests").asDouble(),
                        "2",
                        23.0));
        assertThat(scrape.tally("glasshive_shadow_requests_total", "result")).isEqualTo(Map.of("agreed", 20.0));
    }

    @Test
    void oneThatAlwaysFailsReachesNoCallerAndStaysOutUntilItsFilesChange() throws IOException {
        serve(PLAN);
        publish(2, ReleaseIncidentsTest.FAILING);

        assertThat(drive("m", 40)).containsOnly("m/1");
        assertRollout(
                "m",
                "rolled_back",
                "Version 2 failed 12 of 12 requests, against 0 of 12 for version 1. The last error:");
        assertThat(server.ops.scrape().tally("glasshive_model_last_rollback_timestamp_seconds", "model"))
                .containsOnlyKeys("m");
        assertThat(server.report("m").path("verdict").asText()).isEqualTo("healthy");

        release("m", 2, ReleaseIncidentsTest.FAILING);
        Files.delete(repository.resolve("m/model.yaml"));
        restart().start().load("m");
        assertThat(drive("m", 2)).containsOnly("m/1");
        assertRollout("m", "rolled_back", "12 of 12");

        server.withFile("m/model.yaml", "rollout: on");
        publish(2, Models.times(2));
        assertRollout("m", "shadow", "0 of 200");
    }

    @Test
    void otherAnswersAreReportedAndRollBackOnlyPastTheLimit() {
        serve(PLAN);
        publish(2, Models.times(3));
        drive("m", 20);

        assertRollout("m", "canary", "Waiting for traffic");
        JsonNode comparison = rollout("m").path("comparison");
        assertThat(comparison.path("disagreement").asDouble()).isOne();
        assertThat(comparison.path("mean_difference").asDouble()).isEqualTo(10.5);
        assertThat(comparison.path("max_difference").asDouble()).isEqualTo(20);
        assertThat(texts(comparison.path("differing_ids"))).containsExactly("r0", "r1", "r2", "r3", "r4");

        server.withFile("m/model.yaml", "rollout: {" + PLAN + ", max_disagreement: 5%}");
        publish(3, Models.times(3));
        assertThat(drive("m", 25)).containsOnly("m/1");
        assertRollout(
                "m",
                "rolled_back",
                "Version 3 disagrees with version 1 on 20 of 20 rows (100%), and max_disagreement is 5%.");
    }

    @Test
    void nanAnotherOutputAndAFileThatDoesNotLoadAreRolledBack() {
        serve(PLAN);
        publish(2, Models.times(Float.NaN));
        assertThat(drive("m", 15)).containsOnly("m/1");
        assertRollout("m", "rolled_back", "Version 2 answered with NaN");

        publish(3, Models.identity(DataType.INT64));
        assertRollout("m", "rolled_back", "Version 3 gives the output 'y' as INT64, and not as FP32.");

        server.withFile("m/4/model.onnx", "truncated").load("m");
        assertRollout("m", "rolled_back", "Version 4 cannot serve", "not an ONNX model");
        assertThat(drive("m", 1)).containsOnly("m/1");
    }

    @Test
    void aShadowThatHangsHoldsUpNoReplyAndItsQueueIsBounded() {
        server.threads = 2;
        serve("shadow: 500");
        release("m", 2, Models.times(2));
        server.load("m");
        settle();
        Gate shadow = server.runtime.holdRuns("m/2");

        call("m", 1);
        shadow.awaitArrivals(1);
        assertThat(IntStream.range(0, 99).mapToObj(i -> answer("m"))).containsOnly("[2.0]");

        assertThat(rollout("m").at("/comparison/shed").asInt()).isEqualTo(36);
        shadow.open();
        settle();
        assertRollout("m", "shadow", "64 of 500", "36 could not be copied");
    }

    @Test
    void aGrpcRequestIsShadowedToo() {
        serve(PLAN);
        publish(2, Models.times(2));

        server.grpc().modelInfer(GrpcRequests.row("m", 1));
        server.grpc()
                .modelInfer(GrpcRequests.typed(
                        "m",
                        DataType.FP32,
                        new long[] {2, 1},
                        InferTensorContents.newBuilder()
                                .addFp32Contents(1)
                                .addFp32Contents(2)
                                .build()));
        settle();

        assertThat(rollout("m").at("/comparison/compared_rows").asInt()).isEqualTo(3);
    }

    @Test
    void aRolloutAndTheDefaultOutlastARestartAndAVersionAddedMeanwhileGetsItsOwn() {
        serve(PLAN);
        drive("m", 1);
        restart();
        release("m", 2, Models.times(2));
        server.start();
        Await.until(() -> drive("m", 1).toString() + rollout("m").path("percent"), seen -> {
            assertThat(seen).startsWith("[m/1]");
            return seen.endsWith("25");
        });

        restart().start();

        assertThat(rollout("m").path("percent").asInt()).isEqualTo(25);
        assertThat(rollout("m").at("/comparison/compared_rows").asInt()).isEqualTo(20);
        assertThat(server.report("m").path("default_version").asText()).isEqualTo("1");
        Await.until(() -> drive("m", 1), versions -> versions.contains("m/2"));
    }

    @Test
    void anOperatorAbortsPromotesAndTakesAPromotionBack() throws IOException {
        serve(PLAN);
        assertRefused(order("m", "promote"), 404, "has had no rollout");
        publish(2, Models.times(3));

        assertThat(order("m", "abort").json().path("state").asText()).isEqualTo("rolled_back");
        assertRefused(order("m", "abort"), 409, "rolled back already");
        order("m", "promote");
        assertThat(drive("m", 1)).containsOnly("m/2");
        order("m", "abort");
        assertThat(drive("m", 1)).containsOnly("m/1");

        publish(3, Models.times(2));
        order("m", "promote");
        RunFolder.delete(repository.resolve("m/3"));
        server.load("m");
        assertThat(drive("m", 1)).as("version 2 stays out").containsOnly("m/1");
    }

    @Test
    void aVModelThatFollowsTheModelTakesPartAndTheOwnerGetsEvents() {
        release("_team", 1, Models.times(2));
        server.withFile("_team/model.yaml", "rollout: {shadow: 0, steps: [50], step_requests: 2}")
                .start();
        TestFramework team = subscribe("'name':'team'");
        team.register("t", "_team");
        server.setVModel("following", "'target':'t'");
        server.setVModel("fixed", "'target':'t','version':1");
        release("_team", 2, Models.times(2));
        server.load("t");
        Await.value(() -> server.report("t?version=1").path("state").asText(), "loaded");
        settle();

        assertThat(drive("fixed", 4)).containsOnly("t/1");
        assertThat(drive("following", 4)).containsExactly("t/2", "t/1", "t/2", "t/2");
        Await.value(
                () -> team.events.stream()
                        .filter(event -> event.has("rollout_update"))
                        .map(event -> event.at("/rollout_update/state").asText())
                        .toList(),
                List.of("canary", "promoted"));
    }

    @Test
    void tritonsLatestPolicyHidesNoVersionFromARollout() {
        server.withFile("m/config.pbtxt", "backend: \"onnxruntime\"");
        serve(PLAN);
        publish(2, Models.times(3));

        assertThat(drive("m", 1)).containsOnly("m/1");
        assertRollout("m", "shadow", "1 of 20");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "pinned: true", "rollout: on"})
    void theLastGoodVersionServesAfterARestartUntilTheBrokenOneIsMended(String settings) {
        release("m", 1, Models.times(2));
        server.retrying = true;
        server.withFile("m/model.yaml", settings)
                .withFile("m/2/model.onnx", "truncated")
                .start();

        assertThat(server.rest.infer("m", row(1)).data()).isEqualTo("[2.0]");
        assertThat(server.report("m").path("default_version").asText()).isEqualTo("1");
        assertThat(server.ops.scrape().tally("glasshive_requests_total", "outcome"))
                .isEqualTo(Map.of("ok", 1.0));
        assertRefused(server.rest.infer("m/versions/2", row(1)), 503, "not an ONNX model");
        Await.value(() -> server.rest.get("/v2/health/ready").status(), 200);
        restart().retrying = true;
        server.start();
        assertThat(server.rest.get("/v2/models/m").status()).isEqualTo(200);

        publish(2, Models.times(3));
        assertThat(drive("m", 1)).containsOnly(settings.startsWith("rollout") ? "m/1" : "m/2");
    }

    @Test
    void aLongListIsReadAlikeByBothSides() {
        serve(PLAN);
        publish(2, Models.times(2));

        server.rest.infer(
                "m",
                Rest.input(
                        "FP32", "[2,8]", IntStream.range(0, 16).boxed().toList().toString()));
        settle();

        assertThat(server.ops.scrape().tally("glasshive_shadow_requests_total", "result"))
                .isEqualTo(Map.of("agreed", 1.0));
    }

    @Test
    void oneShadowThatNeverEndsIsEnough() {
        server.threads = 2;
        serve(PLAN);
        publish(2, Models.times(2));
        Gate shadow = server.runtime.holdRuns("m/2");
        call("m", 1);
        shadow.awaitArrivals(1);

        server.timers.advance(Duration.ofSeconds(5));

        Await.value(() -> rollout("m").path("state").asText(), "rolled_back");
        assertRollout("m", "rolled_back", "hangs");
    }

    @Test
    void aCallerWithARhythmMeetsBothSidesAlike() {
        serve("shadow: 0, steps: [5], step_requests: 40");
        publish(2, Models.times(2));

        for (int i = 0; i < 210; i++) {
            call("m", 1, "{}");
            call("m", 3);
        }
        settle();

        assertRollout("m", "promoted", "did no worse");
    }

    @Test
    void aVersionThatMendsOneThatCannotLoadTakesOver() {
        server.withFile("m/1/model.onnx", "truncated")
                .withFile("m/model.yaml", "rollout: on")
                .start();
        assertThat(drive("m", 1)).containsOnly("503");

        publish(2, Models.times(2));

        assertRollout("m", "promoted", "nothing to compare with");
        assertThat(drive("m", 1)).containsOnly("m/2");
    }

    @Test
    void aRolloutStartsFromTheVersionThatReallyServes() {
        serve(PLAN);
        publish(2, Models.times(2));
        order("m", "promote");
        restart().withFile("m/2/model.onnx", "truncated").start();
        assertThat(drive("m", 1)).containsOnly("m/1");

        publish(3, Models.times(2));
        drive("m", 2);

        assertThat(rollout("m").path("from").asText()).isEqualTo("1");
        assertRollout("m", "shadow", "2 of 20");
    }

    @Test
    void anOldSideThatTurnsOutBrokenGivesWayToTheVersionBeforeIt() {
        serve(PLAN);
        publish(2, Models.times(2));
        order("m", "promote");
        restart().withFile("m/2/model.onnx", "truncated");
        release("m", 3, Models.times(2));
        server.start();
        settle();

        assertThat(drive("m", 2)).containsOnly("m/1");

        assertThat(rollout("m").path("from").asText()).isEqualTo("1");
        assertThat(rollout("m").path("state").asText()).isEqualTo("shadow");
    }

    @Test
    void aVersionThatHasNotPassedNeverTakesOverByAccident() throws IOException {
        serve(PLAN);
        publish(2, ReleaseIncidentsTest.FAILING);
        Files.move(repository.resolve("m/model.yaml"), state.resolve("aside"));
        server.load("m");
        assertThat(drive("m", 1)).containsOnly("m/1");
        Files.move(state.resolve("aside"), repository.resolve("m/model.yaml"));

        publish(3, Models.times(2));
        order("m", "promote");
        RunFolder.delete(repository.resolve("m/3"));
        server.load("m");
        settle();
        assertThat(drive("m", 15)).containsOnly("m/1");
        assertRollout("m", "rolled_back", "Version 2 failed");

        RunFolder.delete(repository.resolve("m/1"));
        server.load("m");
        assertRefused(server.rest.infer("m", row(1)), 503, "was rolled back", "rollout promote");
    }

    @Test
    void shadowsDoNotKeepEvictingTheVersionThatServes() {
        server.memory = 150L << 30;
        release("m", 1, Models.times(2));
        server.withFile("m/model.yaml", "memory: 100g\nrollout: on").start();
        publish(2, Models.times(2));

        assertThat(drive("m", 30)).containsOnly("m/1");

        assertThat(server.runtime.loads()).hasSizeLessThan(8);
        assertRollout("m", "shadow", "both sides must fit in --memory");
    }

    /** Calls until the share changes. */
    private List<String> driveStep() {
        JsonNode percent = rollout("m").path("percent");
        return Stream.generate(() -> rollout("m").path("percent"))
                .limit(100)
                .takeWhile(percent::equals)
                .map(same -> drive("m", 1).get(0))
                .toList();
    }
}
