package dev.glasshive.forest.onnx;

import dev.glasshive.inference.DataType;

/**
 * A tensor of the graph. All have the request's number of rows.
 *
 * @param step the position in the {@link GraphPlan} of the step that gives its data; the inputs come first
 * @param matrix whether its shape is [rows, columns]; otherwise it is [rows], and there is one column
 */
record Value(int step, DataType type, int columns, boolean matrix) {
    long[] shape(int rows) {
        return matrix ? new long[] {rows, columns} : new long[] {rows};
    }
}
