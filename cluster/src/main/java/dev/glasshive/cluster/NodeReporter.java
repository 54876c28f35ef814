package dev.glasshive.cluster;

import dev.glasshive.cluster.wire.NodeReport;
import dev.glasshive.cluster.wire.ReportReceipt;
import dev.glasshive.common.Timers;
import dev.glasshive.common.Units;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Tells the leader what this node holds: every second, and at once after a change. One report is under way at most. */
final class NodeReporter implements AutoCloseable {
    private static final long PERIOD_NANOS = TimeUnit.SECONDS.toNanos(1);
    private static final long RETRY_NANOS = TimeUnit.MILLISECONDS.toNanos(50);
    private static final Duration TIMEOUT = Duration.ofSeconds(30);

    /** Completes once the node is leaving and the leader has nothing more to take over, with what the log should say. */
    final CompletableFuture<String> handedOver = new CompletableFuture<>();
    /** Completes when a leader first knows this node. */
    final CompletableFuture<Boolean> known = new CompletableFuture<>();

    private final Node node;
    private final AtomicBoolean due = new AtomicBoolean();
    private volatile Supplier<Health> health = () -> new Health(true, 0);
    private volatile Timers.Alarm alarm = () -> {};
    private volatile boolean running;

    // These belong to the node's thread.
    private boolean whole = true;
    private boolean underWay;
    private boolean again;
    private long measuredNanos;
    private float load;

    /** {@code excessBytes} is what its workers take beyond the sum of their copies. */
    record Health(boolean impaired, long excessBytes) {}

    NodeReporter(Node node) {
        this.node = node;
        this.measuredNanos = node.timers.nanoTime();
    }

    void start(Supplier<Health> ofTheServer) {
        health = ofTheServer;
        running = true;
        tick();
    }

    void soon() {
        if (running && due.compareAndSet(false, true)) {
            node.thread.execute(this::report);
        }
    }

    @Override
    public void close() {
        running = false;
        alarm.cancel();
    }

    private void tick() {
        if (running) {
            alarm = node.timers.after(PERIOD_NANOS, this::tick);
            soon();
        }
    }

    private void report() {
        due.set(false);
        again = underWay;
        if (underWay) {
            return;
        }
        NodeLink leader = node.roster.leaderLink();
        Health present = health.get();
        NodeReport.Builder report = NodeReport.newBuilder()
                .setNode(node.id())
                .setWhole(whole && leader != null)
                .setLeaving(node.leaving)
                .setImpaired(present.impaired)
                .setExcessBytes(present.excessBytes);
        long now = node.timers.nanoTime();
        if (report.getWhole() || now - measuredNanos >= PERIOD_NANOS * 3 / 4) {
            load = (float) node.held.addUses(report, now, Math.max(PERIOD_NANOS / 2, now - measuredNanos));
            measuredNanos = now;
        }
        node.held.addChanges(report);
        whole = leader == null;
        if (leader != null) {
            underWay = true;
            leader.ask(NodeMethod.REPORT, report.setLoad(load).build(), ReportReceipt.parser(), TIMEOUT)
                    .whenCompleteAsync(
                            (receipt, failure) -> ended(failure == null ? receipt : null, report.getLeaving()),
                            node.thread);
        }
    }

    private void ended(@Nullable ReportReceipt receipt, boolean leaving) {
        underWay = false;
        whole = receipt == null || receipt.getWantsWhole();
        if (!whole) {
            known.complete(true);
            if (leaving && receipt != null && receipt.getHandingOver() == 0) {
                handedOver.complete(
                        receipt.getLeftBehind() == 0
                                ? "other nodes have loaded this one's hot models"
                                : "no other node could take " + Units.count(receipt.getLeftBehind(), "hot model"));
            }
        }
        if (whole || leaving) {
            node.timers.after(whole && known.isDone() ? 5 * RETRY_NANOS : RETRY_NANOS, this::soon);
        } else if (again) {
            soon();
        }
    }
}
