package dev.glasshive.core.repository.source;

import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Brings models' files from a remote store to their local paths. Thread-safe, and no method blocks. */
public interface Downloads {
    /** The start of the message of every failure. A failure's message is all that other nodes learn of it. */
    String FAILED = "it could not be downloaded: ";

    /** Keeps files on the disk. */
    interface Lease {
        /** The load has ended. Unless the model {@code readsFiles} as it runs, they may go if no others can. */
        void loaded(boolean readsFiles);

        void release();
    }

    /** Is told of a transfer, which does not happen if all files are in the cache. */
    interface Listener {
        void started();

        void ended(long bytes);
    }

    /**
     * Provides one version's files, all of one upload. The future fails with an {@link IOException}.
     *
     * @param files the model's own file first. Those that are not in the repository are passed over
     */
    CompletableFuture<Lease> fetch(List<Path> files, Listener listener);

    /** Whether the local copies of these files are what the store has. */
    boolean areCurrent(List<Path> files);
}
