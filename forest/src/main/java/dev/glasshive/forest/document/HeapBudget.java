package dev.glasshive.forest.document;

import dev.glasshive.forest.engine.ForestBuilder;
import dev.glasshive.inference.ModelException;

/** Counts the heap that the parsed form of one file takes, so that no file can exhaust the server's. */
public final class HeapBudget {
    /** About what an object takes, with the entry that refers to it. */
    public static final int OBJECT_BYTES = 64;

    /** What a file may take for each node that a forest may have. */
    private static final int BYTES_PER_NODE = 48;

    private long bytes;

    /** Call this before allocating. */
    public void take(long more) throws ModelException {
        check(more);
        bytes += more;
    }

    /** As {@link #take}, for memory that is soon free again. */
    public void check(long more) throws ModelException {
        ForestBuilder.checkSize((bytes + more) / BYTES_PER_NODE);
    }
}
