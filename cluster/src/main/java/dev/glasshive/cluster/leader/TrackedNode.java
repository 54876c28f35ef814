package dev.glasshive.cluster.leader;

import dev.glasshive.cluster.membership.Member;
import dev.glasshive.cluster.wire.HeldReplica;
import dev.glasshive.cluster.wire.Key;
import dev.glasshive.cluster.wire.NodeReport;
import dev.glasshive.cluster.wire.ReplicaRecord;
import dev.glasshive.cluster.wire.ReplicaUsage;
import dev.glasshive.scheduler.HostState;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The leader's record of a node. */
final class TrackedNode {
    final String id;
    final long capacityBytes;
    final HostState host;
    final Map<Key, TrackedReplica> replicas = new HashMap<>();
    /** The replicas that the node has been told to free, and has not yet reported as gone. */
    final Map<Key, TrackedReplica> releasing = new HashMap<>();

    long bytes;
    long excessBytes;
    long lastReportNanos;
    boolean hasReported;
    boolean wantsFull = true;
    boolean silent;
    boolean leaving;

    private final LeaderController controller;
    private double load;
    private boolean hasPython;
    private boolean impaired;
    private boolean usable;
    private boolean gone;

    TrackedNode(LeaderController controller, Member node) {
        this.controller = controller;
        this.id = node.id();
        this.capacityBytes = node.capacityBytes();
        this.lastReportNanos = controller.timers.nanoTime();
        this.host = controller.scheduler.addNode(id, capacityBytes, node.loadsAtOnce(), () -> load);
    }

    /** Whether the node may get new replicas, and its replicas count towards a model's number. */
    boolean isUsable() {
        return usable;
    }

    /** Whether the node has what the version needs, and has not just failed to load it. */
    boolean mayLoad(TrackedModel model) {
        return (hasPython || !model.facts.getNeedsPython()) && !model.failedOn.contains(id);
    }

    /** Returns the share of the node's memory that would be used with so many bytes more. */
    double memoryShareWith(long moreBytes) {
        return (double) (bytes + moreBytes) / (double) capacityBytes;
    }

    /** Makes the node unusable until its next report. */
    void suspect() {
        silent = true;
        updateUsable();
    }

    /**
     * {@code recorded} holds the node's records in etcd if this is its first report of the term, and is empty
     * otherwise.
     */
    void onReport(NodeReport report, Map<Key, ReplicaRecord> recorded) {
        long now = controller.timers.nanoTime();
        lastReportNanos = now;
        hasReported = true;
        wantsFull = false;
        silent = false;
        if (report.getLeaving() && !leaving) {
            // Each of a leaving node's models gets one more try at a replica elsewhere.
            replicas.values().forEach(replica -> replica.model.backoff = null);
        }
        leaving = report.getLeaving();
        hasPython = report.getHasPython();
        impaired = report.getImpaired();
        if (load != report.getLoad() || excessBytes != report.getExcessBytes()) {
            load = report.getLoad();
            excessBytes = report.getExcessBytes();
            host.setExcess(excessBytes);
        }
        updateUsable();
        (report.getFull() ? absentFrom(report, recorded) : report.getGoneList())
                .forEach(key -> erase(key, recorded.containsKey(key)));
        for (HeldReplica held : report.getHeldList()) {
            Key key = held.getFacts().getKey();
            Optional.ofNullable(releasing.remove(key)).ifPresent(TrackedReplica::free);
            TrackedReplica replica = replicas.get(key);
            if (replica == null) {
                TrackedModel model = controller.model(held.getFacts());
                replica = new TrackedReplica(
                        model, this, host.adopt(model, held.getFacts().getBytes()), recorded.get(key));
            }
            replica.update(held);
        }
        for (ReplicaUsage usage : report.getUsageList()) {
            Optional.ofNullable(replicas.get(usage.getKey())).ifPresent(replica -> replica.update(usage, now));
        }
        controller.scheduler.noteIdle();
    }

    /** Called when the node has left the cluster, or the term has ended. */
    void leave() {
        gone = true;
        updateUsable();
        List.copyOf(replicas.values()).forEach(TrackedReplica::erase);
        releasing.values().forEach(TrackedReplica::free);
        releasing.clear();
        controller.scheduler.removeNode(host);
    }

    private List<Key> absentFrom(NodeReport report, Map<Key, ReplicaRecord> recorded) {
        Set<Key> absent = new HashSet<>(replicas.keySet());
        absent.addAll(releasing.keySet());
        absent.addAll(recorded.keySet());
        report.getHeldList().forEach(held -> absent.remove(held.getFacts().getKey()));
        return List.copyOf(absent);
    }

    private void erase(Key key, boolean isRecorded) {
        Optional.ofNullable(releasing.remove(key)).ifPresent(TrackedReplica::free);
        TrackedReplica replica = replicas.get(key);
        if (replica != null) {
            replica.erase();
        } else if (isRecorded) {
            controller.effects.record(id, key, Optional.empty());
        }
    }

    private void updateUsable() {
        boolean usableNow = hasReported && !silent && !leaving && !impaired && !gone;
        if (usableNow != usable) {
            usable = usableNow;
            controller.usableNodes += usable ? 1 : -1;
            host.setDraining(!usable);
            List.copyOf(replicas.values()).forEach(replica -> replica.model.changed());
        }
    }
}
