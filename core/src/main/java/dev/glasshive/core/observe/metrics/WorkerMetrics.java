package dev.glasshive.core.observe.metrics;

import dev.glasshive.common.Text;
import dev.glasshive.core.observe.metrics.dialect.DialectInstrument;
import dev.glasshive.core.observe.metrics.dialect.Dialects;
import dev.glasshive.metrics.Buckets;
import dev.glasshive.metrics.Counter;
import dev.glasshive.metrics.EntityKind;
import dev.glasshive.metrics.Gauge;
import dev.glasshive.metrics.Histogram;
import dev.glasshive.metrics.QueueMeter;
import dev.glasshive.metrics.Registry;
import dev.glasshive.metrics.Scope;
import dev.glasshive.rpc.RpcMetrics;
import dev.glasshive.worker.host.ProcessFamilies;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.DoubleSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The metric families of worker processes and of the links to them. */
public final class WorkerMetrics {
    private final EntityKind workers;
    private final QueueMeter queue;
    private final Counter restarts;
    private final ProcessFamilies process;
    private final EntityKind states;
    private final Gauge processes;
    private final RpcMetrics rpc;
    private final Dialects dialects;

    /** The runs that any worker has been given and that have not ended. */
    private final AtomicInteger unansweredRuns = new AtomicInteger();

    WorkerMetrics(Registry registry, MetricKinds kinds, Dialects dialects, int count, boolean isNode) {
        this.dialects = dialects;
        workers = registry.fixedKind(Math.max(1, count), "worker");
        Histogram roundTrip = kinds.whole()
                .histogram(
                        "glasshive_worker_round_trip_seconds",
                        "Time from handing a run to a worker to its end.",
                        Buckets.seconds());
        queue = workers.queueMeter("glasshive_worker_queue", "requests sent to the worker", roundTrip);
        restarts = workers.counter("glasshive_worker_restarts_total", "Times that the worker was replaced.");
        process = ProcessFamilies.of(workers);
        states = registry.fixedKind(WorkerState.values().length, "state");
        processes = states.gauge("glasshive_worker_processes", "Workers in each state.");
        Stream.of(WorkerState.values()).forEach(this::scopeOf);
        // A cluster's node has two more agents, and the one that listens may also be called by unknown peers.
        rpc = new RpcMetrics(registry, 1 + count + (isNode ? 2 : 0), Math.max(1, 2 * count) + (isNode ? 3 : 0));
    }

    public RpcMetrics rpc() {
        return rpc;
    }

    /** {@code state} gives null while the id is not in use. */
    public Meters open(int worker, QueueMeter.Probe unanswered, Supplier<@Nullable WorkerState> state) {
        Scope scope = workers.open(Integer.toString(worker));
        queue.watch(scope, unanswered);
        for (WorkerState each : WorkerState.values()) {
            processes.watch(scopeOf(each), () -> state.get() == each ? 1 : 0);
        }
        return new Meters(scope);
    }

    private Scope scopeOf(WorkerState state) {
        return states.open(Text.lowerCase(state));
    }

    /** The metrics of one worker id, which outlast its processes. Each {@link #arrived} needs one {@link #left}. */
    public final class Meters {
        private final Scope scope;

        private Meters(Scope scope) {
            this.scope = scope;
        }

        public void arrived(int unanswered) {
            queue.arrived(scope, unanswered);
            dialects.record(DialectInstrument.UNANSWERED_RUNS, scope, unansweredRuns.incrementAndGet());
        }

        public void left(long nanos) {
            queue.left(scope, nanos);
            unansweredRuns.decrementAndGet();
        }

        public void restarted() {
            restarts.increment(scope);
        }

        /** This and {@link #computed} are for a worker that sends no report of its own metrics. */
        public void watch(DoubleSupplier residentBytes, DoubleSupplier localQueue) {
            process.residentBytes().watch(scope, residentBytes);
            process.localQueue().watch(scope, localQueue);
        }

        public void computed(long cpuNanos) {
            process.cpu().addNanos(scope, cpuNanos);
        }
    }
}
