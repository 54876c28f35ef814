package dev.glasshive.forest.engine;

import dev.glasshive.inference.Cancellation;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.Tensor;
import java.util.concurrent.atomic.AtomicBoolean;

/** A tree ensemble in its flat form. Thread-safe. */
public final class Forest implements AutoCloseable {
    /** A step takes 1 to 2 ns while the trees are in the cache. This allows for the misses, and for sets. */
    private static final long STEP_NANOS = 8;

    private final Layout layout;
    private final DirectMemory memory;
    private final AtomicBoolean closed = new AtomicBoolean();

    Forest(Layout layout, DirectMemory memory) {
        this.layout = layout;
        this.memory = memory;
    }

    public int features() {
        return layout.features();
    }

    public int outputs() {
        return layout.outputs();
    }

    /** The size of its block outside the heap. */
    public int bytes() {
        return layout.bytes();
    }

    /** The longest that this many rows should take. */
    public long boundNanos(int rows) {
        return (long) ((double) rows * (double) layout.stepsPerRow() * STEP_NANOS);
    }

    /**
     * Adds each tree's leaf to the sums, in the order of the trees and in the forest's precision, as the training
     * libraries do.
     *
     * @param rows FP32 or FP64 values, {@link #features} for each row
     * @param sums {@link #outputs} for each row, which hold the values to start from
     */
    public void addScores(Tensor rows, double[] sums, Cancellation cancellation) throws ModelException {
        int count = sums.length / outputs();
        if ((rows.type() != DataType.FP32 && rows.type() != DataType.FP64)
                || rows.elementCount() != (long) count * features()) {
            throw new ModelException("expected " + count + " rows of " + features() + " features, found " + rows);
        }
        if (closed.get() || !memory.retain()) {
            throw new ModelException("the model has been unloaded");
        }
        try {
            new Scorer(layout, memory.buffer(), new Matrix(rows, features()), sums).run(count, cancellation);
        } finally {
            memory.release();
        }
    }

    /** Frees it once the runs under way have ended. */
    @Override
    public void close() {
        if (closed.compareAndSet(false, true)) {
            memory.release();
        }
    }
}
