package dev.glasshive.core.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glasshive.common.Text;
import dev.glasshive.common.Values;
import dev.glasshive.worker.host.Runtimes;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The settings in {@code model.yaml}, which apply to all versions of one model.
 *
 * @param runtime replaces the choice of a runtime by the model's file
 * @param python the absolute path of the interpreter that replaces the one of {@code --python}
 * @param strictInputs whether a request must have the model's own datatypes, shapes and names
 * @param timeout replaces the server's request timeout
 * @param memory replaces the estimate of a replica's size
 * @param pinned whether the default version loads at start and is never evicted
 * @param replicas the least number of replicas while the model is loaded
 */
public record ModelSettings(
        String type,
        Optional<String> runtime,
        Optional<Path> python,
        boolean strictInputs,
        Batching batching,
        int maxBatchRows,
        Duration maxBatchDelay,
        int maxQueue,
        Limits limits,
        Optional<Duration> timeout,
        OptionalLong memory,
        boolean pinned,
        int replicas,
        Metrics metrics,
        Objective objective,
        Optional<RolloutPlan> rollout,
        Optional<PipelineGraph> pipeline,
        ImportedSettings imported) {
    public static final int MAX_COUNT = 1_000_000;
    public static final ModelSettings DEFAULTS = defaults(false);

    private static final Pattern PINNED = Pattern.compile("(?im)^\\W{0,3}?(?<![ #])pinned\\W+(true|yes|on)\\b");
    private static final Pattern STEPS =
            Pattern.compile("(?m)^[^\\w\\s#]{0,4}\\x00?s\\x00?t\\x00?e\\x00?p\\x00?s\\b|[{,]\\s*\"steps\"");
    static final List<String> KEYS = List.of(
            "type",
            "runtime",
            "python",
            "inputs",
            "batching",
            "max_batch_rows",
            "max_batch_delay",
            "max_queue",
            "max_concurrency",
            "max_rate",
            "timeout",
            "memory",
            "pinned",
            "replicas",
            "metrics",
            "objective",
            "rollout",
            "steps",
            "outputs");

    /**
     * How the model shows in a scrape.
     *
     * @param labels replace those of {@code --metrics-labels}
     * @param alwaysNamed whether the model has its own series whatever its traffic. Its key is {@code metrics.pinned}
     */
    public record Metrics(Optional<List<String>> labels, boolean alwaysNamed) {}

    /**
     * How much of the server the model may use.
     *
     * @param maxConcurrency the most runs at once
     * @param maxRate the most requests a second
     */
    public record Limits(Optional<Integer> maxConcurrency, Optional<Double> maxRate) {
        public static final Limits NONE = new Limits(Optional.empty(), Optional.empty());
    }

    /** Whether requests are merged into one run. */
    public enum Batching {
        /** Requests are merged once merged runs have been seen to agree with single ones. */
        AUTO,
        /** As {@link #AUTO}, but the settings ask for it, which vouches for a Python class whose calls are otherwise kept apart. */
        REQUESTED,
        ON,
        /** As {@link #ON}, unless something in the model speaks against merging. A default for all models vouches for none. */
        ON_UNLESS_HAZARD,
        OFF
    }

    /** The default settings, overridden by those from Triton's or MLServer's file. */
    public static ModelSettings imported(
            Batching batching, int maxBatchRows, Duration maxBatchDelay, int maxQueue, ImportedSettings rest) {
        return of(batching, maxBatchRows, maxBatchDelay, maxQueue, false, rest);
    }

    public ModelSettings withType(String word) {
        return with(word, python, batching);
    }

    public ModelSettings withPython(Optional<Path> interpreter) {
        return with(type, interpreter, batching);
    }

    ModelSettings withBatching(Batching mode) {
        return with(type, python, mode);
    }

    /** These settings from Triton's or MLServer's file, with {@code usual}'s for the keys that such a file does not have. */
    public ModelSettings completedBy(ModelSettings usual) {
        return new ModelSettings(
                usual.type,
                runtime,
                environmentTarball().isPresent() ? python : python.or(usual::python),
                usual.strictInputs,
                batching,
                maxBatchRows,
                maxBatchDelay,
                maxQueue,
                usual.limits,
                usual.timeout,
                memory,
                usual.pinned,
                usual.replicas,
                usual.metrics,
                usual.objective,
                usual.rollout,
                pipeline,
                imported);
    }

    ModelSettings asPinned() {
        return with(type, python, batching, true, pipeline);
    }

    public ModelSettings withPipeline(PipelineGraph steps) {
        return with(type, python, Batching.OFF, pinned, Optional.of(steps));
    }

    private ModelSettings with(String word, Optional<Path> interpreter, Batching mode) {
        return with(word, interpreter, mode, pinned, pipeline);
    }

    private ModelSettings with(
            String word, Optional<Path> interpreter, Batching mode, boolean isPinned, Optional<PipelineGraph> steps) {
        return new ModelSettings(
                word,
                runtime,
                interpreter,
                strictInputs,
                mode,
                maxBatchRows,
                maxBatchDelay,
                maxQueue,
                limits,
                timeout,
                memory,
                isPinned,
                replicas,
                metrics,
                objective,
                rollout,
                steps,
                imported);
    }

    /** These settings, overridden by the {@code model.yaml} in the folder if there is one. */
    public ModelSettings overriddenIn(Path repository, Path folder) {
        return overriddenBy(YamlMapping.read(repository, folder, "model", KEYS), folder);
    }

    /** A relative path among the keys starts from {@code folder}. */
    ModelSettings overriddenBy(YamlMapping file, Path folder) {
        Optional<Batching> mode = file.get("batching", ModelSettings::batching);
        // A model that switches batching off gives up the delay that it would inherit, so that nobody is warned of it.
        Duration inheritedDelay = mode.equals(Optional.of(Batching.OFF)) && imported.equals(ImportedSettings.NOTHING)
                ? Duration.ZERO
                : maxBatchDelay;
        YamlMapping shown = file.section("metrics", List.of("labels", "pinned"));
        return new ModelSettings(
                file.get("type", ModelSettings::type).orElse(type),
                file.get("runtime", ModelSettings::runtime).or(() -> runtime),
                file.get("python", text -> pathIn(folder, text)).or(() -> python),
                file.get("inputs", ModelSettings::isStrict).orElse(strictInputs),
                mode.orElse(batching),
                file.get("max_batch_rows", ModelSettings::count).orElse(maxBatchRows),
                file.get("max_batch_delay", Values::duration).orElse(inheritedDelay),
                file.get("max_queue", ModelSettings::count).orElse(maxQueue),
                new Limits(
                        file.get("max_concurrency", ModelSettings::count).or(limits::maxConcurrency),
                        file.get("max_rate", Values::rate).or(limits::maxRate)),
                file.get("timeout", Values::positiveDuration).or(() -> timeout),
                file.get("memory", text -> OptionalLong.of(Values.size(text, 1L << 50)))
                        .orElse(memory),
                file.get("pinned", Values::flag).orElse(pinned),
                file.get("replicas", ModelSettings::count).orElse(replicas),
                new Metrics(
                        shown.getList("labels", MetricsSettings::readLabels).or(metrics::labels),
                        shown.get("pinned", Values::flag).orElse(metrics.alwaysNamed)),
                objective.overriddenBy(file.section("objective", Objective.KEYS)),
                RolloutPlan.read(file, rollout),
                PipelineGraph.read(file).or(() -> pipeline),
                imported);
    }

    /** The packed environment that the model runs in, if any. */
    public Optional<Path> environmentTarball() {
        return imported.mlServer().environmentTarball().filter(tarball -> python.isEmpty());
    }

    /** A sentence for each setting that has no effect. */
    public List<String> ignored() {
        if (pipeline.isPresent()) {
            return limits.maxConcurrency.isEmpty()
                    ? imported.ignored()
                    : Stream.concat(
                                    imported.ignored().stream(),
                                    Stream.of("max_concurrency has no effect on a pipeline; set it for its members"))
                            .toList();
        }
        if (batching != Batching.OFF || maxBatchDelay.isZero()) {
            return imported.ignored();
        }
        return Stream.concat(
                        imported.ignored().stream(), Stream.of("max_batch_delay has no effect while batching is off"))
                .toList();
    }

    /**
     * The settings of a model whose file has a mistake: the built-in ones, but pinned if these are or the file says so.
     * The server then stays unready until the file is fixed, so that a typo stops a rollout.
     */
    public ModelSettings salvaged(Path folder) {
        return defaults(pinned || YamlMapping.mentions(folder, "model", PINNED)).withType(type);
    }

    /** Whether the folder's {@code model.yaml} is meant to be a pipeline's, even if it is not valid YAML. */
    public static boolean mentionsSteps(Path folder) {
        return YamlMapping.mentions(folder, "model", STEPS);
    }

    /** Reads a path of a settings file in {@code folder}. Links stay, since a virtual environment's Python is one. */
    public static Path pathIn(Path folder, String text) {
        if (text.isBlank() || !Text.printable(text).equals(text)) {
            throw Values.expected("a path", text);
        }
        return folder.resolve(text).toAbsolutePath().normalize();
    }

    private static ModelSettings defaults(boolean pinned) {
        return of(Batching.AUTO, 64, Duration.ZERO, 1024, pinned, ImportedSettings.NOTHING);
    }

    /** Fills in the defaults of the settings that only a readable {@code model.yaml} can give. */
    private static ModelSettings of(
            Batching batching,
            int maxBatchRows,
            Duration maxBatchDelay,
            int maxQueue,
            boolean pinned,
            ImportedSettings imported) {
        return new ModelSettings(
                "onnx",
                Optional.empty(),
                Optional.empty(),
                false,
                batching,
                maxBatchRows,
                maxBatchDelay,
                maxQueue,
                Limits.NONE,
                Optional.empty(),
                OptionalLong.empty(),
                pinned,
                1,
                new Metrics(Optional.empty(), false),
                Objective.NONE,
                Optional.empty(),
                Optional.empty(),
                imported);
    }

    private static int count(String text) {
        return Values.integer(text, 1, MAX_COUNT);
    }

    private static String type(String text) {
        if (text.isEmpty()
                || text.length() > 100
                || text.equals("__other__")
                || !UTF_8.newEncoder().canEncode(text)) {
            throw Values.expected("a word of 1 to 100 characters, other than __other__", text);
        }
        return text;
    }

    private static String runtime(String text) {
        String name = text.toLowerCase(Locale.ROOT);
        if (!Runtimes.NAMES.contains(name)) {
            throw Values.expected(String.join(" or ", Runtimes.NAMES), text);
        }
        return name;
    }

    private static boolean isStrict(String text) {
        return switch (text.toLowerCase(Locale.ROOT)) {
            case "strict" -> true;
            case "convert" -> false;
            default -> throw Values.expected("convert or strict", text);
        };
    }

    private static Batching batching(String text) {
        // YAML 1.1 tools rewrite a bare on or off as true or false.
        return switch (text.toLowerCase(Locale.ROOT)) {
            case "auto" -> Batching.REQUESTED;
            case "on", "true" -> Batching.ON;
            case "off", "false" -> Batching.OFF;
            default -> throw Values.expected("auto, on or off", text);
        };
    }
}
