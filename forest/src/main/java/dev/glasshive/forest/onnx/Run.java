package dev.glasshive.forest.onnx;

import dev.glasshive.forest.engine.Forest;
import dev.glasshive.inference.Cancellation;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.Tensor;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;

/** The state of one run: the data of the steps so far, and how much more they may allocate. */
final class Run {
    final int rows;
    final Cancellation cancellation;

    /** What {@link Plan#store} has collected. Other runs read it too, so its position must not move. */
    final ByteBuffer constants;

    private final List<Forest> forests;
    private final ByteBuffer[] results;
    private final long maxBytes;
    private long bytes;

    Run(int rows, int steps, ByteBuffer constants, List<Forest> forests, long maxBytes, Cancellation cancellation) {
        this.rows = rows;
        this.results = new ByteBuffer[steps];
        this.constants = constants;
        this.forests = forests;
        this.maxBytes = Math.min(maxBytes, Integer.MAX_VALUE - 8);
        this.cancellation = cancellation;
    }

    Forest forest(int number) {
        return forests.get(number);
    }

    void setResult(int step, ByteBuffer data) {
        results[step] = data.rewind();
    }

    ByteBuffer data(Value value) {
        return results[value.step()];
    }

    /** The element at this index, counted row by row. */
    double get(Value value, int index) {
        return Constant.get(data(value), value.type(), index * value.type().width());
    }

    Tensor tensor(String name, Value value) {
        return new Tensor(name, value.type(), value.shape(rows), data(value));
    }

    ByteBuffer allocate(DataType type, int columns) throws ModelException {
        return allocate((long) rows * columns * type.width());
    }

    ByteBuffer allocate(long size) throws ModelException {
        reserve(size);
        return ByteBuffer.allocate((int) size).order(ByteOrder.LITTLE_ENDIAN);
    }

    double[] doubles(long count) throws ModelException {
        reserve(count * Double.BYTES);
        return new double[(int) count];
    }

    private void reserve(long size) throws ModelException {
        bytes += size;
        checkLimit(bytes);
    }

    void checkLimit(long total) throws ModelException {
        if (total > maxBytes) {
            throw new ModelException("the outputs and intermediate values of " + rows + " rows need at least " + total
                    + " bytes, over the limit of " + maxBytes + " (--max-buffered)");
        }
    }

    void checkCancellation() throws ModelException {
        if (cancellation.isCancelled()) {
            throw new ModelException("the run was cancelled");
        }
    }
}
