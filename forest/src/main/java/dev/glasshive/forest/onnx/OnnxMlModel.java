package dev.glasshive.forest.onnx;

import dev.glasshive.forest.document.Quote;
import dev.glasshive.forest.engine.DirectMemory;
import dev.glasshive.forest.engine.Forest;
import dev.glasshive.inference.Cancellation;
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
import java.util.concurrent.atomic.AtomicBoolean;

/** A loaded {@link GraphPlan}. A run takes only the steps that lead to the outputs that it is asked for, on a block of rows at a time. */
final class OnnxMlModel implements LoadedModel {
    /** A bound on the time to start a step, whatever its rows. */
    private static final long STEP_NANOS = 200;

    private final Signature signature;
    private final List<Step> steps;
    private final List<Value> outputs;
    private final List<Forest> forests;

    /** Freeing it also closes the forests, so a run that has retained it can use each of them in turn. */
    private final DirectMemory constants;

    private final int blockRows;
    private final long memoryBytes;
    private final AtomicBoolean closed = new AtomicBoolean();

    OnnxMlModel(
            Signature signature,
            List<Step> steps,
            List<Value> outputs,
            List<Forest> forests,
            DirectMemory constants,
            int blockRows,
            long memoryBytes) {
        this.signature = signature;
        this.steps = steps;
        this.outputs = outputs;
        this.forests = forests;
        this.constants = constants;
        this.blockRows = blockRows;
        this.memoryBytes = memoryBytes;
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
        return OptionalLong.of(memoryBytes);
    }

    @Override
    public OptionalLong boundNanos(InferenceRequest request) {
        Tensor first = request.inputs().get(0);
        int rows = first.rank() == 0 ? 0 : (int) Math.min(first.dimension(0), Integer.MAX_VALUE);
        double nanos = 0;
        for (int i = 0; i < steps.size(); i++) {
            nanos += STEP_NANOS + (double) rows * (double) steps.get(i).nanosPerRow();
        }
        for (int i = 0; i < forests.size(); i++) {
            nanos += (double) forests.get(i).boundNanos(rows);
        }
        return OptionalLong.of((long) nanos);
    }

    @Override
    public List<Tensor> run(InferenceRequest request, long maxOutputBytes, Cancellation cancellation)
            throws ModelException {
        int rows = rowsOf(request.inputs());
        if (closed.get() || !constants.retain()) {
            throw new ModelException("the model has been unloaded");
        }
        try {
            return compute(request, rows, maxOutputBytes, cancellation);
        } finally {
            constants.release();
        }
    }

    @Override
    public void close() {
        if (closed.compareAndSet(false, true)) {
            constants.release();
        }
    }

    private List<Tensor> compute(InferenceRequest request, int rows, long maxOutputBytes, Cancellation cancellation)
            throws ModelException {
        int inputs = request.inputs().size();
        boolean[] needed = new boolean[inputs + steps.size()];
        List<Value> wanted = new ArrayList<>(request.outputs().size());
        for (String name : request.outputs()) {
            Value value = output(name);
            wanted.add(value);
            needed[value.step()] = true;
        }
        for (int i = steps.size() - 1; i >= 0; i--) {
            for (int operand : steps.get(i).operands()) {
                needed[operand] |= needed[inputs + i];
            }
        }
        Results results = new Results(wanted, rows, maxOutputBytes);
        int first = 0;
        do {
            BlockState run = new BlockState(
                    Math.min(rows - first, blockRows), needed.length, constants.buffer(), forests, cancellation);
            for (int i = 0; i < inputs; i++) {
                ByteBuffer data = request.inputs().get(i).data();
                int rowBytes = data.remaining() / Math.max(1, rows);
                run.setResult(
                        i, data.slice(first * rowBytes, run.rows * rowBytes).order(ByteOrder.LITTLE_ENDIAN));
            }
            for (int i = 0; i < steps.size(); i++) {
                if (needed[inputs + i]) {
                    run.checkCancellation();
                    run.setResult(inputs + i, steps.get(i).kernel().compute(run));
                }
            }
            results.append(run);
            first += run.rows;
        } while (first < rows);
        return results.tensors(request.outputs());
    }

    private Value output(String name) throws ModelException {
        for (int i = 0; i < outputs.size(); i++) {
            if (signature.outputs().get(i).name().equals(name)) {
                return outputs.get(i);
            }
        }
        throw new ModelException("the model has no output " + Quote.of(name));
    }

    private int rowsOf(List<Tensor> inputs) throws ModelException {
        if (inputs.size() != signature.inputs().size()) {
            throw new ModelException("expected " + signature.inputs().size() + " inputs, found " + inputs.size());
        }
        Tensor first = inputs.get(0);
        for (int i = 0; i < inputs.size(); i++) {
            Tensor input = inputs.get(i);
            TensorSpec spec = signature.inputs().get(i);
            if (input.type() != spec.type() || !spec.admits(input.shape())) {
                throw new ModelException(
                        "expected " + spec.name() + " " + spec.type() + spec.shape() + ", found " + input);
            }
            if (input.dimension(0) != first.dimension(0)) {
                throw new ModelException(
                        "the inputs must have the same number of rows, but are " + first + " and " + input);
            }
        }
        return (int) first.dimension(0);
    }
}
