package dev.glasshive.server;

import dev.glasshive.inference.Cancellation;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.LoadedModel;
import dev.glasshive.inference.ModelContext;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.ModelFiles;
import dev.glasshive.inference.ModelRuntime;
import dev.glasshive.inference.Tensor;
import dev.glasshive.onnx.OnnxModelRuntime;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;

/** The real ONNX Runtime, with a record of what it did and gates to stall it. Models go by their repository names. */
final class WatchedRuntime implements ModelRuntime {
    private final ModelRuntime onnx = new OnnxModelRuntime();
    private final Path repository;
    private final Map<String, Gate> loadGates = new ConcurrentHashMap<>();
    private final Map<String, Gate> runGates = new ConcurrentHashMap<>();
    private final List<String> loads = new CopyOnWriteArrayList<>();
    private final Map<String, Queue<Long>> runs = new ConcurrentHashMap<>();
    private final AtomicInteger inMemory = new AtomicInteger();
    private final AtomicInteger mostInMemory = new AtomicInteger();

    WatchedRuntime(Path repository) {
        this.repository = repository;
    }

    Gate holdLoads(String model) {
        return replace(loadGates, model);
    }

    /** One version goes by its folder, such as {@code m/2}. */
    Gate holdRuns(String model) {
        return replace(runGates, model);
    }

    void openAll() {
        loadGates.values().forEach(Gate::open);
        runGates.values().forEach(Gate::open);
    }

    List<String> loads() {
        return loads;
    }

    int mostInMemory() {
        return mostInMemory.get();
    }

    int inMemory() {
        return inMemory.get();
    }

    /** The rows of each run since the last call. */
    List<Long> takeRuns(String model) {
        return List.copyOf(Objects.requireNonNullElse(runs.remove(model), List.of()));
    }

    @Override
    public String platform() {
        return "onnx_onnxv1";
    }

    @Override
    public void start(int threads, Path nativeFolder) throws ModelException {
        onnx.start(2, TestServer.NATIVE);
    }

    @Override
    public ModelFiles inspect(Path file) throws ModelException {
        return onnx.inspect(file);
    }

    @Override
    public LoadedModel load(Path file, ModelContext context) throws ModelException {
        String name = repository.relativize(file).getName(0).toString().replace(".onnx", "");
        loads.add(name);
        Optional.ofNullable(loadGates.get(name)).ifPresent(Gate::pass);
        LoadedModel real = onnx.load(file, context);
        mostInMemory.accumulateAndGet(inMemory.incrementAndGet(), Math::max);
        return new Watched(name, repository.relativize(file.getParent()).toString(), real);
    }

    private static Gate replace(Map<String, Gate> gates, String model) {
        Gate gate = new Gate();
        gates.put(model, gate);
        return gate;
    }

    private final class Watched implements WrappedModel {
        private final String name;
        private final String folder;
        private final LoadedModel real;

        Watched(String name, String folder, LoadedModel real) {
            this.folder = folder;
            this.name = name;
            this.real = real;
        }

        @Override
        public LoadedModel real() {
            return real;
        }

        @Override
        public List<Tensor> run(InferenceRequest request, long maxOutputBytes, Cancellation cancellation)
                throws ModelException {
            long rows = request.inputs().stream()
                    .filter(input -> input.rank() > 0)
                    .mapToLong(input -> input.dimension(0))
                    .findFirst()
                    .orElse(1);
            runs.computeIfAbsent(name, unused -> new ConcurrentLinkedQueue<>()).add(rows);
            Optional.ofNullable(runGates.getOrDefault(folder, runGates.get(name)))
                    .ifPresent(Gate::pass);
            return real.run(request, maxOutputBytes, cancellation);
        }

        @Override
        public void close() {
            real.close();
            inMemory.decrementAndGet();
        }
    }
}
