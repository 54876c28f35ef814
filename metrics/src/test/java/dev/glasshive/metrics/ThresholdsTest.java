package dev.glasshive.metrics;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class ThresholdsTest {
    private static final int BUDGET = Tenants.FIXED_SAMPLES + 1 + 80;

    private final Tenants tenants = new Tenants(BUDGET);
    private final Counter errors = tenants.kind.counter("errors_total", "Errors.");
    private List<Scope> busy;

    @BeforeEach
    void fillTheBudget() {
        tenants.kind.nameFirst(errors.quantity(), 0.05, tenants.calls.quantity(), 1, Duration.ofMinutes(5));
        busy = tenants.open("busy", 40);
    }

    @Test
    void aSmallEntityIsNamedWhileItIsPastTheThreshold() {
        Scope small = tenants.kind.open("small");

        pass(1, () -> call(small, 1, 1));
        assertThat(small.isNamed()).isFalse();
        pass(1, () -> call(small, 1, 1));
        assertThat(small.isNamed()).isTrue();
        pass(10, () -> call(small, 1, 0));
        assertThat(small.isNamed()).isTrue();
        pass(20, () -> call(small, 1, 0));
        assertThat(small.isNamed()).isFalse();
    }

    @Test
    void neitherOneBurstNorAShareJustUnderTheThresholdEarnsAName() {
        Scope burst = tenants.kind.open("burst");
        Scope under = tenants.kind.open("under");
        call(burst, 50, 50);

        pass(30, () -> {
            call(under, 500, 22);
            assertThat(List.of(burst, under)).noneMatch(Scope::isNamed);
        });
    }

    @Test
    void widespreadTroubleTakesHalfOfTheRoomAndDoesNotPassTheNamesAround() {
        List<Scope> failing = tenants.open("failing", 500);
        Random random = new Random(1);
        Set<Scope> everNamed = new HashSet<>();

        pass(100, () -> {
            failing.forEach(scope -> call(scope, 9, random.nextInt(10)));
            failing.stream().filter(Scope::isNamed).forEach(everNamed::add);
            assertThat(Snapshots.samples(tenants.registry.snapshot())).isLessThanOrEqualTo(BUDGET);
        });

        assertThat(everNamed).hasSize(17).allMatch(Scope::isNamed);
        assertThat(busy).filteredOn(Scope::isNamed).hasSize(17);
    }

    @Test
    void aThresholdThatCannotWorkIsRefused() {
        EntityKind other = tenants.registry.kind("other");
        Histogram seconds = other.histogram("other_seconds", "Times.", Buckets.seconds());

        assertThatIllegalArgumentException()
                .isThrownBy(() -> seconds.quantityAbove(0.3))
                .withMessageContaining("not one of the bounds");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> other.nameFirst(seconds.quantityAbove(1), 1, errors.quantity(), 1, Tenants.LINGER))
                .withMessageContaining("of this kind");
    }

    private void call(Scope scope, int calls, int failures) {
        tenants.calls.add(scope, calls);
        errors.add(scope, failures);
    }

    private void pass(int intervals, Runnable traffic) {
        tenants.ticks(intervals, () -> {
            busy.forEach(scope -> call(scope, 10_000, 0));
            traffic.run();
        });
    }
}
