package dev.glasshive.server.director;

import dev.glasshive.server.mesh.CopyCommand;
import dev.glasshive.server.mesh.CopyRecord;
import dev.glasshive.server.mesh.Key;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** What a {@link Director} does to the world. No method blocks. */
public interface Effects {
    /** Stores or deletes a copy's record, as long as this is the leader. It keeps trying after its result has failed. */
    CompletableFuture<?> record(String node, Key key, Optional<CopyRecord> record);

    /** The node's next report tells what has come of it. */
    CompletableFuture<?> command(String node, CopyCommand command);
}
