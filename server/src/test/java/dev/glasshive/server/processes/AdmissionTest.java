package dev.glasshive.server.processes;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.server.workers.Isolation;
import dev.glasshive.server.workers.Loss;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class AdmissionTest {
    private final Admission admission = new Admission(2);

    private static final class Work extends Errand {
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
        void lost(Loss loss) {
            throw new AssertionError();
        }
    }

    @Test
    void loadsWaitForAThreadAndRunsForNothing() {
        List<Errand> loads =
                Stream.generate(() -> add(Isolation.NONE, 0)).limit(3).toList();
        Errand run = add(Isolation.NONE, 1);

        assertThat(admission.release(0)).containsExactly(run, loads.get(0), loads.get(1));
        admission.ended(loads.get(0), 0);
        assertThat(admission.release(0)).containsExactly(loads.get(2));
    }

    @Test
    void suspectsGoOneAtATimeWithTheWorkerToThemselves() {
        Errand earlier = add(Isolation.NONE, 1);
        admission.release(0);
        List<Errand> order = List.of(earlier, add(Isolation.BRIEF, 1), add(Isolation.BRIEF, 0), add(Isolation.NONE, 1));

        for (int i = 1; i < order.size(); i++) {
            assertThat(admission.release(0)).isEmpty();
            admission.ended(order.get(i - 1), 0);
            assertThat(admission.release(0)).containsExactly(order.get(i));
            assertThat(admission.isTrialAlone()).isEqualTo(i < 3);
        }
    }

    @Test
    void aSlowSuspectHoldsTheOthersBackOnlyBrieflyUnlessItIsThePrimeOne() {
        Errand slow = add(Isolation.BRIEF, 1);
        Errand other = add(Isolation.NONE, 1);
        assertThat(admission.release(0)).containsExactly(slow);
        assertThat(admission.release(Admission.PATIENCE_NANOS)).containsExactly(other);
        assertThat(admission.isTrialAlone()).isFalse();

        admission.ended(slow, 0);
        Errand prime = add(Isolation.FULL, 1);
        add(Isolation.NONE, 1);
        assertThat(admission.release(100 * Admission.PATIENCE_NANOS)).isEmpty();
        admission.ended(other, 0);
        assertThat(admission.release(100 * Admission.PATIENCE_NANOS)).containsExactly(prime);
    }

    @Test
    void aSuspectRunDoesNotWaitOutASlowSuspectLoad() {
        add(Isolation.BRIEF, 0);
        Errand run = add(Isolation.BRIEF, 1);
        admission.release(0);

        assertThat(admission.release(Admission.PATIENCE_NANOS)).containsExactly(run);
    }

    private Errand add(Isolation isolation, int requests) {
        Errand errand = new Work(isolation, requests);
        admission.add(errand, 0);
        return errand;
    }
}
