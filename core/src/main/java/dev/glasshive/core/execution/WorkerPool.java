package dev.glasshive.core.execution;

import java.nio.file.Path;

/**
 * The workers that one interpreter runs. They start when they are needed.
 *
 * @param runtime the name of the runtime whose models they load
 * @param size the most workers that the pool may have
 */
public record WorkerPool(String runtime, Path interpreter, int size) {
    /** The compute slots of each worker, since an interpreter runs one thread at a time. */
    public static final int SLOTS = 1;
}
