package dev.glasshive.cluster.leader;

import dev.glasshive.cluster.wire.CopyCommand;
import dev.glasshive.cluster.wire.CopyRecord;
import dev.glasshive.cluster.wire.Key;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** What a {@link LeaderController} does to the world. No method blocks. */
public interface LeaderEffects {
    /** Stores or deletes a copy's record, as long as this is the leader. It keeps trying after its result has failed. */
    CompletableFuture<?> record(String node, Key key, Optional<CopyRecord> record);

    /** The node's next report tells what has come of it. */
    CompletableFuture<?> command(String node, CopyCommand command);
}
