package dev.glasshive.server;

import static dev.glasshive.testing.Tensors.longs;
import static dev.glasshive.testing.Tensors.shape;

import dev.glasshive.inference.Cancellation;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.LoadedModel;
import dev.glasshive.inference.ModelContext;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.ModelFiles;
import dev.glasshive.inference.ModelRuntime;
import dev.glasshive.inference.RuntimeMetric;
import dev.glasshive.inference.Tensor;
import dev.glasshive.onnx.OnnxModelRuntime;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * The real ONNX Runtime for worker processes, steered by files beside a model. While {@code hold} exists the model's
 * runs block, even if cancelled, and while {@code hold-load} exists its loads do. Each that blocks creates a file named
 * {@code held-PID-...}.
 */
public final class ScriptedRuntime implements ModelRuntime {
    private static final RuntimeMetric ROWS =
            new RuntimeMetric("scripted_rows_total", "Rows.", RuntimeMetric.Type.COUNTER, List.of());
    private static final RuntimeMetric REPLICAS =
            new RuntimeMetric("scripted_replicas", "Replicas.", RuntimeMetric.Type.GAUGE, List.of());
    private static final RuntimeMetric BYTES =
            new RuntimeMetric("scripted_bytes", "Bytes.", RuntimeMetric.Type.HISTOGRAM, List.of(4.0, 8.0));

    private final ModelRuntime onnx = new OnnxModelRuntime();

    @Override
    public String platform() {
        return onnx.platform();
    }

    @Override
    public List<RuntimeMetric> metrics() {
        return List.of(ROWS, REPLICAS, BYTES);
    }

    @Override
    public void start(int threads, Path nativeFolder) throws ModelException {
        onnx.start(threads, nativeFolder);
    }

    @Override
    public ModelFiles inspect(Path file) throws ModelException {
        return onnx.inspect(file);
    }

    @Override
    public LoadedModel load(Path file, ModelContext context) throws ModelException {
        blockWhile(file.resolveSibling("hold-load"));
        LoadedModel real = onnx.load(file, context);
        if (Files.exists(file.resolveSibling("crash-on-load"))) {
            crash(real);
        }
        if (Files.exists(file.resolveSibling("talk"))) {
            System.out.println("hello from inside");
            context.warn("a warning from inside");
        }
        context.record(REPLICAS, 1);
        return new Scripted(real, file, context);
    }

    /** The model must be {@link Models#negating}. */
    private static void crash(LoadedModel model) throws ModelException {
        model.run(
                new InferenceRequest(List.of(longs("x", shape(1), Long.MIN_VALUE)), List.of("y")),
                8,
                new Cancellation());
    }

    private static void blockWhile(Path flag) throws ModelException {
        if (Files.exists(flag)) {
            try {
                Files.createTempFile(
                        flag.getParent(), "held-" + ProcessHandle.current().pid() + "-", "");
            } catch (IOException e) {
                throw new ModelException("cannot say so", e);
            }
            Await.value(() -> Files.exists(flag), false);
        }
    }

    private record Scripted(LoadedModel real, Path file, ModelContext context) implements WrappedModel {
        @Override
        public List<Tensor> run(InferenceRequest request, long maxOutputBytes, Cancellation cancellation)
                throws ModelException {
            blockWhile(file.resolveSibling("hold"));
            Tensor input = request.inputs().get(0);
            if (input.dimension(0) > 1 && Files.exists(file.resolveSibling("crash-when-merged"))) {
                crash(real);
            }
            context.record(ROWS, input.dimension(0));
            context.record(BYTES, input.byteSize());
            return real.run(request, maxOutputBytes, cancellation);
        }

        @Override
        public void close() {
            real.close();
        }
    }
}
