package dev.glasshive.cluster.leader;

import dev.glasshive.cluster.wire.CopyRecord;
import dev.glasshive.cluster.wire.Holding;
import dev.glasshive.cluster.wire.Key;
import dev.glasshive.cluster.wire.NodeReport;
import dev.glasshive.cluster.wire.Use;
import dev.glasshive.scheduler.HostState;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** A node, as the leader keeps it. */
final class TrackedNode {
    final String id;
    final long capacityBytes;
    final HostState host;
    final Map<Key, TrackedReplica> copies = new HashMap<>();
    /** Those that it has been told to free. */
    final Map<Key, TrackedReplica> going = new HashMap<>();

    long bytes;
    long excessBytes;
    long heardNanos;
    boolean hasReported;
    boolean wantsWhole = true;
    boolean silent;
    boolean leaving;

    private final LeaderController director;
    private double load;
    private boolean impaired;
    private boolean usable;
    private boolean gone;

    TrackedNode(LeaderController director, LeaderController.Node node) {
        this.director = director;
        this.id = node.id();
        this.capacityBytes = node.capacityBytes();
        this.heardNanos = director.timers.nanoTime();
        this.host = director.scheduler.addNode(id, capacityBytes, node.loadsAtOnce(), () -> load);
    }

    /** Whether it may get new copies, and its copies count. */
    boolean isUsable() {
        return usable;
    }

    /** Of its memory, if it had so many bytes more. */
    double shareWith(long moreBytes) {
        return (double) (bytes + moreBytes) / (double) capacityBytes;
    }

    /** Until its next report. */
    void suspect() {
        silent = true;
        review();
    }

    /** {@code recorded} is what etcd has of it, if this is its first report of the term. */
    void take(NodeReport report, Map<Key, CopyRecord> recorded) {
        long now = director.timers.nanoTime();
        heardNanos = now;
        hasReported = true;
        wantsWhole = false;
        silent = false;
        if (report.getLeaving() && !leaving) {
            // Each of its models gets one more try.
            copies.values().forEach(copy -> copy.model.pause = null);
        }
        leaving = report.getLeaving();
        impaired = report.getImpaired();
        if (load != report.getLoad() || excessBytes != report.getExcessBytes()) {
            load = report.getLoad();
            excessBytes = report.getExcessBytes();
            host.setExcess(excessBytes);
        }
        review();
        (report.getWhole() ? absentFrom(report, recorded) : report.getGoneList())
                .forEach(key -> erase(key, recorded.containsKey(key)));
        for (Holding holding : report.getHeldList()) {
            Key key = holding.getFacts().getKey();
            Optional.ofNullable(going.remove(key)).ifPresent(TrackedReplica::free);
            TrackedReplica copy = copies.get(key);
            if (copy == null) {
                TrackedModel model = director.model(holding.getFacts());
                copy = new TrackedReplica(
                        model, this, host.adopt(model, holding.getFacts().getBytes()), recorded.get(key));
            }
            copy.take(holding);
        }
        for (Use use : report.getUsesList()) {
            Optional.ofNullable(copies.get(use.getKey())).ifPresent(copy -> copy.take(use, now));
        }
        director.scheduler.noteIdle();
    }

    /** It has left the cluster, or the term has ended. */
    void leave() {
        gone = true;
        review();
        List.copyOf(copies.values()).forEach(TrackedReplica::erase);
        going.values().forEach(TrackedReplica::free);
        going.clear();
        director.scheduler.removeNode(host);
    }

    private List<Key> absentFrom(NodeReport report, Map<Key, CopyRecord> recorded) {
        Set<Key> absent = new HashSet<>(copies.keySet());
        absent.addAll(going.keySet());
        absent.addAll(recorded.keySet());
        report.getHeldList().forEach(holding -> absent.remove(holding.getFacts().getKey()));
        return List.copyOf(absent);
    }

    private void erase(Key key, boolean isRecorded) {
        Optional.ofNullable(going.remove(key)).ifPresent(TrackedReplica::free);
        TrackedReplica copy = copies.get(key);
        if (copy != null) {
            copy.erase();
        } else if (isRecorded) {
            director.effects.record(id, key, Optional.empty());
        }
    }

    private void review() {
        boolean now = hasReported && !silent && !leaving && !impaired && !gone;
        if (now != usable) {
            usable = now;
            director.usableNodes += now ? 1 : -1;
            host.setDraining(!now);
            List.copyOf(copies.values()).forEach(copy -> copy.model.changed());
        }
    }
}
