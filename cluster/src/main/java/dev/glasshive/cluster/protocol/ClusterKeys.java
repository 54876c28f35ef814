package dev.glasshive.cluster.protocol;

import dev.glasshive.cluster.wire.ReplicaRecord;

/** The names of the cluster's keys in etcd, and the format of a replica's record there. */
public final class ClusterKeys {
    public static final String PREFIX = "cluster/";
    /** Holds the leader's id, under its lease. Its revision fences the leader's writes. */
    public static final String LEADER = "leader";

    public static final String NODES = "nodes/";
    /** The prefix of the replicas' records; see {@link ReplicaId#etcdKey}. */
    public static final String REPLICAS = "copies/";
    /** Followed by a node's id. The key holds that node's last batch of notices. */
    public static final String NOTICES = "notices/";

    /** Reasons in records and notices are cut to this length, so that a batch fits etcd's limit on a request. */
    public static final int MAX_REASON_CHARS = 800;

    private ClusterKeys() {}

    public static String encode(ReplicaRecord record) {
        return (record.getState() + " " + Long.toHexString(record.getContract()) + " " + record.getReason()).strip();
    }

    /** An unknown state or a malformed value counts as loading, so that the node itself is asked. */
    public static ReplicaRecord decode(String value) {
        String[] words = value.split(" ", 3);
        try {
            return ReplicaRecord.newBuilder()
                    .setState(ReplicaRecord.State.valueOf(words[0]))
                    .setContract(Long.parseUnsignedLong(words[1], 16))
                    .setReason(words.length > 2 ? words[2] : "")
                    .build();
        } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
            return ReplicaRecord.getDefaultInstance();
        }
    }
}
