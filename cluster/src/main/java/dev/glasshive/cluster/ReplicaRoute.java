package dev.glasshive.cluster;

import dev.glasshive.cluster.wire.CopyRecord;
import dev.glasshive.core.model.ModelState;
import dev.glasshive.core.model.ModelStatus;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** Where one version's requests can go: the other nodes' copies, as etcd and those nodes themselves have told. Thread-safe. */
final class ReplicaRoute {
    /** Those that have been forwarded and not answered. */
    final AtomicInteger underWay = new AtomicInteger();
    /** Null until a node that holds it has been asked. */
    volatile @Nullable ContractDescriptor terms;
    /** By node. Replaced whole. Empty for a moment while the route is made or removed. */
    volatile Map<String, CopyRecord> copies = Map.of();

    /** The best state of a copy on a member. */
    ModelStatus status(MemberList roster) {
        ModelStatus best = ModelStatus.COLD;
        for (Map.Entry<String, CopyRecord> copy : copies.entrySet()) {
            if (roster.link(copy.getKey()) == null) {
                continue;
            }
            CopyRecord record = copy.getValue();
            if (record.getState() == CopyRecord.State.LOADED) {
                return ModelStatus.LOADED;
            } else if (record.getState() == CopyRecord.State.LOADING) {
                best = ModelStatus.LOADING;
            } else if (best.state() == ModelState.COLD) {
                best = new ModelStatus(ModelState.QUARANTINED, record.getReason());
            }
        }
        return best;
    }

    /** Of the nodes that answer, and have it loaded if any has, that with the fewest open calls; null if there is none. */
    @Nullable
    NodeLink pick(MemberList roster) {
        NodeLink best = null;
        long least = Long.MAX_VALUE;
        for (Map.Entry<String, CopyRecord> copy : copies.entrySet()) {
            NodeLink link = roster.link(copy.getKey());
            if (link != null && link.isUsable()) {
                // Chance parts the equally busy.
                long cost = (rankOf(copy.getValue()) << 48)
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
        CopyRecord record = copies.get(node);
        return record != null && record.getState() == CopyRecord.State.LOADED;
    }

    private static long rankOf(CopyRecord record) {
        return switch (record.getState()) {
            case LOADED -> 0;
            case LOADING -> 1;
            default -> 2;
        };
    }
}
