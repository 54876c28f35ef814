package dev.glasshive.forest.onnx;

import dev.glasshive.inference.DataType;
import dev.glasshive.inference.ModelException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;

/** Operators that pick, join or reshape columns without changing their values. */
final class Columns {
    private Columns() {}

    static Value concat(GraphPlan plan, Node node, List<Value> inputs) throws IOException, ModelException {
        long axis = node.get("axis").integer();
        node.require(axis == 1 || axis == -1, "does not join columns");
        List<Value> parts = List.copyOf(inputs);
        DataType type = parts.get(0).type();
        long total = 0;
        for (Value part : parts) {
            node.require(part.matrix() && part.type() == type, "does not take matrices of one type");
            plan.joinRows(parts.get(0), part);
            total += part.columns();
        }
        int columns = (int) total;
        return plan.add(type, total, GraphPlan.ELEMENT_NANOS * total, parts, run -> {
            ByteBuffer out = run.allocate(type, columns);
            for (int row = 0, at = 0; row < run.rows; row++) {
                for (int i = 0; i < parts.size(); i++) {
                    int length = parts.get(i).columns() * type.width();
                    out.put(at, run.data(parts.get(i)), row * length, length);
                    at += length;
                }
            }
            return out;
        });
    }

    static Value extract(GraphPlan plan, Node node, Value in, Constant indices) throws ModelException {
        node.require(indices.type() == DataType.INT64 && indices.shape().size() < 2, "does not have a list of indices");
        for (double index : indices.values()) {
            node.require(index >= 0 && index < in.columns(), "picks a column that its input lacks");
        }
        int columns = indices.values().length;
        int at = plan.store(DataType.FP64, indices.values());
        int width = in.type().width();
        return plan.add(in.type(), columns, GraphPlan.ELEMENT_NANOS * columns, List.of(in), run -> {
            ByteBuffer out = run.allocate(in.type(), columns);
            for (int row = 0; row < run.rows; row++) {
                for (int i = 0; i < columns; i++) {
                    int column = (int) run.constants.getDouble(at + i * Double.BYTES);
                    out.put((row * columns + i) * width, run.data(in), (row * in.columns() + column) * width, width);
                }
            }
            return out;
        });
    }

    /** Only a shape that keeps the rows: [-1, columns], or [-1] for one column. */
    static Value reshape(Node node, Value in, Constant shape) throws ModelException {
        double[] sizes = shape.values();
        node.require(
                shape.type() == DataType.INT64
                        && shape.shape().size() == 1
                        && in.type() != DataType.BYTES
                        && sizes.length <= 2
                        && sizes[0] == -1
                        && in.columns() == (sizes.length == 2 ? sizes[1] : 1),
                "does not keep the rows as they are");
        return new Value(in.step(), in.type(), in.columns(), sizes.length == 2);
    }
}
