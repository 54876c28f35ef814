package dev.glasshive.cluster.leader;

import dev.glasshive.cluster.membership.Member;
import dev.glasshive.cluster.wire.Key;
import dev.glasshive.cluster.wire.NodeReport;
import dev.glasshive.cluster.wire.PlaceReply;
import dev.glasshive.cluster.wire.PlaceRequest;
import dev.glasshive.cluster.wire.ReplicaRecord;
import dev.glasshive.cluster.wire.ReportReceipt;
import dev.glasshive.cluster.wire.VersionFacts;
import dev.glasshive.scheduler.Scheduler;
import dev.glasshive.time.Timers;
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
 * The leader's state for one term. The nodes' reports are the truth: this passes them to a scheduler whose hosts are
 * the nodes, and writes them to etcd. Only the scheduler's thread touches the state, and the public methods post to it.
 */
public final class LeaderController implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(LeaderController.class);
    private static final long TICK_NANOS = TimeUnit.SECONDS.toNanos(1);
    /** Nodes report every second. One that has been silent for this long gets no new replicas. */
    private static final long REPORT_TIMEOUT_NANOS = TimeUnit.SECONDS.toNanos(4);

    final Scheduler scheduler;
    final Timers timers;
    final LeaderEffects effects;
    final Map<String, TrackedNode> nodes = new HashMap<>();
    /** The versions that have a replica or a pending demand for one. */
    final Map<Key, TrackedModel> models = new HashMap<>();

    final UseHistories useHistories = new UseHistories();

    final Balancer balancer = new Balancer(this);
    int usableNodes;
    int modelsLoaded;
    boolean closed;

    private final Executor thread;
    /** What etcd had when the term began, for each node that has not reported yet. */
    private final Map<String, Map<Key, ReplicaRecord>> inherited;

    private Timers.Alarm ticks = () -> {};
    private volatile ClusterTotals totals = ClusterTotals.NONE;

    /** {@code thread} is the scheduler's thread. The scheduler must have no hosts yet. */
    public LeaderController(
            Scheduler scheduler,
            Executor thread,
            Timers timers,
            LeaderEffects effects,
            List<Member> members,
            Map<String, Map<Key, ReplicaRecord>> recorded) {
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
            ticks = timers.every(TICK_NANOS, this::post, this::tick);
            tick();
        });
    }

    public void joined(Member node) {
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
                    if (node == null || (node.wantsFull && !report.getFull())) {
                        return ReportReceipt.newBuilder().setWantsFull(true).build();
                    }
                    node.onReport(report, Objects.requireNonNullElse(inherited.remove(node.id), Map.of()));
                    return node.leaving ? balancer.handOver(node) : ReportReceipt.getDefaultInstance();
                },
                thread);
    }

    /** Completes once a node has been chosen and etcd has stored the choice. The load may not have begun yet. */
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

    /** Returns the totals of the last tick, which is at most a second ago. */
    public ClusterTotals totals() {
        return totals;
    }

    /** Ends the term. Nothing more is written to etcd or sent to a node. */
    @Override
    public void close() {
        post(() -> {
            closed = true;
            ticks.cancel();
            abandonAll();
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

    TrackedModel model(VersionFacts facts) {
        return models.computeIfAbsent(facts.getKey(), key -> new TrackedModel(this, facts));
    }

    /** Whether some node is usable, or has just joined and may become usable with its first report. */
    boolean mayHaveUsableNode() {
        return usableNodes > 0 || nodes.values().stream().anyMatch(node -> !node.hasReported && !node.silent);
    }

    /** Tells each node that waits for a placement to load the model itself. */
    void abandonAll() {
        models.values().stream()
                .filter(model -> model.waiterCount() > 0 || model.demand != null)
                .toList()
                .forEach(TrackedModel::abandon);
    }

    private void eraseInherited(String id) {
        Objects.requireNonNullElse(inherited.remove(id), Map.<Key, ReplicaRecord>of())
                .keySet()
                .forEach(key -> effects.record(id, key, Optional.empty()));
    }

    private void tick() {

        long now = timers.nanoTime();
        long capacity = 0;
        long used = 0;
        int replicas = 0;
        int reporting = 0;
        for (TrackedNode node : nodes.values()) {
            if (now - node.lastReportNanos > REPORT_TIMEOUT_NANOS) {
                node.suspect();
            }
            capacity += node.capacityBytes;
            used += node.bytes + node.excessBytes;
            replicas += node.replicas.size();
            reporting += node.hasReported && !node.silent ? 1 : 0;
        }
        totals = new ClusterTotals(nodes.size(), reporting, usableNodes, capacity, used, modelsLoaded, replicas);
        if (!mayHaveUsableNode()) {
            abandonAll();
        }
        balancer.review();
    }
}
