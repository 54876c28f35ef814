package dev.glasshive.cluster.leader;

import dev.glasshive.cluster.wire.CopyRecord;
import dev.glasshive.cluster.wire.Facts;
import dev.glasshive.cluster.wire.Key;
import dev.glasshive.cluster.wire.NodeReport;
import dev.glasshive.cluster.wire.PlaceReply;
import dev.glasshive.cluster.wire.PlaceRequest;
import dev.glasshive.cluster.wire.ReportReceipt;
import dev.glasshive.common.Timers;
import dev.glasshive.scheduler.Scheduler;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One term of a leader. The nodes' reports are the truth, which it passes to a scheduler whose hosts they are, and to
 * etcd. Its state belongs to the scheduler's thread, to which the public methods post.
 */
public final class LeaderController implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(LeaderController.class);
    private static final long TICK_NANOS = TimeUnit.SECONDS.toNanos(1);
    /** Nodes report every second. */
    private static final long SILENCE_NANOS = TimeUnit.SECONDS.toNanos(4);

    final Scheduler scheduler;
    final Timers timers;
    final LeaderEffects effects;
    final Map<String, TrackedNode> nodes = new HashMap<>();
    /** Those that have a copy or an order. */
    final Map<Key, TrackedModel> models = new HashMap<>();

    final Balancer balancer = new Balancer(this);
    int usableNodes;
    int modelsLoaded;
    boolean closed;

    private final Executor thread;
    /** What etcd had when the term began, for each node that has not reported yet. */
    private final Map<String, Map<Key, CopyRecord>> inherited;

    private Timers.Alarm nextTick = () -> {};
    private volatile ClusterTotals totals = ClusterTotals.NONE;

    /** A member of the cluster. */
    public record Node(String id, long capacityBytes, int loadsAtOnce) {}

    /** {@code thread} is the scheduler's, which has no hosts yet. */
    public LeaderController(
            Scheduler scheduler,
            Executor thread,
            Timers timers,
            LeaderEffects effects,
            List<Node> members,
            Map<String, Map<Key, CopyRecord>> recorded) {
        this.scheduler = scheduler;
        this.thread = thread;
        this.timers = timers;
        this.effects = effects;
        this.inherited = new HashMap<>(recorded);
        members.forEach(this::joined);
        post(() -> {
            List.copyOf(inherited.keySet()).stream()
                    .filter(id -> !nodes.containsKey(id))
                    .forEach(this::eraseInherited);
            tick();
        });
    }

    public void joined(Node node) {
        post(() -> nodes.put(node.id(), new TrackedNode(this, node)));
    }

    public void left(String id) {
        post(() -> {
            Optional.ofNullable(nodes.remove(id)).ifPresent(TrackedNode::leave);
            eraseInherited(id);
        });
    }

    public CompletableFuture<ReportReceipt> report(NodeReport report) {
        return CompletableFuture.supplyAsync(
                () -> {
                    TrackedNode node = closed ? null : nodes.get(report.getNode());
                    if (node == null || (node.wantsWhole && !report.getWhole())) {
                        return ReportReceipt.newBuilder().setWantsWhole(true).build();
                    }
                    node.take(report, Objects.requireNonNullElse(inherited.remove(node.id), Map.of()));
                    return node.leaving ? balancer.handOver(node) : ReportReceipt.getDefaultInstance();
                },
                thread);
    }

    /** Completes once a node has been chosen, and etcd has that. The load may still be to come. */
    public CompletableFuture<PlaceReply> place(PlaceRequest request) {
        CompletableFuture<PlaceReply> reply = new CompletableFuture<>();
        thread.execute(() -> {
            request.getUnreachableList().stream()
                    .map(nodes::get)
                    .filter(Objects::nonNull)
                    .forEach(TrackedNode::suspect);
            if (closed) {
                reply.complete(PlaceReply.getDefaultInstance());
            } else {
                model(request.getFacts()).await(reply, request.getFailedOnList());
            }
        });
        return reply;
    }

    /** As of the last second. */
    public ClusterTotals totals() {
        return totals;
    }

    /** The term has ended. Nothing more is written or ordered. */
    @Override
    public void close() {
        post(() -> {
            closed = true;
            nextTick.cancel();
            giveUpAll();
            nodes.values().forEach(TrackedNode::leave);
        });
    }

    void post(Runnable task) {
        thread.execute(() -> {
            try {
                if (!closed) {
                    task.run();
                }
            } catch (RuntimeException e) {
                LOG.error("the cluster's leader failed in an unforeseen way", e);
            }
        });
    }

    TrackedModel model(Facts facts) {
        return models.computeIfAbsent(facts.getKey(), key -> new TrackedModel(this, facts));
    }

    /** Whether a node is usable, or has only just joined. */
    boolean hasHope() {
        return usableNodes > 0 || nodes.values().stream().anyMatch(node -> !node.hasReported && !node.silent);
    }

    /** Whoever waits for a node loads their model themselves. */
    void giveUpAll() {
        models.values().stream()
                .filter(model -> model.askerCount() > 0 || model.order != null)
                .toList()
                .forEach(TrackedModel::giveUp);
    }

    private void eraseInherited(String id) {
        Objects.requireNonNullElse(inherited.remove(id), Map.<Key, CopyRecord>of())
                .keySet()
                .forEach(key -> effects.record(id, key, Optional.empty()));
    }

    private void tick() {
        nextTick = timers.after(TICK_NANOS, () -> post(this::tick));
        long now = timers.nanoTime();
        long capacity = 0;
        long used = 0;
        int copies = 0;
        int reporting = 0;
        for (TrackedNode node : nodes.values()) {
            if (now - node.heardNanos > SILENCE_NANOS) {
                node.suspect();
            }
            capacity += node.capacityBytes;
            used += node.bytes + node.excessBytes;
            copies += node.copies.size();
            reporting += node.hasReported && !node.silent ? 1 : 0;
        }
        totals = new ClusterTotals(nodes.size(), reporting, usableNodes, capacity, used, modelsLoaded, copies);
        if (!hasHope()) {
            giveUpAll();
        }
        balancer.review();
    }
}
