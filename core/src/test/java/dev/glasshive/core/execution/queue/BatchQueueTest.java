package dev.glasshive.core.execution.queue;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.core.config.ModelSettings.Batching;
import dev.glasshive.core.execution.Batch;
import dev.glasshive.core.execution.crash.Isolation;
import dev.glasshive.core.execution.crash.WorkerLoss;
import dev.glasshive.core.execution.crash.WorkerLoss.Involvement;
import dev.glasshive.core.execution.dispatch.Dispatcher;
import dev.glasshive.core.execution.verify.MergePolicy;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.request.CallFixture;
import dev.glasshive.core.request.CallFixture.Caller;
import dev.glasshive.core.request.Refusal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class BatchQueueTest {
    private final CallFixture fixture = new CallFixture();
    private final Dispatcher dispatcher = new Dispatcher(0, 1, 0, fixture.timers);

    @Test
    void requestsThatWaitTogetherShareARunAndAreCounted() {
        QueuedModel model = model(Batching.ON, 10);
        List<Caller> callers = List.of(model.send(1, 0), model.send(2, 0), model.send(3, 0));

        assertThat(model.queue.depth()).isEqualTo(2);
        assertThat(model.replica.succeedAll()).containsExactly(1, 2);
        assertThat(replies(callers)).containsExactly(2f, 4f, 6f);
        assertThat(model.queue.arrivals()).isEqualTo(3);
    }

    @Test
    void aFullQueueRefusesAndACallerWhoLeavesMakesRoom() {
        QueuedModel model = model(Batching.ON, 1);
        List<Caller> callers = new ArrayList<>(List.of(model.send(1, 0), model.send(2, 0), model.send(3, 0)));

        callers.get(1).call.fail(Refusal.callerLeft());
        callers.add(model.send(4, 0));
        model.replica.succeedAll();

        assertThat(replies(callers)).containsExactly(2f, Outcome.CANCELLED, Outcome.REJECTED, 8f);
    }

    @Test
    void aMergedRunIsStoppedOnlyWhenItsLastCallerHasLeft() {
        QueuedModel model = model(Batching.ON, 10);
        List<Caller> callers = List.of(model.send(1, 0), model.send(2, 0), model.send(3, 0));
        model.replica.runs.get(0).succeed();

        callers.get(1).call.fail(Refusal.callerLeft());
        assertThat(model.replica.runs.get(0).stopped).isFalse();
        callers.get(2).call.expire();
        assertThat(model.replica.runs.get(0).stopped).isTrue();
    }

    @Test
    void aRetiredQueueFinishesItsRequestsAndThenReleasesItsReplica() {
        QueuedModel model = model(Batching.OFF, 10);
        List<Caller> callers = List.of(model.send(1, 0), model.send(2, 0));

        model.queue.retire();
        model.replica.succeedAll();

        assertThat(replies(callers)).containsExactly(2f, 4f);
        assertThat(model.replica.releases).isEqualTo(1);
        assertThat(model.queue.admit(fixture.begin(3, 0).call)).isFalse();
    }

    @Test
    void anInputThatCrashesAWorkerAloneIsBlamedAndTheOthersAreRetried() {
        QueuedModel model = model(Batching.OFF, 10);
        Caller guilty = model.send(1, 0);

        model.lose(new WorkerLoss("crashed", Involvement.CRASH, false, 0));
        assertThat(model.replica.runs.get(0).batch.isolation()).isEqualTo(Isolation.BRIEF);
        Caller innocent = model.send(2, 0);
        model.lose(new WorkerLoss("crashed", Involvement.CRASH, true, 1));
        model.replica.succeedAll();

        assertThat(replies(List.of(guilty, innocent, model.send(1, 0))))
                .containsExactly(Outcome.WORKER_LOST, 4f, Outcome.WORKER_LOST);
        assertThat(model.blamed).hasSize(1);
    }

    @Test
    void anInputThatNoCheckHasSeenVaryMergesOnlyWhileItIsConstant() {
        QueuedModel model = trustedWithConstantBias();

        assertThat(runPair(model, 0)).containsExactly(1, 2);
        // The two run singly, and then merged in a run that has no callers.
        assertThat(runPair(model, 5)).containsExactly(1, 1, 1, 0);
        assertThat(fixture.metric("glasshive_model_batch_queue_length_count")).isEqualTo(18);
    }

    @Test
    void tensorsAreComparedOnlyAfterTheDispatchersLockIsReleased() {
        QueuedModel model = trustedWithConstantBias();
        model.send(0, 0);
        model.send(1, 0);
        model.send(2, 5);

        Run run;
        synchronized (dispatcher) {
            run = model.queue.waiting.take(null, fixture.timers.nanoTime(), new ArrayList<>());
        }

        assertThat(run)
                .as("the choice under the lock, which cannot know that the bias varies")
                .isInstanceOf(MergedRun.class);
        assertThat(run.start(Batch.Pace.UNKNOWN)).isFalse();
        assertThat(model.queue.depth()).isEqualTo(2);
    }

    private QueuedModel trustedWithConstantBias() {
        QueuedModel model = model(Batching.AUTO, 10);
        for (int check = 0; check < 4; check++) {
            assertThat(model.queue.policy().state()).isEqualTo(MergePolicy.State.CHECKING);
            runPair(model, 0);
        }
        assertThat(model.queue.policy().state()).isEqualTo(MergePolicy.State.ON);
        return model;
    }

    /** Lets two requests meet in the queue behind a third, and returns the number of requests in each run. */
    private static List<Integer> runPair(QueuedModel model, float secondBias) {
        List<Caller> callers = List.of(model.send(0, 0), model.send(1, 0), model.send(2, secondBias));
        List<Integer> sizes = model.replica.succeedAll();
        assertThat(replies(callers)).containsExactly(0f, 2f, 4 + secondBias);
        return sizes;
    }

    private QueuedModel model(Batching batching, int maxQueue) {
        return new QueuedModel(fixture, dispatcher, "m", 0, QueuedModel.settings(batching, Duration.ZERO, maxQueue));
    }

    private static List<Object> replies(List<Caller> callers) {
        return callers.stream().flatMap(caller -> caller.replies.stream()).toList();
    }
}
