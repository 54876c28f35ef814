package dev.glasshive.forest.onnx;

import dev.glasshive.forest.engine.Forest;
import dev.glasshive.inference.Cancellation;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.Tensor;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;

/** The state of one block of rows: the data of the steps so far. {@link GraphPlan} bounds its size. */
final class BlockState {
    final int rows;
    final Cancellation cancellation;

    /** What {@link GraphPlan#store} has collected. Other runs read it too, so its position must not move. */
    final ByteBuffer constants;

    private final List<Forest> forests;
    private final ByteBuffer[] results;

    BlockState(int rows, int steps, ByteBuffer constants, List<Forest> forests, Cancellation cancellation) {
        this.rows = rows;
        this.results = new ByteBuffer[steps];
        this.constants = constants;
        this.forests = forests;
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

    ByteBuffer allocate(DataType type, int columns) {
        return allocate(rows * columns * type.width());
    }

    ByteBuffer allocate(int size) {
        return ByteBuffer.allocate(size).order(ByteOrder.LITTLE_ENDIAN);
    }

    void checkCancellation() throws ModelException {
        if (cancellation.isCancelled()) {
            throw new ModelException("the run was cancelled");
        }
    }
}
