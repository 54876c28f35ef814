package dev.glasshive.core.config;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.SettingsException;
import dev.glasshive.core.config.ModelSettings.Batching;
import dev.glasshive.worker.host.Runtimes;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The settings of a model that sets nothing itself: the built-in ones, overridden by {@code model_defaults} in
 * {@code glasshive.yaml}.
 *
 * @param byRuntime they differ only in {@code type}, which is the runtime's name unless it is given
 */
public record ModelDefaults(Map<String, ModelSettings> byRuntime) {
    public static final String KEY = "model_defaults";
    public static final ModelDefaults BUILT_IN = of(settings -> settings);

    /** Throws a {@link SettingsException} that names the line of a mistake. */
    public static ModelDefaults read(YamlMapping serverFile, Path repository) {
        return read(serverFile, repository, false);
    }

    /** As {@link #read(YamlMapping, Path)}. {@code pinned} is the value of that key if the file does not give it. */
    public static ModelDefaults read(YamlMapping serverFile, Path repository, boolean pinned) {
        YamlMapping section = serverFile.section(KEY, ModelSettings.KEYS);
        section.refuse(
                "runtime", "cannot be a default, since no runtime reads every model's file; set it in model.yaml");
        section.refuse("memory", "cannot be a default, since it is the size of one model; set it in model.yaml");
        Stream.of("steps", "outputs")
                .forEach(key -> section.refuse(
                        key, "cannot be a default, since it describes one pipeline; set it in model.yaml"));
        return of(builtIn -> {
            ModelSettings given = (pinned ? builtIn.asPinned() : builtIn).overriddenBy(section, repository);
            // Only a model's own file can vouch that its requests may be merged.
            return switch (given.batching()) {
                case REQUESTED -> given.withBatching(Batching.AUTO);
                case ON -> given.withBatching(Batching.ON_UNLESS_HAZARD);
                default -> given;
            };
        });
    }

    public ModelSettings forRuntime(String runtime) {
        return requireNonNull(byRuntime.get(runtime));
    }

    private static ModelDefaults of(UnaryOperator<ModelSettings> override) {
        return new ModelDefaults(Stream.concat(Runtimes.NAMES.stream(), Stream.of(PipelineGraph.RUNTIME))
                .collect(Collectors.toUnmodifiableMap(
                        name -> name, name -> override.apply(ModelSettings.DEFAULTS.withType(name)))));
    }
}
