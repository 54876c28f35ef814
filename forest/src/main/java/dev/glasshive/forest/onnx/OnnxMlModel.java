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
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;

/** A loaded {@link Plan}. A run takes only the steps that lead to the outputs that it is asked for. */
final class OnnxMlModel implements LoadedModel {
    /** A bound on the time to start a step, whatever its rows. */
    private static final long STEP_NANOS = 200;

    private final Signature signature;
    private final List<Step> steps;
    private final List<Value> outputs;
    private final List<Forest> forests;
    private final DirectMemory constants;
    private final long memoryBytes;
    private final AtomicBoolean closed = new AtomicBoolean();

    /** The runs under way, and one for the owner until it closes. A run may need each of several forests in turn. */
    private final AtomicInteger users = new AtomicInteger(1);

    OnnxMlModel(
            Signature signature,
            List<Step> steps,
            List<Value> outputs,
            List<Forest> forests,
            DirectMemory constants,
            long memoryBytes) {
        this.signature = signature;
        this.steps = steps;
        this.outputs = outputs;
        this.forests = forests;
        this.constants = constants;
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
        if (closed.get() || !retain()) {
            throw new ModelException("the model has been unloaded");
        }
        try {
            int values = request.inputs().size() + steps.size();
            return compute(request, new Run(rows, values, constants.buffer(), forests, maxOutputBytes, cancellation));
        } finally {
            release();
        }
    }

    @Override
    public void close() {
        if (closed.compareAndSet(false, true)) {
            release();
        }
    }

    private boolean retain() {
        return users.getAndUpdate(count -> count == 0 ? 0 : count + 1) > 0;
    }

    private void release() {
        if (users.decrementAndGet() == 0) {
            forests.forEach(Forest::close);
            constants.release();
        }
    }

    private List<Tensor> compute(InferenceRequest request, Run run) throws ModelException {
        int inputs = request.inputs().size();
        boolean[] needed = new boolean[inputs + steps.size()];
        Value[] wanted = new Value[request.outputs().size()];
        for (int i = 0; i < wanted.length; i++) {
            wanted[i] = output(request.outputs().get(i));
            needed[wanted[i].step()] = true;
        }
        for (int i = steps.size() - 1; i >= 0; i--) {
            for (int operand : steps.get(i).operands()) {
                needed[operand] |= needed[inputs + i];
            }
        }
        for (int i = 0; i < inputs; i++) {
            run.setResult(i, request.inputs().get(i).data());
        }
        for (int i = 0; i < steps.size(); i++) {
            if (needed[inputs + i]) {
                run.checkCancellation();
                run.setResult(inputs + i, steps.get(i).kernel().compute(run));
            }
        }
        Tensor[] results = new Tensor[wanted.length];
        long bytes = 0;
        for (int i = 0; i < wanted.length; i++) {
            results[i] = run.tensor(request.outputs().get(i), wanted[i]);
            bytes += results[i].byteSize();
        }
        // An output may share its data with an input or another output, and so count for more than was allocated.
        run.checkLimit(bytes);
        return Arrays.asList(results);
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
