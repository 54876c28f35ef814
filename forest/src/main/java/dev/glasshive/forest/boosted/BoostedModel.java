package dev.glasshive.forest.boosted;

import dev.glasshive.forest.document.Quote;
import dev.glasshive.forest.engine.Forest;
import dev.glasshive.inference.Cancellation;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.LoadedModel;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.Tensor;
import dev.glasshive.inference.TensorSpec;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** A loaded XGBoost or LightGBM model. Models with the same inputs and outputs share their description. */
public final class BoostedModel implements LoadedModel {
    /** A run holds about this many sums at a time, however many rows and classes there are. */
    private static final int BLOCK_SUMS = 1 << 16;

    /** Allows for an exponential. */
    private static final long NANOS_PER_SCORE = 40;

    private static final Interner<Signature> SIGNATURES = new Interner<>();
    private static final Interner<List<Output>> OUTPUTS = new Interner<>();

    private final Forest forest;
    private final Signature signature;
    private final List<Output> outputs;
    private final double[] baseMargins;
    private final float missing;

    private BoostedModel(Ensemble ensemble, String input, DataType type, List<Output> outputs, float missing)
            throws ModelException {
        this.baseMargins =
                ensemble.baseMargins().stream().mapToDouble(Double::doubleValue).toArray();
        this.outputs = OUTPUTS.intern(outputs);
        this.missing = missing;
        this.forest = ensemble.trees().build();
        this.signature = SIGNATURES.intern(new Signature(
                List.of(new TensorSpec(
                        input, type, List.of(TensorSpec.FREE, (long) forest.features()), false, List.of())),
                outputs.stream().map(output -> output.spec(baseMargins.length)).toList(),
                ensemble.columns()));
    }

    /** The model with the inputs and outputs of MLServer's runtimes. */
    public static LoadedModel of(Ensemble ensemble) throws ModelException {
        return new BoostedModel(ensemble, "input-0", ensemble.inputType(), ensemble.outputs(), ensemble.missing());
    }

    /** The model with the input and output of Triton's FIL backend. */
    public static LoadedModel of(Ensemble ensemble, FilParameters fil) throws ModelException {
        return new BoostedModel(ensemble, FilParameters.INPUT, DataType.FP32, List.of(fil.output(ensemble)), Float.NaN);
    }

    @Override
    public Signature signature() {
        return signature;
    }

    @Override
    public Optional<String> mergeHazard() {
        return Optional.empty();
    }

    @Override
    public List<Path> dataFiles() {
        return List.of();
    }

    @Override
    public OptionalLong memoryBytes() {
        return OptionalLong.of(forest.bytes());
    }

    @Override
    public OptionalLong boundNanos(InferenceRequest request) {
        Tensor input = request.inputs().get(0);
        int rows = input.elementCount() / forest.features();
        long scores = (long) rows * baseMargins.length * request.outputs().size();
        long copied = Float.isNaN(missing) ? 0 : input.elementCount();
        return OptionalLong.of(forest.boundNanos(rows) + scores * NANOS_PER_SCORE + copied);
    }

    @Override
    public List<Tensor> run(InferenceRequest request, long maxOutputBytes, Cancellation cancellation)
            throws ModelException {
        Tensor input = request.inputs().get(0);
        int rows = input.elementCount() / forest.features();
        int scores = baseMargins.length;
        List<Output> wanted = new ArrayList<>(request.outputs().size());
        for (String name : request.outputs()) {
            wanted.add(output(name));
        }
        ByteBuffer[] buffers = allocate(wanted, rows, Math.min(maxOutputBytes, Integer.MAX_VALUE - 8));
        double[] row = new double[scores];
        int first = 0;
        do {
            int count = Math.min(rows - first, BLOCK_SUMS / scores);
            double[] sums = sums(count == rows ? input : slice(input, first, count), count, cancellation);
            for (int i = 0; i < buffers.length; i++) {
                for (int at = 0; at < sums.length; at += scores) {
                    System.arraycopy(sums, at, row, 0, scores);
                    wanted.get(i).write(row, buffers[i]);
                }
            }
            first += count;
            if (first < rows && cancellation.isCancelled()) {
                throw new ModelException("the run was cancelled");
            }
        } while (first < rows);
        List<Tensor> tensors = new ArrayList<>(buffers.length);
        for (int i = 0; i < buffers.length; i++) {
            Output output = wanted.get(i);
            tensors.add(new Tensor(
                    output.name(), output.type(), new long[] {rows, output.width(scores)}, buffers[i].flip()));
        }
        return tensors;
    }

    @Override
    public void close() {
        forest.close();
    }

    private Output output(String name) throws ModelException {
        for (Output output : outputs) {
            if (output.name().equals(name)) {
                return output;
            }
        }
        throw new ModelException("the model has no output " + Quote.of(name));
    }

    private ByteBuffer[] allocate(List<Output> wanted, int rows, long maxBytes) throws ModelException {
        ByteBuffer[] buffers = new ByteBuffer[wanted.size()];
        long total = 0;
        for (int i = 0; i < buffers.length; i++) {
            long bytes = (long) rows
                    * wanted.get(i).width(baseMargins.length)
                    * wanted.get(i).valueBytes();
            total += bytes;
            if (total > maxBytes) {
                throw new ModelException(
                        "the outputs of " + rows + " rows are over the limit of " + maxBytes + " bytes");
            }
            buffers[i] = ByteBuffer.allocate((int) bytes).order(ByteOrder.LITTLE_ENDIAN);
        }
        return buffers;
    }

    private double[] sums(Tensor input, int rows, Cancellation cancellation) throws ModelException {
        double[] sums = new double[rows * baseMargins.length];
        for (int at = 0; at < sums.length; at += baseMargins.length) {
            System.arraycopy(baseMargins, 0, sums, at, baseMargins.length);
        }
        forest.addScores(Float.isNaN(missing) ? input : withMissingAsNan(input), sums, cancellation);
        return sums;
    }

    private Tensor slice(Tensor input, int first, int rows) {
        int rowBytes = forest.features() * input.type().width();
        return new Tensor(
                input.name(),
                input.type(),
                new long[] {rows, forest.features()},
                input.data().slice(first * rowBytes, rows * rowBytes));
    }

    /** Only XGBoost has such a value, so the input is FP32. */
    private Tensor withMissingAsNan(Tensor input) {
        ByteBuffer copy = ByteBuffer.allocate(input.byteSize()).order(ByteOrder.LITTLE_ENDIAN);
        for (ByteBuffer data = input.data(); data.hasRemaining(); ) {
            float value = data.getFloat();
            copy.putFloat(value == missing ? Float.NaN : value);
        }
        return new Tensor(input.name(), input.type(), input.shape(), copy.flip());
    }
}
