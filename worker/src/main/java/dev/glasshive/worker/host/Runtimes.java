package dev.glasshive.worker.host;

import dev.glasshive.common.Text;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.ModelRuntime;
import dev.glasshive.inference.RuntimeMetric;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.function.Predicate;

/** The model runtimes of one process, by the names that models' sources give. Immutable. */
public final class Runtimes {
    /** The name of ONNX Runtime, for which the libraries of {@code --custom-ops} are built. */
    public static final String ONNX = "onnx";

    /** The name of the runtime for tree ensembles and linear models. */
    public static final String FOREST = "forest";

    /** The name of the runtime whose workers are the user's Python. */
    public static final String PYTHON = "python";

    /** What {@code runtime} in a model's settings may be. */
    public static final List<String> NAMES = List.of(FOREST, ONNX, PYTHON);

    private final SortedMap<String, ModelRuntime> byName;

    private Runtimes(Map<String, ModelRuntime> byName) {
        this.byName = new TreeMap<>(byName);
    }

    /** A name must hold no comma and no equals sign, because it goes on a worker's command line. */
    public static Runtimes of(Map<String, ModelRuntime> byName) {
        return new Runtimes(byName);
    }

    /** Makes a worker's own instances of the runtimes that {@link #descriptor} describes. */
    public static Runtimes instantiate(String descriptor) throws ReflectiveOperationException {
        Map<String, ModelRuntime> byName = new HashMap<>();
        for (String entry : descriptor.split(",", -1)) {
            int equals = entry.indexOf('=');
            Class<? extends ModelRuntime> type =
                    Class.forName(entry.substring(equals + 1)).asSubclass(ModelRuntime.class);
            byName.put(entry.substring(0, equals), type.getConstructor().newInstance());
        }
        return of(byName);
    }

    /** The names and classes in one word, such as {@code onnx=a.B,forest=c.D}. */
    public String descriptor() {
        StringJoiner word = new StringJoiner(",");
        byName.forEach(
                (name, runtime) -> word.add(name + "=" + runtime.getClass().getName()));
        return word.toString();
    }

    public ModelRuntime get(String name) throws ModelException {
        ModelRuntime runtime = byName.get(name);
        if (runtime == null && name.equals(PYTHON)) {
            throw new ModelException("it is Python code, which runs only if the server is started with --python PATH");
        }
        if (runtime == null) {
            throw new ModelException("it needs the runtime " + Text.quote(name) + ", and this server has only "
                    + Text.quoteAll(List.copyOf(byName.keySet())));
        }
        return runtime;
    }

    public boolean has(String name) {
        return byName.containsKey(name);
    }

    /** Those that {@linkplain ModelRuntime#runsInServer run in the server} though it has workers. */
    public Runtimes inServer() {
        return filter(ModelRuntime::runsInServer);
    }

    /** Those that run in the workers' JVMs. */
    public Runtimes inWorkers() {
        return inJvm().filter(runtime -> !runtime.runsInServer());
    }

    /** Those that need no interpreter. */
    public Runtimes inJvm() {
        return filter(runtime -> !runtime.needsInterpreter());
    }

    public boolean needsInterpreter(String name) {
        ModelRuntime runtime = byName.get(name);
        return runtime != null && runtime.needsInterpreter();
    }

    /** The metrics of all runtimes. One that several declare alike is listed once. */
    public List<RuntimeMetric> metrics() {
        Set<RuntimeMetric> all = new LinkedHashSet<>();
        for (ModelRuntime runtime : byName.values()) {
            all.addAll(runtime.metrics());
        }
        return List.copyOf(all);
    }

    /** Starts every runtime, in the process that will load the models. */
    public void start(int threads, Path nativeFolder, List<Path> customOps) throws ModelException {
        for (Map.Entry<String, ModelRuntime> entry : byName.entrySet()) {
            entry.getValue().start(threads, nativeFolder);
            entry.getValue().addOperators(entry.getKey().equals(ONNX) ? customOps : List.of());
        }
    }

    void trim() {
        byName.values().forEach(ModelRuntime::trim);
    }

    private Runtimes filter(Predicate<ModelRuntime> kept) {
        Runtimes some = new Runtimes(byName);
        some.byName.values().removeIf(kept.negate());
        return some;
    }
}
