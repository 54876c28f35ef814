package dev.glasshive.forest.onnx;

import com.google.protobuf.InvalidProtocolBufferException;
import dev.glasshive.forest.engine.CycleException;
import dev.glasshive.forest.engine.ForestBuilder;
import dev.glasshive.forest.engine.LargeFiles;
import dev.glasshive.inference.LoadedModel;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.ModelFiles;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** Reads an ONNX file into a model that runs in the JVM, if its answers and its signature will be ONNX Runtime's. */
public final class OnnxMlReader {
    /** A tree's node takes some 32 bytes of the file, which a load holds on the heap. */
    private static final long MAX_FILE_BYTES = 32L * ForestBuilder.MAX_VALUES;

    /** Above this {@link GraphPlan#linearWork}, ONNX Runtime's vector instructions make it much faster for large batches. */
    private static final long MAX_LINEAR_WORK = 256;

    /** A load usually follows its inspection at once. It takes that one's plan, if the file still has the same bytes. */
    private static final AtomicReference<@Nullable WeakReference<Compiled>> LAST_INSPECTED = new AtomicReference<>();

    private record Compiled(ByteBuffer file, GraphPlan plan) {}

    private OnnxMlReader() {}

    /**
     * Returns empty for a file that is to be left to ONNX Runtime, which is any that {@link #load} would refuse,
     * and any whose linear models are so large that it runs them faster.
     *
     * @throws ModelException only if a tree has a cycle
     */
    public static Optional<ModelFiles> inspectIfSupported(Path file) throws ModelException {
        try {
            if (!OperatorScan.findsTreesOrLinear(file)) {
                return Optional.empty();
            }
            GraphPlan plan = compile(file);
            return plan.linearWork() > MAX_LINEAR_WORK ? Optional.empty() : Optional.of(measure(plan));
        } catch (ModelException | IOException e) {
            return Optional.empty();
        } catch (CycleException e) {
            throw refusal(e);
        }
    }

    /** As {@link #inspectIfSupported}, but says what is unsupported, and takes linear models of any size. */
    public static ModelFiles inspect(Path file) throws ModelException {
        try {
            requireTreesOrLinear(file);
            return measure(compile(file));
        } catch (IOException | CycleException e) {
            throw refusal(e);
        }
    }

    public static LoadedModel load(Path file) throws ModelException {
        try {
            requireTreesOrLinear(file);
            ProtoMessage model = read(file);
            WeakReference<Compiled> reference = LAST_INSPECTED.getAndSet(null);
            Compiled last = reference == null ? null : reference.get();
            return (last != null && last.file.equals(model.bytes()) ? last.plan : GraphCompiler.compile(model)).build();
        } catch (IOException | CycleException e) {
            throw refusal(e);
        }
    }

    private static void requireTreesOrLinear(Path file) throws IOException, ModelException {
        if (!OperatorScan.findsTreesOrLinear(file)) {
            throw new ModelException("the forest runtime needs a graph with an ONNX-ML tree ensemble or linear model");
        }
    }

    private static ModelFiles measure(GraphPlan plan) {
        long bytes = plan.memoryBytes();
        return new ModelFiles(List.of(), bytes, bytes, bytes);
    }

    private static GraphPlan compile(Path file) throws IOException, ModelException, CycleException {
        synchronized (LargeFiles.lockFor(file)) {
            ProtoMessage model = read(file);
            GraphPlan plan = GraphCompiler.compile(model);
            LAST_INSPECTED.set(new WeakReference<>(new Compiled(model.bytes(), plan)));
            return plan;
        }
    }

    private static ProtoMessage read(Path file) throws IOException, ModelException {
        if (Files.size(file) > MAX_FILE_BYTES) {
            throw new ModelException("the file has more than " + MAX_FILE_BYTES
                    + " bytes, the most that the forest runtime reads with this heap; raise -Xmx in JAVA_OPTS");
        }
        byte[] bytes = Files.readAllBytes(file);
        return new ProtoMessage(bytes, 0, bytes.length);
    }

    private static ModelException refusal(Exception cause) {
        if (cause instanceof InvalidProtocolBufferException) {
            return new ModelException("not an ONNX model, or one that is cut short", cause);
        }
        return new ModelException(
                cause instanceof IOException ? "cannot read the file: " + cause : String.valueOf(cause.getMessage()),
                cause);
    }
}
