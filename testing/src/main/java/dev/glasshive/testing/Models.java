package dev.glasshive.testing;

import static dev.glasshive.inference.DataType.FP32;
import static dev.glasshive.inference.DataType.INT64;
import static dev.glasshive.testing.OnnxGraph.ANY;
import static dev.glasshive.testing.Tensors.shape;

import dev.glasshive.inference.DataType;
import java.util.List;

/** Models that many tests use. Each takes {@code x} and gives {@code y}. */
public final class Models {
    private Models() {}

    public static OnnxGraph identity(DataType type) {
        return new OnnxGraph()
                .inputOfAnyRank("x", type)
                .node("Identity", "x", "y")
                .outputOfAnyRank("y", type);
    }

    /** Rows of any width, times a factor. */
    public static OnnxGraph times(float factor) {
        return rows().weights(Tensors.floats("factor", shape(), factor)).node("Mul", "x factor", "y");
    }

    /** Mixes rows: it subtracts the mean of the batch. */
    public static OnnxGraph centring() {
        return rows().node("ReduceMean", "x", "mean", "axes", List.of(0L)).node("Sub", "x mean", "y");
    }

    /** Looks indices up among 10, 20 and 30, and fails on one that is out of range. */
    public static OnnxGraph lookup() {
        return new OnnxGraph()
                .input("x", INT64, ANY)
                .weights(Tensors.longs("table", shape(3), 10, 20, 30))
                .node("Gather", "table x", "y")
                .output("y", INT64, ANY);
    }

    /** Divides by -1. The least INT64 overflows, which on x86 kills the process. */
    public static OnnxGraph negating() {
        return new OnnxGraph()
                .input("x", INT64, ANY)
                .weights(Tensors.longs("minus", shape(1), -1))
                .node("Div", "x minus", "y")
                .output("y", INT64, ANY);
    }

    /** Goes round a loop as often as its one INT64 says, and gives that number back. */
    public static OnnxGraph looping() {
        OnnxGraph body = new OnnxGraph()
                .input("turn", INT64)
                .input("more", DataType.BOOL)
                .input("kept", INT64, 1)
                .node("Identity", "more", "still")
                .node("Identity", "kept", "passed")
                .outputOfAnyRank("still", DataType.BOOL)
                .outputOfAnyRank("passed", INT64);
        return new OnnxGraph()
                .input("x", INT64, 1)
                .node("Loop", "x  x", "y", "body", body)
                .output("y", INT64, 1);
    }

    /** Fills as many floats with ones as its one INT64 says, and gives only the largest of them. */
    public static OnnxGraph allocating() {
        return new OnnxGraph()
                .input("x", DataType.INT64, 1)
                .output("y", DataType.FP32, 1)
                .weights(Tensors.floats("one", Tensors.shape(1), 1))
                .node("Expand", "one x", "ones")
                .node("ReduceMax", "ones", "y");
    }

    /** Keeps another 4 KB in each of as many turns of a loop as its one INT64 says, and gives the largest value. */
    public static OnnxGraph accumulating() {
        OnnxGraph body = new OnnxGraph()
                .input("turn", INT64)
                .input("more", DataType.BOOL)
                .weights(Tensors.longs("width", Tensors.shape(1), 512))
                .node("Identity", "more", "still")
                .node("Expand", "turn width", "row")
                .outputOfAnyRank("still", DataType.BOOL)
                .outputOfAnyRank("row", INT64);
        return new OnnxGraph()
                .input("x", INT64, 1)
                .weights(Tensors.longs("one", Tensors.shape(), 1))
                .node("Equal", "one one", "go")
                .node("Loop", "x go", "rows", "body", body)
                .node("ReduceMax", "rows", "y")
                .outputOfAnyRank("y", INT64);
    }

    /** A graph from a matrix of floats to another, still without its nodes. */
    public static OnnxGraph rows() {
        return new OnnxGraph().input("x", FP32, ANY, ANY).output("y", FP32, ANY, ANY);
    }
}
