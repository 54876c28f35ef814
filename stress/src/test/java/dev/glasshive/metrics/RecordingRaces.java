package dev.glasshive.metrics;

import static org.openjdk.jcstress.annotations.Expect.ACCEPTABLE;

import java.time.Duration;
import org.openjdk.jcstress.annotations.Actor;
import org.openjdk.jcstress.annotations.Arbiter;
import org.openjdk.jcstress.annotations.JCStressTest;
import org.openjdk.jcstress.annotations.Outcome;
import org.openjdk.jcstress.annotations.State;
import org.openjdk.jcstress.infra.results.III_Result;

/** Recording against each thing that reads or moves cells. An outcome that is not listed fails. */
public final class RecordingRaces {
    private RecordingRaces() {}

    @JCStressTest
    @State
    @Outcome(
            id = {"1, 1, 2", "1, 2, 2", "2, 2, 2"},
            expect = ACCEPTABLE,
            desc = "Snapshots agree in themselves and never fall.")
    public static class AgainstCollecting extends Fixture {
        @Actor
        public void writer() {
            record();
        }

        @Actor
        public void scraper(III_Result result) {
            result.r1 = consistentTotal();
            result.r2 = consistentTotal();
        }

        @Arbiter
        public void afterwards(III_Result result) {
            result.r3 = consistentTotal();
        }
    }

    @JCStressTest
    @State
    @Outcome(id = "0, 9, 9", expect = ACCEPTABLE, desc = "No event is lost or counted twice.")
    public static class AgainstClosing extends Fixture {
        @Actor
        public void writer() {
            for (int i = 0; i < 8; i++) {
                record();
            }
        }

        @Actor
        public void closer() {
            scope.close();
        }

        @Arbiter
        public void afterwards(III_Result result) {
            result.r2 = consistentTotal();
            result.r3 = sum();
        }
    }

    @JCStressTest
    @State
    @Outcome(id = "0, 2, 2", expect = ACCEPTABLE, desc = "A row made during the close is not orphaned.")
    public static class FirstUseAgainstClosing extends Fixture {
        private final Scope unused = tenants.open("b");

        @Actor
        public void writer() {
            sizes.observe(unused, 1);
        }

        @Actor
        public void closer() {
            unused.close();
        }

        @Arbiter
        public void afterwards(III_Result result) {
            result.r2 = consistentTotal();
            result.r3 = sum();
        }
    }

    @JCStressTest
    @State
    @Outcome(id = "0, 81, 81", expect = ACCEPTABLE, desc = "Stripes that appear during the close are sealed too.")
    public static class StripingAgainstClosing extends Fixture {
        @Actor
        public void writer() {
            for (int i = 0; i < 50; i++) {
                record();
            }
        }

        @Actor
        public void writerAndCloser() {
            for (int i = 0; i < 30; i++) {
                record();
            }
            scope.close();
        }

        @Arbiter
        public void afterwards(III_Result result) {
            result.r2 = consistentTotal();
            result.r3 = sum();
        }
    }

    @JCStressTest
    @State
    @Outcome(
            id = "1, 29, 29",
            expect = ACCEPTABLE,
            desc = "An event goes to the named series or the remainder, never to both.")
    public static class AgainstPromotion extends Fixture {
        private final Scope rising = tenants.open("b");

        public AgainstPromotion() {
            for (int i = 0; i < 20; i++) {
                sizes.observe(rising, 1);
            }
            pass(Duration.ofSeconds(1));
        }

        @Actor
        public void writer() {
            for (int i = 0; i < 8; i++) {
                sizes.observe(rising, 1);
            }
        }

        @Actor
        public void clock() {
            pass(Duration.ofMinutes(1));
        }

        @Arbiter
        public void afterwards(III_Result result) {
            result.r1 = rising.labelSet.state == LabelSet.State.COUNTING ? 1 : 0;
            result.r2 = consistentTotal();
            result.r3 = sum();
        }
    }

    @JCStressTest
    @State
    @Outcome(id = "1, 1, 1", expect = ACCEPTABLE, desc = "A snapshot sees a closing entity's counts exactly once.")
    public static class CollectingAgainstClosing extends Fixture {
        @Actor
        public void closer() {
            scope.close();
        }

        @Actor
        public void scraper(III_Result result) {
            result.r1 = consistentTotal();
            result.r2 = sum();
        }

        @Arbiter
        public void afterwards(III_Result result) {
            result.r3 = consistentTotal();
        }
    }

    @JCStressTest
    @State
    @Outcome(id = "0, 0, 15", expect = ACCEPTABLE, desc = "Each sample is taken once and whole, or is refused.")
    public static class RingWriterAgainstReader {
        private final SampleRing ring = new SampleRing(2);
        private int taken;
        private int refused;

        @Actor
        public void writer() {
            for (int amount = 1; amount <= 8; amount *= 2) {
                long position = ring.claim();
                if (position == SampleRing.FULL) {
                    refused += amount;
                } else {
                    ring.slotAt(position).value = amount;
                    ring.publish(position);
                }
            }
        }

        @Actor
        public void reader() {
            ring.drain(slot -> taken += (int) slot.value);
        }

        @Arbiter
        public void afterwards(III_Result result) {
            reader();
            result.r3 = taken + refused;
        }
    }
}
