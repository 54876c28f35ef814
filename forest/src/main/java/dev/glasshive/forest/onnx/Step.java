package dev.glasshive.forest.onnx;

import dev.glasshive.inference.ModelException;
import java.nio.ByteBuffer;

/**
 * Computes one {@link Value}.
 *
 * @param operands the earlier steps whose data it reads
 * @param nanosPerRow a bound on its time, apart from that of a forest
 */
@SuppressWarnings("ArrayRecordComponent") // a list would cost each loaded model more heap
record Step(int[] operands, long nanosPerRow, Kernel kernel) {
    /** A loaded model keeps its kernels, so one must not capture a {@link Node} or an array of weights. */
    interface Kernel {
        /** Returns the value's data, in a buffer from {@link BlockState#allocate}. */
        ByteBuffer compute(BlockState run) throws ModelException;
    }
}
