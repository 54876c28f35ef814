package dev.glasshive.onnx;

import static java.util.Objects.requireNonNull;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OnnxValue;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import dev.glasshive.inference.Cancellation;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.LoadedModel;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.Tensor;
import dev.glasshive.inference.TensorSpec;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/** One session. Closing a session during a run kills the JVM, so it is closed when its last user releases it. */
final class OnnxModel implements LoadedModel {
    private final NativeBinding binding;
    private final OrtSession session;
    private final Signature signature;
    private final Optional<String> mergeHazard;
    private final List<Path> dataFiles;
    private final Consumer<String> warnings;

    /** The runs under way, and one for the owner until it closes. */
    private final AtomicInteger users = new AtomicInteger(1);

    private final AtomicBoolean closed = new AtomicBoolean();
    private volatile boolean warnedOfShape;

    OnnxModel(
            NativeBinding binding,
            OrtSession session,
            Signature signature,
            Optional<String> mergeHazard,
            List<Path> dataFiles,
            Consumer<String> warnings) {
        this.binding = binding;
        this.session = session;
        this.signature = signature;
        this.mergeHazard = mergeHazard;
        this.dataFiles = dataFiles;
        this.warnings = warnings;
    }

    @Override
    public Signature signature() {
        return signature;
    }

    @Override
    public Optional<String> mergeHazard() {
        return mergeHazard;
    }

    @Override
    public List<Path> dataFiles() {
        return dataFiles;
    }

    @Override
    public List<Tensor> run(InferenceRequest request, long maxOutputBytes, Cancellation cancellation)
            throws ModelException {
        if (closed.get() || users.getAndUpdate(count -> count == 0 ? 0 : count + 1) == 0) {
            throw new ModelException("the model has been unloaded");
        }
        OnnxValue[] values = new OnnxValue[request.outputs().size()];
        // An output can share an input's memory, so the inputs stay until the outputs are copied.
        try (NativeInputs inputs = new NativeInputs(binding, request.inputs());
                OrtSession.RunOptions options = new OrtSession.RunOptions()) {
            try {
                cancellation.onCancel(() -> terminate(options));
                binding.run(session, options, inputs.names(), inputs.create(), request.outputs(), values);
                return copyOutputs(request.outputs(), values, Math.min(maxOutputBytes, Integer.MAX_VALUE - 8));
            } finally {
                cancellation.onCancel(null);
                for (OnnxValue value : values) {
                    if (value != null) {
                        value.close();
                    }
                }
            }
        } catch (OrtException e) {
            throw RuntimeFailures.failure(e);
        } finally {
            releaseUser();
        }
    }

    @Override
    public void close() {
        if (closed.compareAndSet(false, true)) {
            releaseUser();
        }
    }

    /** Asks a run to stop. ONNX Runtime checks for this between operators. */
    private void terminate(OrtSession.RunOptions options) {
        try {
            options.setTerminate(true);
        } catch (OrtException e) {
            warnings.accept("a run could not be terminated: " + NativeBinding.describe(e));
        }
    }

    private List<Tensor> copyOutputs(List<String> names, OnnxValue[] values, long maxBytes)
            throws OrtException, ModelException {
        List<Tensor> outputs = new ArrayList<>(values.length);
        long totalBytes = 0;
        for (int i = 0; i < values.length; i++) {
            TensorSpec spec = requireNonNull(signature.output(names.get(i)));
            OnnxTensor value = (OnnxTensor) values[i];
            long[] shape = value.getInfo().getShape();
            boolean strings = spec.type() == DataType.BYTES;
            long fixedBytes = Tensor.elementCount(shape) * spec.type().width();
            long textBytes = strings ? binding.stringBytes(value) : 0;
            totalBytes += fixedBytes + textBytes;
            if (totalBytes > maxBytes) {
                throw new ModelException(
                        "output '" + spec.name() + "' of shape " + Arrays.toString(shape) + " brings the outputs to "
                                + totalBytes + " bytes, over the limit of " + maxBytes + " (--max-buffered)");
            }
            warnIfUndeclared(spec, shape);
            outputs.add(new Tensor(spec.name(), spec.type(), shape, copy(value, spec.type(), fixedBytes, textBytes)));
        }
        return outputs;
    }

    private ByteBuffer copy(OnnxTensor value, DataType type, long fixedBytes, long textBytes) throws OrtException {
        if (fixedBytes == 0) {
            return ByteBuffer.allocate(0);
        }
        return type == DataType.BYTES ? binding.readStrings(value, textBytes) : value.getByteBuffer();
    }

    private void warnIfUndeclared(TensorSpec spec, long[] shape) {
        if (!warnedOfShape && !spec.admits(shape)) {
            warnedOfShape = true;
            warnings.accept("output '" + spec.name() + "' is declared with shape " + spec.shape()
                    + " but comes out otherwise; replies carry the real shape");
        }
    }

    private void releaseUser() {
        if (users.decrementAndGet() == 0) {
            try {
                session.close();
            } catch (OrtException e) {
                warnings.accept("the session did not close: " + NativeBinding.describe(e));
            }
        }
    }
}
