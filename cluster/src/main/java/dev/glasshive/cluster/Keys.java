package dev.glasshive.cluster;

import dev.glasshive.cluster.wire.CopyRecord;
import dev.glasshive.cluster.wire.Key;
import dev.glasshive.core.model.VersionKey;
import java.util.Optional;

/** The cluster's keys in etcd, beside those of the store, and how a copy's is written. */
final class Keys {
    static final String PREFIX = "cluster/";
    /** Holds the leader's id, under its lease. Its revision fences the leader's writes. */
    static final String LEADER = "leader";

    static final String NODES = "nodes/";
    /** Then a node, a version and a model's name. */
    static final String COPIES = "copies/";
    /** Then a node, whose last batch it holds. */
    static final String NOTICES = "notices/";

    /** In characters, for a copy's record and for a notice. */
    static final int LONGEST_REASON = 800;

    private Keys() {}

    /** One node's copy of one version. */
    record Place(String node, Key key) {
        /** Empty if it cannot be understood. */
        static Optional<Place> parse(String name) {
            String[] parts = name.substring(COPIES.length()).split("/", 3);
            return parts.length < 3 ? Optional.empty() : Optional.of(new Place(parts[0], of(parts[2], parts[1])));
        }

        String name() {
            return COPIES + node + "/" + key.getVersion() + "/" + key.getName();
        }
    }

    static Key of(String name, String version) {
        return Key.newBuilder().setName(name).setVersion(version).build();
    }

    static Key of(VersionKey key) {
        return of(key.name(), key.version());
    }

    static VersionKey read(Key key) {
        return new VersionKey(key.getName(), key.getVersion());
    }

    static String encode(CopyRecord record) {
        return (record.getState() + " " + Long.toHexString(record.getContract()) + " " + record.getReason()).strip();
    }

    /** What cannot be understood counts as loading, so that its node is asked. */
    static CopyRecord decode(String value) {
        String[] words = value.split(" ", 3);
        try {
            return CopyRecord.newBuilder()
                    .setState(CopyRecord.State.valueOf(words[0]))
                    .setContract(Long.parseUnsignedLong(words[1], 16))
                    .setReason(words.length > 2 ? words[2] : "")
                    .build();
        } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
            return CopyRecord.getDefaultInstance();
        }
    }
}
