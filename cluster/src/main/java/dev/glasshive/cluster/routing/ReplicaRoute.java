package dev.glasshive.cluster.routing;

import dev.glasshive.cluster.membership.MemberList;
import dev.glasshive.cluster.membership.NodeLink;
import dev.glasshive.cluster.protocol.ContractDescriptor;
import dev.glasshive.cluster.protocol.Envelope;
import dev.glasshive.cluster.wire.Key;
import dev.glasshive.cluster.wire.ReplicaRecord;
import dev.glasshive.core.model.ModelState;
import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.model.VersionKey;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** The replicas of one version on other nodes, as etcd and those nodes have reported them. Thread-safe. */
final class ReplicaRoute {
    /** Kept so that a forward need not build it. */
    final Key wireKey;
    /** The requests that have been forwarded and not yet answered. */
    final AtomicInteger inFlight = new AtomicInteger();
    /** The version's contract, or null until a node that holds the version has been asked for it. */
    volatile @Nullable ContractDescriptor descriptor;
    /** An immutable map by node id. It is empty for a moment while the route is added or removed. */
    volatile Map<String, ReplicaRecord> replicas = Map.of();

    /** Whether {@link ReplicaContents} has been told of the present replicas. */
    volatile boolean isCompared;

    ReplicaRoute(VersionKey key) {
        wireKey = Envelope.write(key);
    }

    /** Returns the best state among the replicas on current members: loaded, then loading, then quarantined. */
    ModelStatus status(MemberList members) {
        ModelStatus best = ModelStatus.COLD;
        for (Map.Entry<String, ReplicaRecord> replica : replicas.entrySet()) {
            if (members.link(replica.getKey()) == null) {
                continue;
            }
            ReplicaRecord record = replica.getValue();
            if (record.getState() == ReplicaRecord.State.LOADED) {
                return ModelStatus.LOADED;
            } else if (record.getState() == ReplicaRecord.State.LOADING) {
                best = ModelStatus.LOADING;
            } else if (best.state() == ModelState.COLD) {
                best = new ModelStatus(ModelState.QUARANTINED, record.getReason());
            }
        }
        return best;
    }

    /**
     * Picks the reachable node with the best state and, among those, the fewest open calls. Returns null if there is
     * none.
     */
    @Nullable
    NodeLink pick(MemberList members) {
        NodeLink best = null;
        long least = Long.MAX_VALUE;
        for (Map.Entry<String, ReplicaRecord> replica : replicas.entrySet()) {
            NodeLink link = members.link(replica.getKey());
            if (link != null && link.isUsable()) {
                // The random part breaks ties.
                long cost = (rankOf(replica.getValue()) << 48)
                        + ((long) link.openCalls() << 8)
                        + ThreadLocalRandom.current().nextInt(256);
                if (cost < least) {
                    least = cost;
                    best = link;
                }
            }
        }
        return best;
    }

    boolean isLoadedOn(String node) {
        ReplicaRecord record = replicas.get(node);
        return record != null && record.getState() == ReplicaRecord.State.LOADED;
    }

    private static long rankOf(ReplicaRecord record) {
        return switch (record.getState()) {
            case LOADED -> 0;
            case LOADING -> 1;
            default -> 2;
        };
    }
}
