package dev.glasshive.cluster.protocol;

import dev.glasshive.core.model.VersionKey;
import java.util.Optional;

/** Identifies one node's replica of one version. */
public record ReplicaId(String node, VersionKey key) {
    /** Returns empty if the key in etcd is malformed. */
    public static Optional<ReplicaId> parse(String etcdKey) {
        String[] parts = etcdKey.substring(ClusterKeys.REPLICAS.length()).split("/", 3);
        return parts.length < 3
                ? Optional.empty()
                : Optional.of(new ReplicaId(parts[0], new VersionKey(parts[2], parts[1])));
    }

    public String etcdKey() {
        return ClusterKeys.REPLICAS + node + "/" + key.version() + "/" + key.name();
    }
}
