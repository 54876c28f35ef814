package dev.glasshive.core.execution.process;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.core.execution.crash.Isolation;
import dev.glasshive.core.execution.crash.WorkerLoss;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class CrashIsolationGateTest {
    private final CrashIsolationGate admission = new CrashIsolationGate(2);

    private static final class Work extends WorkerTask {
        Work(Isolation isolation, int requests) {
            super(isolation, requests, 0);
        }

        @Override
        boolean isLoad() {
            return requests == 0;
        }

        @Override
        void send() {
            throw new AssertionError();
        }

        @Override
        void lost(WorkerLoss loss) {
            throw new AssertionError();
        }
    }

    @Test
    void loadsWaitForAThreadAndRunsForNothing() {
        List<WorkerTask> loads =
                Stream.generate(() -> add(Isolation.NONE, 0)).limit(3).toList();
        WorkerTask run = add(Isolation.NONE, 1);

        assertThat(admission.release(0)).containsExactly(run, loads.get(0), loads.get(1));
        admission.ended(loads.get(0), 0);
        assertThat(admission.release(0)).containsExactly(loads.get(2));
    }

    @Test
    void suspectsGoOneAtATimeWithTheWorkerToThemselves() {
        WorkerTask earlier = add(Isolation.NONE, 1);
        admission.release(0);
        List<WorkerTask> order =
                List.of(earlier, add(Isolation.BRIEF, 1), add(Isolation.BRIEF, 0), add(Isolation.NONE, 1));

        for (int i = 1; i < order.size(); i++) {
            assertThat(admission.release(0)).isEmpty();
            admission.ended(order.get(i - 1), 0);
            assertThat(admission.release(0)).containsExactly(order.get(i));
            assertThat(admission.isTrialAlone()).isEqualTo(i < 3);
        }
    }

    @Test
    void aSlowSuspectHoldsTheOthersBackOnlyBrieflyUnlessItIsThePrimeOne() {
        WorkerTask slow = add(Isolation.BRIEF, 1);
        WorkerTask other = add(Isolation.NONE, 1);
        assertThat(admission.release(0)).containsExactly(slow);
        assertThat(admission.release(CrashIsolationGate.PATIENCE_NANOS)).containsExactly(other);
        assertThat(admission.isTrialAlone()).isFalse();

        admission.ended(slow, 0);
        WorkerTask prime = add(Isolation.FULL, 1);
        add(Isolation.NONE, 1);
        assertThat(admission.release(100 * CrashIsolationGate.PATIENCE_NANOS)).isEmpty();
        admission.ended(other, 0);
        assertThat(admission.release(100 * CrashIsolationGate.PATIENCE_NANOS)).containsExactly(prime);
    }

    @Test
    void aSuspectRunDoesNotWaitOutASlowSuspectLoad() {
        add(Isolation.BRIEF, 0);
        WorkerTask run = add(Isolation.BRIEF, 1);
        admission.release(0);

        assertThat(admission.release(CrashIsolationGate.PATIENCE_NANOS)).containsExactly(run);
    }

    private WorkerTask add(Isolation isolation, int requests) {
        WorkerTask errand = new Work(isolation, requests);
        admission.add(errand, 0);
        return errand;
    }
}
