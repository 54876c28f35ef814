package dev.glasshive.core.model;

import java.util.Optional;

/** Something that has happened to a version on one node, and that the other nodes need to know. */
public sealed interface ReplicaNotice {
    /** {@code forModel} names the model that needed the room, and is empty if none did. */
    record Evicted(int worker, String reason, String forModel) implements ReplicaNotice {}

    /** {@code state} is the one in which the failure has left the version, if it has changed the version's state. */
    record Failed(String reason, Optional<ModelState> state) implements ReplicaNotice {}

    /** An input with this hash crashes workers. */
    record Blamed(String payloadHash) implements ReplicaNotice {}
}
