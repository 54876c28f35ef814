package dev.glasshive.core.request;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.core.config.ModelSettings;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.core.observe.metrics.Attribution;
import dev.glasshive.testing.Tensors;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

class CallTest {
    private final CallFixture fixture = new CallFixture();
    private final CallFixture.Caller caller = fixture.begin(1, 0);
    private final Call call = caller.call;

    @AfterEach
    void nothingIsLeftBehind() {
        assertThat(fixture.calls.outstanding()).isZero();
        assertThat(fixture.calls.budget().used()).isZero();
        assertThat(fixture.calls.drain()).isDone();
        assertThat(fixture.timers.pendingAlarms()).isZero();
    }

    @Test
    void theFirstEndCountsAndLaterOnesDoNothing() {
        AtomicInteger cleanUps = new AtomicInteger();
        call.whenEnded(cleanUps::incrementAndGet);

        call.fail(Refusal.callerLeft());
        call.expire();

        assertThat(call.succeed(0)).isFalse();
        assertThat(call.whenEnded(cleanUps::incrementAndGet)).isFalse();
        assertThat(cleanUps).hasValue(1);
        assertThat(caller.replies).containsExactly(Outcome.CANCELLED);
        assertThat(fixture.metric("glasshive_requests_total")).isEqualTo(1);
    }

    @Test
    void theShorterOfTheCallersAndTheModelsTimeoutsEndsItAndTheErrorNamesTheStage() {
        call.startDeadline(Optional.of(Duration.ofSeconds(2)));
        call.attribute(
                fixture.meters(CallFixture.source("m", ModelSettings.DEFAULTS)).attribution(),
                Optional.of(Duration.ofSeconds(5)));
        call.enter(Stage.BATCH_QUEUE, fixture.timers.nanoTime());

        fixture.timers.advance(Duration.ofMillis(1999));
        assertThat(caller.replies).isEmpty();
        fixture.timers.advance(Duration.ofMillis(1));

        assertThat(caller.replies).containsExactly(Outcome.DEADLINE);
        assertThat(call.error()).isEqualTo("the deadline of 2s passed in the stage batch_queue");
    }

    @Test
    void aCleanUpThatThrowsCostsNeitherTheReplyNorTheMetrics() {
        call.whenEnded(CallTest::breakDown);

        call.answer(List.of(Tensors.floats("y", Tensors.shape(1), 7)), Map.of(), fixture.timers.nanoTime());

        assertThat(caller.replies).containsExactly(7f);
        assertThat(fixture.metric("glasshive_requests_total")).isEqualTo(1);
    }

    @Test
    void aRecorderThatThrowsDoesNotCostTheReply() {
        call.attribute(new Attribution(null, null, null, null, "m", "1", "", null), Optional.empty());

        call.fail(Refusal.rejected("full"));

        assertThat(caller.replies).containsExactly(Outcome.REJECTED);
    }

    @Test
    void anActionForAnAbandonedCallThatThrowsDoesNotCostTheReply() {
        call.whenAbandoned(CallTest::breakDown);

        fixture.timers.advance(CallFixture.TIMEOUT);

        assertThat(caller.replies).containsExactly(Outcome.DEADLINE);
    }

    @Test
    void aCallThatSucceedsIsNotAbandoned() {
        AtomicInteger actions = new AtomicInteger();
        call.whenAbandoned(actions::incrementAndGet);
        call.succeed(0);
        call.whenAbandoned(actions::incrementAndGet);

        assertThat(actions).hasValue(0);
    }

    @Test
    void aDetachedCallOutlastsItsOriginalAndIsNotCounted() {
        Call detached = call.newDetachedCall();

        fixture.timers.advance(CallFixture.TIMEOUT);
        assertThat(List.of(call.hasEnded(), detached.hasEnded())).containsExactly(true, false);
        detached.succeed(0);

        assertThat(fixture.metric("glasshive_requests_total")).isEqualTo(1);
    }

    private static void breakDown() {
        throw new IllegalStateException("broken on purpose");
    }
}
