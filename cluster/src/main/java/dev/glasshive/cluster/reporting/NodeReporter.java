package dev.glasshive.cluster.reporting;

import dev.glasshive.cluster.membership.MemberList;
import dev.glasshive.cluster.membership.NodeLink;
import dev.glasshive.cluster.protocol.NodeMethod;
import dev.glasshive.cluster.wire.NodeReport;
import dev.glasshive.cluster.wire.ReportReceipt;
import dev.glasshive.common.Units;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.time.Timers;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Reports this node's replicas to the leader, every second and after each change. One report is in flight at most. */
public final class NodeReporter implements AutoCloseable {
    private static final long PERIOD_NANOS = TimeUnit.SECONDS.toNanos(1);
    private static final long RETRY_NANOS = TimeUnit.MILLISECONDS.toNanos(50);
    private static final Duration TIMEOUT = Duration.ofSeconds(30);

    /** Completes with a line for the log once this node is leaving and the leader has nothing more to hand over. */
    public final CompletableFuture<String> handedOver = new CompletableFuture<>();
    /** Completes when a leader first accepts a report of this node. */
    public final CompletableFuture<Boolean> acknowledged = new CompletableFuture<>();

    private final MemberList members;
    private final LocalReplicas replicas;
    private final boolean hasPython;
    private final Timers timers;
    private final Executor thread;
    private final AtomicBoolean due = new AtomicBoolean();
    private volatile Supplier<Health> health = () -> new Health(true, 0);
    private volatile Timers.Alarm alarm = () -> {};
    private volatile boolean running;

    // Only the reporting thread touches these.
    private boolean needsFull = true;
    private boolean inFlight;
    private boolean repeat;
    private long measuredNanos;
    private float load;

    /** {@code excessBytes} is the memory that the node's workers take beyond the sum of their replicas. */
    public record Health(boolean impaired, long excessBytes) {}

    public NodeReporter(MemberList members, LocalReplicas replicas, boolean hasPython, Timers timers, Executor thread) {
        this.hasPython = hasPython;
        this.members = members;
        this.replicas = replicas;
        this.timers = timers;
        this.thread = thread;
        this.measuredNanos = timers.nanoTime();
    }

    public void start(Supplier<Health> serverHealth) {
        health = serverHealth;
        running = true;
        alarm = timers.every(PERIOD_NANOS, Runnable::run, this::reportSoon);
        reportSoon();
    }

    public void onChange(ModelVersion version) {
        if (replicas.onChange(version)) {
            reportSoon();
        }
    }

    public void reportSoon() {
        if (running && due.compareAndSet(false, true)) {
            thread.execute(this::report);
        }
    }

    @Override
    public void close() {
        running = false;
        alarm.cancel();
    }

    private void report() {
        due.set(false);
        repeat = inFlight;
        if (inFlight) {
            return;
        }
        NodeLink leader = members.leaderLink();
        Health current = health.get();
        NodeReport.Builder report = NodeReport.newBuilder()
                .setNode(members.selfId())
                .setFull(needsFull && leader != null)
                .setLeaving(members.isLeaving())
                .setHasPython(hasPython)
                .setImpaired(current.impaired)
                .setExcessBytes(current.excessBytes);
        long now = timers.nanoTime();
        if (report.getFull() || now - measuredNanos >= PERIOD_NANOS * 3 / 4) {
            load = (float) replicas.addUsage(report, now, Math.max(PERIOD_NANOS / 2, now - measuredNanos));
            measuredNanos = now;
        }
        replicas.addChanges(report);
        needsFull = leader == null;
        if (leader != null) {
            inFlight = true;
            leader.ask(NodeMethod.REPORT, report.setLoad(load).build(), ReportReceipt.parser(), TIMEOUT)
                    .whenCompleteAsync(
                            (receipt, failure) -> onReceipt(failure == null ? receipt : null, report.getLeaving()),
                            thread);
        }
    }

    private void onReceipt(@Nullable ReportReceipt receipt, boolean leaving) {
        inFlight = false;
        needsFull = receipt == null || receipt.getWantsFull();
        if (!needsFull) {
            acknowledged.complete(true);
            if (leaving && receipt != null && receipt.getHandingOver() == 0) {
                handedOver.complete(
                        receipt.getLeftBehind() == 0
                                ? "other nodes have loaded this one's hot models"
                                : "no other node could take " + Units.count(receipt.getLeftBehind(), "hot model"));
            }
        }
        if (needsFull || leaving) {
            timers.after(needsFull && acknowledged.isDone() ? 5 * RETRY_NANOS : RETRY_NANOS, this::reportSoon);
        } else if (repeat) {
            reportSoon();
        }
    }
}
