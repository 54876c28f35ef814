package dev.glasshive.metrics;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class OpenDuringSnapshotTest {
    private final Tenants tenants = Tenants.withRoomFor20();

    @Test
    void theFirstScopeOpensWithoutWaitingAndKeepsItsCounts() {
        duringSnapshot(() -> {
            tenants.calls.increment(tenants.kind.unattributed());
            Scope scope = tenants.kind.open("a");
            tenants.calls.add(scope, 2);
            assertThat(tenants.kind.lookUp("a")).isSameAs(scope);
        });

        assertThat(tenants.kind.open("a").isNamed()).isTrue();
        assertThat(tenants.shown()).isEqualTo(Map.of("a", 2.0, Names.OTHER, 0.0));
        assertThat(tenants.total()).isEqualTo(3);
    }

    @Test
    void aScopeThatIsClosedAndOpenedAgainContinuesItsSeries() {
        Scope first = tenants.kind.open("a");
        tenants.calls.add(first, 1);

        duringSnapshot(() -> {
            first.close();
            Scope second = tenants.kind.lookUp("a");
            assertThat(second).isNotSameAs(first);
            tenants.calls.add(second, 10);
            second.close();
            tenants.calls.add(tenants.kind.open("a"), 100);
        });

        assertThat(tenants.shown()).isEqualTo(Map.of("a", 111.0, Names.OTHER, 0.0));
    }

    @Test
    void theLimitHolds() {
        tenants.kind.limit(2);
        Scope closing = tenants.kind.open("a");

        duringSnapshot(() -> {
            closing.close();
            List.of("b", "c", "d", "b").forEach(name -> tenants.calls.increment(tenants.kind.lookUp(name)));
        });

        assertThat(tenants.shown()).isEqualTo(Map.of("b", 2.0, "c", 1.0, Names.OTHER, 1.0));
    }

    @Test
    void noCountIsLostOrMovedWhileSnapshotsRaceWithOpeningAndClosing() {
        CompletableFuture<Void> churn =
                CompletableFuture.runAsync(() -> IntStream.range(0, 20_000).forEach(i -> {
                    try (Scope scope = tenants.kind.open(i % 2 == 0 ? "a" : "b")) {
                        tenants.calls.increment(scope);
                    }
                }));
        while (!churn.isDone()) {
            assertThat(tenants.shown()).containsEntry(Names.OTHER, 0.0);
        }
        churn.join();

        assertThat(tenants.shown()).isEqualTo(Map.of("a", 10_000.0, "b", 10_000.0, Names.OTHER, 0.0));
    }

    /** Runs the action on another thread, while this one holds a snapshot open. */
    private void duringSnapshot(Runnable action) {
        requireNonNull(tenants.registry.budget).lock.run(() -> {
            Map<String, Double> before = tenants.shown();
            CompletableFuture.runAsync(action).orTimeout(10, TimeUnit.SECONDS).join();
            assertThat(tenants.shown().keySet()).isEqualTo(before.keySet());
        });
    }
}
