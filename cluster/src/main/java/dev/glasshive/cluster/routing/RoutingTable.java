package dev.glasshive.cluster.routing;

import dev.glasshive.cluster.protocol.ContractDescriptor;
import dev.glasshive.cluster.protocol.ReplicaId;
import dev.glasshive.cluster.wire.ReplicaRecord;
import dev.glasshive.core.model.VersionKey;
import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.model.catalog.ClusterVersionView;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The route of each version that another node holds. Requests read only this, and never wait for etcd. Thread-safe. */
public final class RoutingTable {
    private final Catalog catalog;
    private final Map<VersionKey, ReplicaRoute> routes = new ConcurrentHashMap<>();

    public RoutingTable(Catalog catalog) {
        this.catalog = catalog;
    }

    @Nullable
    ReplicaRoute find(VersionKey key) {
        return routes.get(key);
    }

    /**
     * Sets or removes a replica, by what etcd or the replica's own node says.
     *
     * @param descriptor null unless the node has just sent its contract
     */
    public void update(ReplicaId replica, Optional<ReplicaRecord> record, @Nullable ContractDescriptor descriptor) {
        routes.compute(replica.key(), (key, known) -> {
            ReplicaRoute route = known == null ? new ReplicaRoute(key) : known;
            Map<String, ReplicaRecord> replicas = new HashMap<>(route.replicas);
            replicas.compute(replica.node(), (node, old) -> record.orElse(null));
            route.isCompared = route.isCompared && replicas.equals(route.replicas);
            route.replicas = Map.copyOf(replicas);
            ContractDescriptor before = route.descriptor;
            boolean outdated = before != null
                    && route.isLoadedOn(replica.node())
                    && record.orElseThrow().getContract() != before.digest();
            route.descriptor = descriptor != null || outdated ? descriptor : before;
            return replicas.isEmpty() ? null : route;
        });
        notifyVersion(replica.key(), false);
    }

    /** Tells the version that its replicas elsewhere have changed; {@code lost} if a node that held one has gone. */
    public void notifyVersion(VersionKey key, boolean lost) {
        catalog.lookUp(key).ifPresent(version -> new ClusterVersionView(version).elsewhereChanged(lost));
    }
}
