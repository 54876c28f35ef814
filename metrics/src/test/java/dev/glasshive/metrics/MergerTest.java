package dev.glasshive.metrics;

import static dev.glasshive.metrics.Snapshots.family;
import static dev.glasshive.metrics.Snapshots.values;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class MergerTest {
    /** One process's declarations. */
    private static final class Process {
        final Tenants tenants;
        final Histogram sizes;
        final Gauge level;
        final Timer busy;
        final Timestamp last;

        Process(int budget) {
            tenants = new Tenants(budget);
            sizes = tenants.kind.histogram("size", "Size.", Buckets.of(1, 2)).withTotal("all_size", "Size.");
            level = tenants.kind.gauge("level", "Level.");
            busy = tenants.kind.timer("busy_seconds_total", "Busy.");
            last = tenants.kind.timestamp("last_seconds", "Last.");
            report();
        }

        Scope scope(String name) {
            return tenants.kind.open(name);
        }

        void call(String name, int times) {
            tenants.calls.add(scope(name), times);
        }

        byte[] report() {
            return tenants.registry.report();
        }
    }

    private final Process home = new Process(0);
    private final Merger merger = home.tenants.registry.merger();

    @Test
    void processesAddUpWithWhatIsRecordedHere() {
        home.call("a", 1);
        for (String name : List.of("one", "two")) {
            Process other = new Process(0);
            other.call("a", 10);
            other.sizes.observe(other.scope("b"), 1.5);
            other.level.set(other.scope("b"), 3);
            other.level.watch(other.scope("b"), () -> 1);
            other.busy.addNanos(other.scope("b"), 250_000_000);
            other.last.setToNow(other.scope("b"));
            merger.merge(name, 1, other.report());
        }

        List<Family> snapshot = home.tenants.registry.snapshot();
        assertThat(values(snapshot, "calls_total")).isEqualTo(Map.of("a", 21.0, "b", 0.0));
        assertThat(values(snapshot, "level")).containsEntry("b", 8.0);
        assertThat(values(snapshot, "busy_seconds_total")).containsEntry("b", 0.5);
        assertThat(values(snapshot, "last_seconds")).isEqualTo(Map.of("b", home.tenants.clock.epochMillis() / 1e3));
        assertThat(family(snapshot, "all_size").series().get(0).bucket(1)).isEqualTo(2);
    }

    @Test
    void aDeadProcessKeepsItsCountsAndLosesItsGauges() {
        Process first = new Process(0);
        first.call("a", 5);
        first.level.set(first.scope("a"), 7);
        merger.merge("worker", 1, first.report());
        merger.retire("worker", 1);
        first.call("a", 100);
        merger.merge("worker", 1, first.report());
        assertThat(values(home.tenants.registry, "level")).containsEntry("a", 0.0);

        Process second = new Process(0);
        second.call("a", 2);
        merger.merge("worker", 2, second.report());
        merger.merge("worker", 1, first.report());
        merger.retire("worker", 1);
        second.call("a", 1);
        merger.merge("worker", 2, second.report());
        assertThat(home.tenants.shown()).isEqualTo(Map.of("a", 8.0));
    }

    @Test
    void anEntityThatClosesAndOpensAgainBetweenReportsLosesNothing() {
        Process other = new Process(0);
        other.call("a", 5);
        merger.merge("worker", 1, other.report());
        other.call("a", 1);
        other.scope("a").close();
        other.call("a", 7);
        other.tenants.calls.increment(other.tenants.kind.unattributed());
        merger.merge("worker", 1, other.report());

        assertThat(home.tenants.shown()).isEqualTo(Map.of("a", 13.0));
        assertThat(home.tenants.total()).isEqualTo(14);
    }

    @Test
    void theBudgetIsAppliedAfterMerging() {
        Process small = new Process(100);
        for (String name : List.of("one", "two")) {
            Process other = new Process(0);
            IntStream.range(0, 500).forEach(i -> other.call("t" + i, 1));
            small.tenants.registry.merger().merge(name, 1, other.report());
        }

        assertThat(Snapshots.samples(small.tenants.registry.snapshot())).isLessThanOrEqualTo(100);
        assertThat(small.tenants.total()).isEqualTo(1000);
        assertThat(small.tenants.calls.value(small.scope("t499"))).isEqualTo(2);
    }

    @Test
    void aRouterDecidesWhereEntitiesCountAndOpensNothing() {
        Scope known = home.scope("known");
        merger.route(home.tenants.kind, labels -> labels.get("tenant").startsWith("k") ? known : null);
        Process other = new Process(0);
        other.call("k1", 1);
        other.call("k2", 2);
        other.call("stranger", 4);
        merger.merge("worker", 1, other.report());

        assertThat(home.tenants.shown()).isEqualTo(Map.of("known", 3.0, "__other__", 4.0));
    }

    @Test
    void anInstrumentThatIsDeclaredOtherwiseIsLeftOutAlone() {
        Tenants other = new Tenants(0);
        Histogram sizes = other.kind.histogram("size", "Size.", Buckets.of(1, 3));
        sizes.observe(other.kind.open("a"), 1);
        other.calls.increment(other.kind.open("a"));
        merger.merge("worker", 1, other.registry.report());

        assertThat(home.tenants.total()).isEqualTo(1);
        assertThat(values(home.tenants.registry, "all_size")).containsEntry("", 0.0);
    }

    @Test
    void aReportThatIsCutShortMergesNothing() {
        Process other = new Process(0);
        other.call("a", 1);
        byte[] report = other.report();
        for (int length = 0; length < report.length; length++) {
            byte[] part = Arrays.copyOf(report, length);
            assertThatThrownBy(() -> merger.merge("worker", 1, part)).hasMessageStartingWith("not a report");
        }
        assertThat(home.tenants.total()).isZero();
    }

    @Property(tries = 200, seed = "4")
    void totalsAreExactAndNeverFallWhateverReportsAreLostOrRepeated(@ForAll long seed) {
        Random random = new Random(seed);
        Process aggregator = new Process(0);
        Process other = new Process(random.nextBoolean() ? 0 : 60);
        List<byte[]> reports = new ArrayList<>(List.of(other.report()));
        int calls = 0;
        double seen = 0;
        for (int step = 0; step < 300; step++) {
            Scope scope = other.scope("t" + random.nextInt(6));
            switch (random.nextInt(8)) {
                case 0 -> scope.close();
                case 1 -> other.tenants.ticks(7, () -> {});
                case 2 -> reports.add(other.report());
                case 3 ->
                    aggregator
                            .tenants
                            .registry
                            .merger()
                            .merge("w", 1, reports.get(Math.max(0, reports.size() - 1 - random.nextInt(3))));
                default -> {
                    other.tenants.calls.increment(scope);
                    other.sizes.observe(scope, 0.1);
                    calls++;
                }
            }
            double sum = values(aggregator.tenants.registry, "all_size").get("");
            assertThat(sum).isGreaterThanOrEqualTo(seen);
            seen = sum;
        }
        aggregator.tenants.registry.merger().merge("w", 1, other.report());

        assertThat(aggregator.tenants.total()).isEqualTo(calls);
        assertThat(values(aggregator.tenants.registry, "all_size").get("")).isCloseTo(0.1 * calls, within(1e-9));
    }
}
