package dev.glasshive.cluster;

import dev.glasshive.cluster.wire.CopyRecord;
import dev.glasshive.cluster.wire.Key;
import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.model.catalog.Presence;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Every version that another node holds. A request only reads this, and so never waits for etcd. Thread-safe. */
final class RoutingTable {
    private final Catalog catalog;
    private final Map<Key, ReplicaRoute> routes = new ConcurrentHashMap<>();
    /** Exactly what etcd has, by node, this one included. Guarded by the watch's lock. */
    private final Map<String, Map<Key, CopyRecord>> recorded = new HashMap<>();

    RoutingTable(Catalog catalog) {
        this.catalog = catalog;
    }

    @Nullable
    ReplicaRoute find(Key key) {
        return routes.get(key);
    }

    /** Under the watch's lock. */
    Map<String, Map<Key, CopyRecord>> recorded() {
        Map<String, Map<Key, CopyRecord>> copy = new HashMap<>();
        recorded.forEach((node, copies) -> copy.put(node, new HashMap<>(copies)));
        return copy;
    }

    /** Under the watch's lock. A record of this node's own makes no route. */
    void record(Keys.Place place, Optional<CopyRecord> record, boolean own) {
        recorded.compute(place.node(), (node, known) -> {
            Map<Key, CopyRecord> copies = known == null ? new HashMap<>() : known;
            copies.compute(place.key(), (key, old) -> record.orElse(null));
            return copies.isEmpty() ? null : copies;
        });
        if (!own) {
            set(place, record, null);
        }
    }

    /** Under the watch's lock: a node has come or gone, and with it the worth of its records. */
    void review(String node, boolean lost) {
        recorded.getOrDefault(node, Map.of()).keySet().forEach(key -> tell(key, lost));
    }

    /** What a node has said of itself, which etcd may not have yet. {@code terms} is null if it has not given them. */
    void set(Keys.Place place, Optional<CopyRecord> record, @Nullable ContractDescriptor terms) {
        routes.compute(place.key(), (key, known) -> {
            ReplicaRoute route = known == null ? new ReplicaRoute() : known;
            Map<String, CopyRecord> copies = new HashMap<>(route.copies);
            copies.compute(place.node(), (node, old) -> record.orElse(null));
            route.copies = Map.copyOf(copies);
            ContractDescriptor before = route.terms;
            boolean outdated = before != null
                    && route.isLoadedOn(place.node())
                    && record.orElseThrow().getContract() != before.digest();
            route.terms = terms != null || outdated ? terms : before;
            return copies.isEmpty() ? null : route;
        });
        tell(place.key(), false);
    }

    private void tell(Key key, boolean lost) {
        catalog.lookUp(Keys.read(key)).ifPresent(version -> new Presence(version).elsewhereChanged(lost));
    }
}
