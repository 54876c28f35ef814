package dev.glasshive.forest.onnx;

import dev.glasshive.inference.DataType;
import dev.glasshive.inference.ModelException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.DoubleBinaryOperator;
import java.util.function.DoubleUnaryOperator;

/**
 * Operators that change each element by itself. They compute in doubles: for FP32 operands, one sum, difference, product or
 * quotient of doubles rounds to what that of floats gives.
 */
final class Elementwise {
    private Elementwise() {}

    /** To FP32 or FP64, or to the type that it has. */
    static Value cast(GraphPlan plan, Value in, DataType to) throws ModelException {
        if (in.type() == to) {
            return in;
        }
        return plan.add(to, in.columns(), GraphPlan.ELEMENT_NANOS * in.columns(), List.of(in), run -> {
            ByteBuffer out = run.allocate(to, in.columns());
            for (int i = 0; out.hasRemaining(); i++) {
                if (in.type() == DataType.INT64 && to == DataType.FP32) {
                    // By way of a double, a large integer would be rounded twice.
                    out.putFloat((float) run.data(in).getLong(i * Long.BYTES));
                } else {
                    Constant.put(out, to, run.get(in, i));
                }
            }
            return out;
        });
    }

    /** ONNX-ML's operators take integers as FP32. */
    static Value floating(GraphPlan plan, Value in) throws ModelException {
        return in.type().isFloatingPoint() ? in : cast(plan, in, DataType.FP32);
    }

    static Value map(GraphPlan plan, Value in, DoubleUnaryOperator function) throws ModelException {
        return plan.add(in.type(), in.columns(), GraphPlan.EXP_NANOS * in.columns(), List.of(in), run -> {
            ByteBuffer out = run.allocate(in.type(), in.columns());
            for (int i = 0; out.hasRemaining(); i++) {
                Constant.put(out, in.type(), function.applyAsDouble(run.get(in, i)));
            }
            return out;
        });
    }

    static Value combine(GraphPlan plan, Node node, Value left, Value right, DoubleBinaryOperator operator)
            throws ModelException {
        node.require(
                left.type().isFloatingPoint()
                        && left.type() == right.type()
                        && left.columns() == right.columns()
                        && left.matrix() == right.matrix()
                        && plan.haveSameRows(left, right),
                "does not take FP32 or FP64 values of one shape");
        return plan.add(
                left.type(), left.columns(), GraphPlan.ELEMENT_NANOS * left.columns(), List.of(left, right), run -> {
                    ByteBuffer out = run.allocate(left.type(), left.columns());
                    for (int i = 0; out.hasRemaining(); i++) {
                        Constant.put(out, left.type(), operator.applyAsDouble(run.get(left, i), run.get(right, i)));
                    }
                    return out;
                });
    }

    static Value broadcast(GraphPlan plan, Node node, Value in, Constant constant, DoubleBinaryOperator operator)
            throws ModelException {
        List<Long> shape = constant.shape();
        node.require(in.type().isFloatingPoint() && in.type() == constant.type(), "does not take FP32 or FP64 alone");
        node.require(
                shape.size() < 2 || (shape.size() == 2 && shape.get(0) == 1 && in.matrix()),
                "has a constant that is not one row");
        return byColumn(plan, node, in, constant.values(), operator);
    }

    /** Combines each element with its column's constant, or with the only one. */
    static Value byColumn(GraphPlan plan, Node node, Value in, double[] constants, DoubleBinaryOperator operator)
            throws ModelException {
        node.require(
                constants.length == 1 || constants.length == in.columns(), "does not have a constant for each column");
        DataType type = in.type();
        int at = plan.store(type, constants);
        int stride = constants.length == 1 ? 0 : type.width();
        return plan.add(type, in.columns(), GraphPlan.ELEMENT_NANOS * in.columns(), List.of(in), run -> {
            ByteBuffer out = run.allocate(type, in.columns());
            for (int i = 0; out.hasRemaining(); ) {
                for (int column = 0; column < in.columns(); column++) {
                    double constant = Constant.get(run.constants, type, at + column * stride);
                    Constant.put(out, type, operator.applyAsDouble(run.get(in, i++), constant));
                }
            }
            return out;
        });
    }

    static Value scale(GraphPlan plan, Node node, Value in) throws IOException, ModelException {
        double[] offsets = node.get("offset").floats();
        double[] scales = node.get("scale").floats();
        node.require(offsets.length == scales.length, "does not have an offset for each scale");
        Value values = floating(plan, in);
        if (values.type() == DataType.FP32 && offsets.length == in.columns()) {
            return scaleFloats(plan, values, offsets, scales);
        }
        Value centred = byColumn(plan, node, values, offsets, (x, offset) -> x - offset);
        return cast(plan, byColumn(plan, node, centred, scales, (x, scale) -> x * scale), DataType.FP32);
    }

    /** The usual case in one pass, since two general ones take longer than a small model after them. */
    private static Value scaleFloats(GraphPlan plan, Value in, double[] offsets, double[] scales)
            throws ModelException {
        int offsetsAt = plan.store(DataType.FP32, offsets);
        int scalesAt = plan.store(DataType.FP32, scales);
        int rowBytes = in.columns() * Float.BYTES;
        return plan.add(DataType.FP32, in.columns(), GraphPlan.ELEMENT_NANOS * in.columns(), List.of(in), run -> {
            ByteBuffer data = run.data(in);
            ByteBuffer out = run.allocate(DataType.FP32, in.columns());
            for (int rowAt = 0; rowAt < out.limit(); rowAt += rowBytes) {
                for (int at = 0; at < rowBytes; at += Float.BYTES) {
                    float centred = data.getFloat(rowAt + at) - run.constants.getFloat(offsetsAt + at);
                    out.putFloat(rowAt + at, centred * run.constants.getFloat(scalesAt + at));
                }
            }
            return out;
        });
    }

    static Value impute(GraphPlan plan, Node node, Value in) throws IOException, ModelException {
        node.require(in.type() == DataType.FP32, "does not take FP32");
        double missing = node.get("replaced_value_float").real();
        return byColumn(
                plan,
                node,
                in,
                node.get("imputed_value_floats").floats(),
                (x, imputed) -> x == missing || (Double.isNaN(x) && Double.isNaN(missing)) ? imputed : x);
    }
}
