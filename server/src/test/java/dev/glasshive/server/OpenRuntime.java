package dev.glasshive.server;

import static dev.glasshive.testing.Tensors.longs;
import static dev.glasshive.testing.Tensors.strings;

import dev.glasshive.inference.Cancellation;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.JsonValue;
import dev.glasshive.inference.LoadedModel;
import dev.glasshive.inference.ModelContext;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.ModelFiles;
import dev.glasshive.inference.ModelRuntime;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.Tensor;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.onnx.OnnxModelRuntime;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * Another runtime, in which each model whose name starts with {@code open} has an open signature. Such a model usually
 * gives back its inputs, and the names of requested outputs choose what else it does.
 */
public final class OpenRuntime implements ModelRuntime {
    private final ModelRuntime real;
    private final Queue<Long> runs = new ConcurrentLinkedQueue<>();

    /** For a worker process. */
    public OpenRuntime() {
        this(new OnnxModelRuntime());
    }

    OpenRuntime(ModelRuntime real) {
        this.real = real;
    }

    /** The rows of each run of an open model since the last call. */
    List<Long> takeRuns() {
        List<Long> taken = List.copyOf(runs);
        runs.clear();
        return taken;
    }

    @Override
    public String platform() {
        return real.platform();
    }

    @Override
    public void start(int threads, Path nativeFolder) throws ModelException {
        real.start(threads, nativeFolder);
    }

    @Override
    public ModelFiles inspect(Path file) throws ModelException {
        return real.inspect(file);
    }

    @Override
    public LoadedModel load(Path file, ModelContext context) throws ModelException {
        return file.getParent().getFileName().toString().startsWith("open") ? new Open() : real.load(file, context);
    }

    private final class Open implements LoadedModel {
        @Override
        public Signature signature() {
            List<TensorSpec> described = List.of(new TensorSpec("x", DataType.FP64, List.of(7L), false, List.of()));
            return new Signature(described, described, List.of(), true);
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
        public List<Tensor> run(InferenceRequest request, long maxOutputBytes, Cancellation cancellation)
                throws ModelException {
            runs.add(rowsOf(request));
            List<Tensor> outputs = new ArrayList<>(request.outputs().isEmpty() ? request.inputs() : List.of());
            for (String name : request.outputs()) {
                outputs.add(output(name, request));
            }
            return outputs;
        }

        @Override
        public Map<String, Object> replyParameters(InferenceRequest request, List<Tensor> outputs) {
            Map<String, Object> parameters = new TreeMap<>();
            if (request.outputs().contains("echo")) {
                parameters.putAll(request.parameters());
            }
            if (request.outputs().contains("id")) {
                parameters.put("id", request.id());
            }
            if (request.outputs().contains("malformed")) {
                parameters.put("p", new JsonValue("[1,"));
            }
            if (request.outputs().contains("verbose")) {
                parameters.put("p", new JsonValue("[" + "1,".repeat(1 << 20) + "1]"));
            }
            return parameters;
        }

        @Override
        public void close() {}
    }

    private static Tensor output(String name, InferenceRequest request) throws ModelException {
        long rows = rowsOf(request);
        Tensor zeros = longs(name, new long[] {rows}, new long[(int) rows]);
        return switch (name) {
            case "request" ->
                strings(
                        name,
                        Collections.nCopies((int) rows, request.parameters().toString())
                                .toArray(String[]::new));
            case "tagged" ->
                zeros.withParameters(Map.of("s", "é", "b", true, "i", 3L, "d", 0.5, "binary_data_size", 1L));
            case "echo" ->
                request.outputParameters().isEmpty()
                        ? zeros
                        : zeros.withParameters(
                                request.outputParameters().get(request.outputs().indexOf(name)));
            case "id", "malformed", "verbose" -> zeros;
            case "batch_tagged" -> zeros.withParameters(Map.of("rows", rows));
            case "positive" -> {
                for (int row = 0; row < rows; row++) {
                    if (request.inputs().get(0).data().getLong(Long.BYTES * row) < 0) {
                        throw ModelException.invalidRequest("a value is negative");
                    }
                }
                yield zeros;
            }
            case "single" -> {
                if (rows > 1) {
                    throw ModelException.invalidRequest("expected one row");
                }
                yield zeros;
            }
            case "broken" -> throw new ModelException("it broke");
            default -> throw ModelException.invalidRequest("there is no output " + name);
        };
    }

    private static long rowsOf(InferenceRequest request) {
        return request.inputs().isEmpty() || request.inputs().get(0).rank() == 0
                ? 1
                : request.inputs().get(0).dimension(0);
    }
}
