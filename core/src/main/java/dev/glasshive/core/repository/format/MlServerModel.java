package dev.glasshive.core.repository.format;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.SettingsException;
import dev.glasshive.common.Text;
import dev.glasshive.common.Values;
import dev.glasshive.core.config.ImportedSettings;
import dev.glasshive.core.config.MlServerPaths;
import dev.glasshive.core.config.ModelSettings;
import dev.glasshive.core.config.QueueRules;
import dev.glasshive.core.repository.source.RepositorySource;
import dev.glasshive.worker.host.Runtimes;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** MLServer's {@code model-settings.json}: one version of one model. Its methods throw {@link SettingsException} or {@link ModelFileException}. */
final class MlServerModel {
    static final String FILE = "model-settings.json";

    private static final int MAX_NAME_LENGTH = 255;
    private static final Map<String, String> WHY_IGNORED = Map.of(
            "implementation",
                    "the class is not run, so callers get the ONNX file's own inputs and outputs."
                            + " To run it, put runtime: python in model.yaml",
            "inputs", "the model file's own are served",
            "outputs", "the model file's own are served",
            "parameters.content_type", "only np and pd are applied");
    /** The keys that ask something of the server. All others are for the class, if one is run. */
    private static final List<String> SERVER_KEYS = List.of(
            "cache_enabled",
            "parallel_workers",
            "warm_workers",
            "parameters.inference_pool_gid",
            "parameters.autogenerate_inference_pool_gid");

    private static final List<String> CONTENT_TYPES = List.of("np", "pd");

    private final RepositorySource source;
    private final Path path;
    private final Path folder;
    private final String shown;
    private final JsonSettings file;
    private final JsonSettings parameters;
    private final Optional<String> name;
    private final String version;

    /** {@code shown} is the file as messages name it. */
    MlServerModel(RepositorySource source, Path path, String shown) {
        this.source = source;
        this.path = path;
        this.folder = requireNonNull(path.getParent());
        this.shown = shown;
        this.file = JsonSettings.read(source.fetch(path), shown);
        this.parameters = file.section("parameters");
        this.name = file.take("name", MlServerModel::word).filter(text -> !text.isEmpty());
        this.version = parameters.take("version", MlServerModel::word).orElse("");
    }

    /** The model's name; empty if the folder's name applies. */
    Optional<String> name() {
        return name;
    }

    /** The version's label; empty if the file gives none. */
    String version() {
        return version;
    }

    /** Finds the model's file that {@code parameters.uri} points to. Call this once, before {@link #settings}. */
    MlServerTarget target() {
        String uri = parameters.take("uri").orElse("").replaceFirst("^file://", "");
        boolean saysOnnx = parameters.take("format").orElse("").equalsIgnoreCase("onnx");
        String implementation = file.peek("implementation");
        boolean isClass = MlServerTarget.isOtherClass(implementation);
        if (uri.matches("\\w+://.*")) {
            if (isClass && (!implementation.startsWith("mlserver_onnx.") || yamlAsksForPython())) {
                return new MlServerTarget(path, Runtimes.PYTHON);
            }
            throw new SettingsException(parameters.placeOf("uri") + " is " + Text.quote(uri)
                    + ", and nothing is downloaded; copy the model into the repository");
        }
        Path target;
        try {
            // The path may have been written on Windows.
            target = folder.resolve(uri.replace('\\', '/')).normalize();
        } catch (InvalidPathException e) {
            throw new SettingsException(parameters.placeOf("uri") + " is no path: " + e.getReason(), e);
        }
        MlServerTarget.Search search = new MlServerTarget.Search(source, shown, implementation, saysOnnx);
        if (isClass && (!search.asksForOnnx(target) || yamlAsksForPython())) {
            return new MlServerTarget(path, Runtimes.PYTHON, folder.normalize().startsWith(target) ? path : target);
        }
        MlServerTarget found = search.at(target, uri);
        if (!source.exists(found.file())) {
            throw new ModelFileException(
                    parameters.placeOf("uri") + " is " + Text.quote(uri) + ", which does not exist");
        }
        return found;
    }

    private boolean yamlAsksForPython() {
        RepositoryLayout.YAML_FILES.forEach(yaml -> source.fetch(folder.resolve(yaml)));
        return ModelSettings.DEFAULTS
                .overriddenIn(source.root(), folder)
                .runtime()
                .equals(Optional.of(Runtimes.PYTHON));
    }

    /** MLServer counts requests and seconds, and batches only if it is given both. */
    ModelSettings settings(MlServerTarget target, ModelSettings usual) {
        Optional<Integer> size = file.take(
                "max_batch_size", text -> Values.integer(JsonSettings.asWholeNumber(text), 0, ModelSettings.MAX_COUNT));
        Optional<Duration> time = file.take("max_batch_time", MlServerModel::seconds);
        boolean several = size.orElse(0) > 1;
        boolean waits = !time.orElse(Duration.ZERO).isZero();
        List<String> ignored = new ArrayList<>();
        if (several != waits) {
            ignored.add(
                    FILE + ": " + (several ? "max_batch_size" : "max_batch_time")
                            + " is ignored: as in MLServer, batching takes a max_batch_size above 1 and a max_batch_time above 0");
        }
        file.takeIfOneOf("cache_enabled", "false", "False");
        boolean isPython = target.runtime().equals(Runtimes.PYTHON);
        parameters.takeIfOneOf("autogenerate_inference_pool_gid", "false", "False");
        String contentType = defaultContentType(target);
        List<Path> classFiles = target.runsClass() ? classFiles(target, file.peek("implementation")) : List.of();
        Map<String, String> forRuntime = runtimeParameters(target);
        Optional<Path> interpreter = isPython ? interpreter() : Optional.empty();
        // MLServer prefers the unpacked environment too.
        Optional<Path> tarball = isPython && interpreter.isEmpty() ? pathAt("environment_tarball") : Optional.empty();
        for (String key : file.untaken()) {
            if (!target.runsClass() || SERVER_KEYS.contains(key)) {
                ignored.add(FILE + ": " + Text.quote(key) + " is ignored"
                        + (WHY_IGNORED.containsKey(key) ? ": " + WHY_IGNORED.get(key) : ""));
            }
        }
        boolean batches = several && waits;
        boolean isSilent = size.isEmpty() && time.isEmpty() && !target.runsClass();
        ModelSettings.Batching unasked = isSilent ? usual.batching() : ModelSettings.Batching.OFF;
        return ModelSettings.imported(
                        batches ? ModelSettings.Batching.REQUESTED : unasked,
                        batches ? ModelSettings.MAX_COUNT : usual.maxBatchRows(),
                        batches ? time.orElseThrow() : isSilent ? usual.maxBatchDelay() : Duration.ZERO,
                        usual.maxQueue(),
                        new ImportedSettings(
                                batches ? size.orElseThrow() : Integer.MAX_VALUE,
                                Integer.MAX_VALUE,
                                QueueRules.USUAL,
                                Optional.empty(),
                                new MlServerPaths(tarball, classFiles),
                                forRuntime,
                                contentType,
                                "",
                                List.copyOf(ignored)))
                .withPython(interpreter)
                .completedBy(usual);
    }

    /** The content type that the server gives to requests without one. A class and an MLflow model choose their own. */
    private String defaultContentType(MlServerTarget target) {
        String given = parameters.peek("content_type");
        boolean applies = CONTENT_TYPES.contains(given)
                || (given.equals("str") && target.runtime().equals(Runtimes.PYTHON));
        return applies && !target.runsClass() && !RepositoryLayout.isMlflowFile(target.file()) ? given : "";
    }

    /** The keys of {@code parameters.extra} that MLServer's runtimes do not read stay untaken, and so are reported. */
    private Map<String, String> runtimeParameters(MlServerTarget target) {
        if (target.runsClass()) {
            // MLServer also looks for the class's module in the repository's top folder.
            String top = source.root().toAbsolutePath().toString();
            return Map.of(
                    "implementation", file.take("implementation").orElseThrow(), ImportedSettings.REPOSITORY, top);
        }
        Map<String, String> all = new HashMap<>();
        if (target.runtime().equals(Runtimes.ONNX)) {
            file.takeIfOneOf("implementation", "mlserver_onnx.OnnxModel");
        } else {
            all.putAll(parameters.section("extra").scalars());
            file.take("implementation").ifPresent(code -> all.put("implementation", code));
        }
        if (target.runtime().equals(Runtimes.PYTHON)) {
            parameters.section("extra").take("predict_fn");
            all.keySet().removeAll(List.of("content_type", "inputs", "outputs"));
            parameters
                    .take("content_type")
                    .filter(type -> !type.isEmpty())
                    .ifPresent(type -> all.put("content_type", type));
            for (String key : List.of("inputs", "outputs")) {
                file.takeListAsJson(key).ifPresent(json -> all.put(key, json));
            }
        } else if (!defaultContentType(target).isEmpty()) {
            parameters.take("content_type");
        }
        return Map.copyOf(all);
    }

    /** The Python of the model's own environment, if it names one. */
    private Optional<Path> interpreter() {
        return pathAt("environment_path").map(environment -> environment.resolve("bin/python"));
    }

    private Optional<Path> pathAt(String key) {
        return parameters.peek(key).isEmpty()
                ? Optional.empty()
                : parameters.take(key, text -> ModelSettings.pathIn(folder, text));
    }

    /** What a class's {@code parameters.uri} names, and its module if only the repository's top folder has that. */
    private List<Path> classFiles(MlServerTarget target, String implementation) {
        List<Path> files = new ArrayList<>(List.of(target.claimed()));
        String module = implementation.replaceFirst("(?s)\\..*", "");
        List<String> names = module.matches("\\w+") ? List.of(module + ".py", module) : List.of();
        if (names.stream().map(folder::resolve).noneMatch(source::exists)) {
            names.stream()
                    .map(source.root()::resolve)
                    .filter(place -> source.exists(source.isFolder(place) ? place.resolve("__init__.py") : place))
                    .forEach(files::add);
        }
        return files.stream().map(each -> each.toAbsolutePath().normalize()).toList();
    }

    /** Checks a name or a version, which becomes a label's value and a part of a URL. */
    private static String word(String text) {
        if (text.length() > MAX_NAME_LENGTH
                || text.equals("__other__")
                || text.contains("/")
                || !Text.printable(text).equals(text)) {
            throw Values.expected("up to " + MAX_NAME_LENGTH + " printable characters without a /", text);
        }
        return text;
    }

    private static Duration seconds(String text) {
        if (text.matches("\\d{1,9}(\\.\\d{1,20})?([eE][-+]?\\d{1,2})?") && Double.parseDouble(text) <= 86_400) {
            return Duration.ofNanos(Math.round(Double.parseDouble(text) * 1e9));
        }
        throw Values.expected("a number of seconds from 0 to 86400", text);
    }
}
