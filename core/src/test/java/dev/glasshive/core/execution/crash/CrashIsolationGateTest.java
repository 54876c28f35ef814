package dev.glasshive.core.execution.crash;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class CrashIsolationGateTest {
    private final CrashIsolationGate<Work> gate = new CrashIsolationGate<>(2);
    private int nextId;

    private record Work(int id, Isolation isolation, boolean isLoad) implements CrashIsolationGate.Task {}

    @Test
    void loadsWaitForAThreadAndRunsForNothing() {
        List<Work> loads =
                Stream.generate(() -> add(Isolation.NONE, 0)).limit(3).toList();
        Work run = add(Isolation.NONE, 1);

        assertThat(gate.release(0)).containsExactly(run, loads.get(0), loads.get(1));
        gate.ended(loads.get(0), 0);
        assertThat(gate.release(0)).containsExactly(loads.get(2));
    }

    @Test
    void suspectsGoOneAtATimeWithTheWorkerToThemselves() {
        Work earlier = add(Isolation.NONE, 1);
        gate.release(0);
        List<Work> order = List.of(earlier, add(Isolation.BRIEF, 1), add(Isolation.BRIEF, 0), add(Isolation.NONE, 1));

        for (int i = 1; i < order.size(); i++) {
            assertThat(gate.release(0)).isEmpty();
            gate.ended(order.get(i - 1), 0);
            assertThat(gate.release(0)).containsExactly(order.get(i));
            assertThat(gate.isSuspectAlone()).isEqualTo(i < 3);
        }
    }

    @Test
    void aSlowSuspectHoldsTheOthersBackOnlyBrieflyUnlessItIsThePrimeOne() {
        Work slow = add(Isolation.BRIEF, 1);
        Work other = add(Isolation.NONE, 1);
        assertThat(gate.release(0)).containsExactly(slow);
        assertThat(gate.release(CrashIsolationGate.HOLD_NANOS)).containsExactly(other);
        assertThat(gate.isSuspectAlone()).isFalse();

        gate.ended(slow, 0);
        Work prime = add(Isolation.FULL, 1);
        add(Isolation.NONE, 1);
        assertThat(gate.release(100 * CrashIsolationGate.HOLD_NANOS)).isEmpty();
        gate.ended(other, 0);
        assertThat(gate.release(100 * CrashIsolationGate.HOLD_NANOS)).containsExactly(prime);
    }

    @Test
    void aSuspectRunDoesNotWaitOutASlowSuspectLoad() {
        add(Isolation.BRIEF, 0);
        Work run = add(Isolation.BRIEF, 1);
        gate.release(0);

        assertThat(gate.release(CrashIsolationGate.HOLD_NANOS)).containsExactly(run);
    }

    private Work add(Isolation isolation, int requests) {
        Work task = new Work(nextId++, isolation, requests == 0);
        gate.add(task, 0);
        return task;
    }
}
