package dev.glasshive.cluster.leader;

import dev.glasshive.cluster.wire.Key;
import dev.glasshive.cluster.wire.ReplicaCommand;
import dev.glasshive.cluster.wire.ReplicaRecord;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** The writes and commands of a {@link LeaderController}. No method blocks. */
public interface LeaderEffects {
    /** Stores or deletes a replica's record. Even after the future has failed, the write is retried until the term ends. */
    CompletableFuture<?> record(String node, Key key, Optional<ReplicaRecord> record);

    /** Sends a command to a node, whose next report shows the result. */
    CompletableFuture<?> command(String node, ReplicaCommand command);
}
