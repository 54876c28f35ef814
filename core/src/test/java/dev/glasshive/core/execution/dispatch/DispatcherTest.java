package dev.glasshive.core.execution.dispatch;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.common.ManualTimers;
import dev.glasshive.core.execution.ManualReplica;
import dev.glasshive.core.request.Call;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;

class DispatcherTest {
    private final ManualTimers timers = new ManualTimers();
    private final List<Started> started = new ArrayList<>();
    private Dispatcher dispatcher = new Dispatcher(1, 1, 0, timers);

    private record Started(String model, ReplicaSlot slot) {}

    /** A queue that holds only a number of runs. */
    private final class CountingSource implements RunSource {
        final String name;
        final ManualReplica replica = new ManualReplica(0, dispatcher);
        final ReplicaSet replicas;
        long dueNanos = timers.nanoTime();
        int waiting;
        int failingStarts;
        int backlogs;

        CountingSource(String name) {
            this(name, Integer.MAX_VALUE);
        }

        CountingSource(String name, int maxConcurrency) {
            this.name = name;
            replicas = new ReplicaSet(dispatcher, name, maxConcurrency, this, replica);
        }

        CountingSource add(int runs) {
            waiting += runs;
            dispatcher.update(replicas, timers.nanoTime());
            dispatcher.dispatch();
            return this;
        }

        @Override
        public OptionalLong readyIn(long now, boolean mayDelay) {
            return waiting == 0 ? OptionalLong.empty() : OptionalLong.of(mayDelay ? dueNanos - now : 0);
        }

        @Override
        public boolean gainsNothingByWaiting() {
            return false;
        }

        @Override
        public PendingRun take(ReplicaSlot slot, long now, List<Call> expired) {
            assertThat(Thread.holdsLock(dispatcher)).isTrue();
            waiting--;
            return pace -> {
                assertThat(Thread.holdsLock(dispatcher)).isFalse();
                return failingStarts-- <= 0 && started.add(new Started(name, slot));
            };
        }

        @Override
        public void backlogged() {
            backlogs++;
        }
    }

    @Test
    void aFreeSlotGoesToTheModelThatHasHadTheLeastComputeTime() {
        new CountingSource("slow").add(3);
        new CountingSource("quick").add(3);

        List<String> order = new ArrayList<>();
        while (!started.isEmpty()) {
            assertThat(started).hasSize(1);
            order.add(started.get(0).model);
            finishOldest(started.get(0).model.equals("slow") ? 100 : 1);
        }

        assertThat(order).containsExactly("slow", "quick", "quick", "quick", "slow", "slow");
    }

    @Test
    void aRunThatDoesNotStartLeavesItsSlotToTheNext() {
        CountingSource source = new CountingSource("m");
        source.failingStarts = 2;

        source.add(4);

        assertThat(started).hasSize(1);
        assertThat(source.waiting).isEqualTo(1);
    }

    @Test
    void aDelayedQueueRunsWhenItIsDueOrTheDispatcherIsFlushed() {
        dispatcher = new Dispatcher(1, 2, 0, timers);
        for (int millis : List.of(5, 500)) {
            CountingSource source = new CountingSource("after " + millis);
            source.dueNanos += Duration.ofMillis(millis).toNanos();
            assertThat(source.add(1).replicas.isDelayed()).isTrue();
        }

        timers.advance(Duration.ofMillis(5));
        assertThat(started).map(Started::model).containsExactly("after 5");
        dispatcher.flush();

        assertThat(started).hasSize(2);
        assertThat(timers.pendingAlarms()).isZero();
    }

    @Test
    void maxConcurrencyCountsTheRunsOnAllReplicasAndLeavesTheSlotsToOthers() {
        dispatcher = new Dispatcher(2, 4, 0, timers);
        CountingSource limited = new CountingSource("limited", 2);
        limited.replicas.add(new ManualReplica(1, dispatcher));
        limited.add(5);
        new CountingSource("other").add(1);
        assertThat(started).map(Started::model).containsExactly("limited", "limited", "other");

        finishOldest(1);
        assertThat(started).map(Started::model).containsExactly("limited", "other", "limited");
    }

    @Test
    void theClockStartsASpareThreadAndThenSetsNoFurtherAlarm() {
        dispatcher = new Dispatcher(1, 1, 2, timers);
        new CountingSource("endless").add(2);
        assertThat(timers.pendingAlarms()).isZero();
        new CountingSource("other").add(1);
        assertThat(started).hasSize(1);

        timers.advance(Duration.ofMillis(20));
        assertThat(started).map(Started::model).containsExactly("endless", "other");
        assertThat(timers.pendingAlarms()).isZero();
    }

    @Test
    void runsGoToTheLeastBusyWorker() {
        dispatcher = new Dispatcher(2, 4, 0, timers);
        CountingSource source = new CountingSource("m");
        source.replicas.add(new ManualReplica(1, dispatcher));

        source.add(4);

        assertThat(started).map(run -> run.slot.replica().worker().id()).containsExactly(0, 1, 0, 1);
    }

    @Test
    void aQueueThatWaitsAtThreeScansIsBacklogged() {
        dispatcher = new Dispatcher(2, 1, 0, timers);
        CountingSource source = new CountingSource("m").add(2);

        for (int scan = 1; scan <= 3; scan++) {
            timers.advance(Duration.ofNanos(BacklogDetector.INTERVAL_NANOS));
            assertThat(source.backlogs).isEqualTo(scan / 3);
        }
    }

    @Test
    void aDismissedReplicaGetsNoMoreRunsAndIsReleasedAfterItsLast() {
        CountingSource source = new CountingSource("m").add(2);

        assertThat(source.replicas.dismiss(source.replica, 1)).isFalse();
        assertThat(source.replicas.dismiss(source.replica, 0)).isTrue();
        assertThat(source.replica.releases).isZero();
        finishOldest(1);

        assertThat(source.replica.releases).isEqualTo(1);
        assertThat(started).isEmpty();
        assertThat(source.replicas.add(new ManualReplica(0, dispatcher))).isFalse();
    }

    private void finishOldest(long millis) {
        long nanos = Duration.ofMillis(millis).toNanos();
        dispatcher.free(started.remove(0).slot, OptionalLong.of(nanos), nanos);
        dispatcher.dispatch();
    }
}
