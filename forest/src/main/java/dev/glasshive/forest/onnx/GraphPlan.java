package dev.glasshive.forest.onnx;

import dev.glasshive.forest.engine.DirectMemory;
import dev.glasshive.forest.engine.Forest;
import dev.glasshive.forest.engine.ForestBuilder;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.LoadedModel;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.TensorSpec;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;

/** A graph as steps in their order, with the constants and trees that they read. Nothing is outside the heap until {@link #build}. */
final class GraphPlan {
    /** A bound on the time to read, change and write one element. */
    static final long ELEMENT_NANOS = 20;

    /** A bound on the time for an element that also takes an exponential or a logarithm. */
    static final long EXP_NANOS = 100;

    private static final long MAX_BYTES = 16L * ForestBuilder.MAX_VALUES;

    /** A run computes as many rows at a time as have values of about this size in all. */
    private static final int BLOCK_BYTES = 1 << 20;

    /** A block has at least one row, so this bounds what a run holds besides its inputs and outputs. */
    private static final int MAX_ROW_BYTES = 1 << 25;

    /** What a step, an input, an output or a ZipMap's label takes on the heap, apart from its text. */
    private static final int ITEM_BYTES = 96;

    private final List<TensorSpec> inputSpecs = new ArrayList<>();
    private final List<TensorSpec> outputSpecs = new ArrayList<>();
    private final List<Value> outputs = new ArrayList<>();
    private final List<Step> steps = new ArrayList<>();
    private final List<ForestBuilder> forests = new ArrayList<>();
    private final List<ByteBuffer> constants = new ArrayList<>();

    /** For each value, an earlier one that must have as many rows, or else itself. Following these leads to an input. */
    private final List<Integer> rowSources = new ArrayList<>();

    private int constantBytes;
    private long bytes;
    private long rowBytes;
    private long linearWork;

    /** Changes one row into another. */
    interface RowFunction {
        void apply(double[] in, double[] out);
    }

    /** All inputs must be added before any step. */
    Value addInput(TensorSpec spec, int columns, boolean matrix) throws ModelException {
        count(ITEM_BYTES + (long) spec.name().length());
        rowSources.add(inputSpecs.size());
        inputSpecs.add(spec);
        return new Value(inputSpecs.size() - 1, spec.type(), columns, matrix);
    }

    void addOutput(TensorSpec spec, Value value) throws ModelException {
        count(ITEM_BYTES + (long) spec.name().length());
        for (Object label : spec.classLabels()) {
            count(ITEM_BYTES + (long) label.toString().length());
        }
        outputSpecs.add(spec);
        outputs.add(value);
    }

    /** Adds a step that gives a value of the same rank as its first operand. */
    Value add(DataType type, long columns, long nanosPerRow, List<Value> operands, Step.Kernel kernel)
            throws ModelException {
        if (columns > ForestBuilder.MAX_FEATURES) {
            throw new ModelException("it has a value of more than " + ForestBuilder.MAX_FEATURES + " columns");
        }
        count(ITEM_BYTES + (long) Integer.BYTES * operands.size());
        countForEachRow(type == DataType.BYTES ? 0 : columns * type.width());
        steps.add(new Step(operands.stream().mapToInt(Value::step).toArray(), nanosPerRow, kernel));
        rowSources.add(rowSource(operands.get(0).step()));
        return new Value(
                rowSources.size() - 1, type, (int) columns, operands.get(0).matrix());
    }

    /** Adds a step that applies a function to each row. */
    Value addRowwise(Value in, DataType type, int columns, RowFunction function) throws ModelException {
        return add(type, columns, EXP_NANOS * Math.max(columns, in.columns()), List.of(in), run -> {
            ByteBuffer out = run.allocate(type, columns);
            double[] before = new double[in.columns()];
            double[] after = new double[columns];
            for (int row = 0; row < run.rows; row++) {
                for (int i = 0; i < before.length; i++) {
                    before[i] = run.get(in, row * before.length + i);
                }
                function.apply(before, after);
                for (double value : after) {
                    Constant.put(out, type, value);
                }
            }
            return out;
        });
    }

    /** Adds a step that gives the sums of the trees' leaves, in the type of its input. */
    Value addForest(Value in, ForestBuilder forest, int columns) throws ModelException {
        count(forest.bytes());
        countForEachRow((long) columns * Double.BYTES);
        int number = forests.size();
        Value sums = add(in.type(), columns, ELEMENT_NANOS * columns, List.of(in), run -> {
            ByteBuffer out = run.allocate(in.type(), columns);
            double[] values = new double[run.rows * columns];
            run.forest(number).addScores(run.tensor("features", in), values, run.cancellation);
            for (double value : values) {
                Constant.put(out, in.type(), value);
            }
            return out;
        });
        forests.add(forest);
        return sums;
    }

    /** Keeps numbers as FP32 or FP64, and returns where they will be in {@link BlockState#constants}. */
    int store(DataType type, double[] values) throws ModelException {
        ByteBuffer data = ByteBuffer.allocate(values.length * type.width()).order(ByteOrder.LITTLE_ENDIAN);
        for (double value : values) {
            Constant.put(data, type, value);
        }
        return store(data);
    }

    /** Keeps a whole buffer, and returns where it will be in {@link BlockState#constants}. */
    int store(ByteBuffer data) throws ModelException {
        count(data.capacity());
        constants.add(data.rewind());
        constantBytes += data.capacity();
        return constantBytes - data.capacity();
    }

    /** Notes that ONNX Runtime fails a run in which these two have different numbers of rows. */
    void joinRows(Value a, Value b) {
        int first = rowSource(a.step());
        int second = rowSource(b.step());
        rowSources.set(Math.max(first, second), Math.min(first, second));
    }

    boolean haveSameRows(Value a, Value b) {
        return rowSource(a.step()) == rowSource(b.step());
    }

    /** A run here needs one number of rows, so a graph that could take inputs of different lengths is declined. */
    void checkInputsAreJoined() throws ModelException {
        for (int i = 0; i < inputSpecs.size(); i++) {
            if (rowSource(i) != 0) {
                throw new ModelException("its inputs are not all joined by Concat, which is not supported");
            }
        }
    }

    /** Notes bytes that a step allocates for each row. {@link #add} does so for a result of numbers. */
    void countForEachRow(long more) throws ModelException {
        rowBytes += more;
        if (rowBytes > MAX_ROW_BYTES) {
            throw new ModelException(
                    "the values that it computes for one row take more than " + MAX_ROW_BYTES + " bytes");
        }
    }

    void countLinearWork(long more) {
        linearWork += more;
    }

    /** What its linear models take for one row, counted in multiplications. */
    long linearWork() {
        return linearWork;
    }

    long memoryBytes() {
        return bytes;
    }

    LoadedModel build() throws ModelException {
        List<Forest> built = new ArrayList<>(forests.size());
        DirectMemory memory = DirectMemory.allocate(constantBytes, () -> built.forEach(Forest::close));
        constants.forEach(memory.buffer()::put);
        try {
            for (ForestBuilder forest : forests) {
                built.add(forest.build());
            }
        } catch (ModelException e) {
            memory.release();
            throw e;
        }
        return new OnnxMlModel(
                new Signature(inputSpecs, outputSpecs),
                List.copyOf(steps),
                List.copyOf(outputs),
                built,
                memory,
                (int) Math.max(1, BLOCK_BYTES / Math.max(1, rowBytes)),
                bytes);
    }

    private int rowSource(int step) {
        int source = step;
        while (rowSources.get(source) != source) {
            rowSources.set(source, rowSources.get(rowSources.get(source)));
            source = rowSources.get(source);
        }
        return source;
    }

    private void count(long more) throws ModelException {
        bytes += more;
        if (bytes > MAX_BYTES) {
            throw new ModelException("it takes more than " + MAX_BYTES
                    + " bytes, the most that the forest runtime loads with this heap; raise -Xmx in JAVA_OPTS");
        }
    }
}
