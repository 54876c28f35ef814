package dev.glasshive.core.config;

import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * The files that a {@code model-settings.json} names for a Python model. They may lie outside the model's folder.
 *
 * @param environmentTarball the packed environment, which applies unless the settings name an interpreter
 * @param classFiles the files or folders of a class's module and of its {@code parameters.uri}
 */
public record MlServerPaths(Optional<Path> environmentTarball, List<Path> classFiles) {
    public static final MlServerPaths NONE = new MlServerPaths(Optional.empty(), List.of());
}
