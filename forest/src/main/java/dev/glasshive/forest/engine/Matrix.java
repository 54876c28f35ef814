package dev.glasshive.forest.engine;

import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Tensor;
import java.nio.ByteBuffer;

/** Reads an FP32 or FP64 tensor as rows of features. */
final class Matrix {
    private final ByteBuffer data;
    private final boolean doubles;
    private final int columns;

    Matrix(Tensor tensor, int columns) {
        this.data = tensor.data();
        this.doubles = tensor.type() == DataType.FP64;
        this.columns = columns;
    }

    double get(int row, int column) {
        int index = row * columns + column;
        return doubles ? data.getDouble(index * Double.BYTES) : data.getFloat(index * Float.BYTES);
    }
}
