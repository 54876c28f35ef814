package dev.glasshive.core.request;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glasshive.common.ManualTimers;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class BufferBudgetTest {
    private static final int MB = 1 << 20;

    private final ManualTimers timers = new ManualTimers();
    private final BufferBudget budget = new BufferBudget(256 * MB, timers);
    private final BufferBudget.Share model = new BufferBudget.Share();
    private final List<String> dropped = new ArrayList<>();

    @Test
    void aModelsBacklogLeavesAThirdToTheOthers() {
        assertThat(fill(model, MB)).isBetween(160, 170);

        assertThatThrownBy(() -> take(model, MB)).hasMessageContainingAll("this model's", "--max-buffered (256m)");
        assertThat(fill(new BufferBudget.Share(), MB)).isGreaterThan(50);
    }

    @Test
    void requestsOfAnyNumberOfModelsLeaveRoomForMuchSmallerOnes() {
        for (int size : List.of(28 * MB, MB, 100)) {
            int admitted = 0;
            while (admitted < 1000 && tryTake(new BufferBudget.Share(), size)) {
                admitted++;
            }
            assertThat(admitted).as("of %d bytes", size).isGreaterThanOrEqualTo(8);
        }
    }

    @Test
    void oneRequestMayHaveTheWholeBudget() {
        take(model, 256 * MB);

        assertThat(budget.used()).isEqualTo(256 * MB);
    }

    @Test
    void aReplyMayGrowWhereANewRequestIsRefused() {
        BufferBudget.Lease answered = take(model, MB);
        fill(model, MB);

        answered.beginReply();
        answered.resize(4 * MB);

        assertThat(answered.held()).isEqualTo(4 * MB);
    }

    @Test
    void aTransferIsDroppedOnlyOnceItIsOverdueAndInTheWay() {
        take(new BufferBudget.Share(), 200 * MB).awaitClient(why -> dropped.add(why.getMessage()));
        timers.advance(Duration.ofSeconds(25));
        assertThat(tryTake(model, 50 * MB)).isFalse();

        timers.advance(Duration.ofSeconds(1));
        take(model, MB);
        assertThat(dropped).isEmpty();

        take(model, 50 * MB);
        assertThat(dropped).singleElement().asString().contains("too slowly", "--max-buffered");
        assertThat(budget.used()).isEqualTo(51 * MB);
    }

    @Test
    void aModelThatHasItsShareCannotDropAnothersTransfer() {
        take(new BufferBudget.Share(), MB).awaitClient(why -> dropped.add("other"));
        take(model, MB).awaitClient(why -> dropped.add("own"));
        timers.advance(Duration.ofMinutes(1));

        fill(model, MB);

        assertThat(dropped).containsExactly("own");
    }

    @Property(seed = "1", tries = 100)
    void theLeasesAddUpToWhatIsUsedAndLeaveNothingBehind(@ForAll Random random) {
        ManualTimers clock = new ManualTimers();
        BufferBudget small = new BufferBudget(MB, clock);
        List<BufferBudget.Share> models = List.of(new BufferBudget.Share(), new BufferBudget.Share());
        List<BufferBudget.Lease> leases = new ArrayList<>(List.of(small.lease()));
        for (int step = 0; step < 500; step++) {
            BufferBudget.Lease lease = leases.get(random.nextInt(leases.size()));
            BufferBudget.Lease other = leases.get(random.nextInt(leases.size()));
            long bytes = random.nextInt(1 << random.nextInt(20));
            try {
                switch (random.nextInt(10)) {
                    case 0 -> leases.add(small.lease());
                    case 1 -> lease.chargeTo(models.get(random.nextInt(2)));
                    case 2 -> lease.resize(bytes);
                    case 3 -> lease.giveBack(bytes);
                    case 4 -> lease.moveTo(other, bytes);
                    case 5 -> lease.takeOver(other);
                    case 6 -> lease.awaitClient(why -> {});
                    case 7 -> clock.advance(Duration.ofMillis(300));
                    default -> lease.take(bytes);
                }
            } catch (Refusal refusal) {
                lease.close();
            }
            assertThat(leases.stream().mapToLong(BufferBudget.Lease::held).sum())
                    .isEqualTo(small.used())
                    .isBetween(0L, (long) MB);
        }
        leases.forEach(BufferBudget.Lease::close);

        // Anything that a share had kept would refuse one of these.
        for (BufferBudget.Share each : models) {
            try (BufferBudget.Lease whole = small.lease()) {
                whole.chargeTo(each);
                whole.take(MB);
            }
        }
    }

    private int fill(BufferBudget.Share share, int size) {
        int admitted = 0;
        while (tryTake(share, size)) {
            admitted++;
        }
        return admitted;
    }

    private boolean tryTake(BufferBudget.Share share, int size) {
        try {
            take(share, size);
            return true;
        } catch (Refusal full) {
            return false;
        }
    }

    private BufferBudget.Lease take(BufferBudget.Share share, int size) {
        BufferBudget.Lease lease = budget.lease();
        lease.chargeTo(share);
        lease.take(size);
        return lease;
    }
}
