package dev.glasshive.core.repository.format;

import dev.glasshive.common.SettingsException;
import dev.glasshive.core.config.ModelDefaults;
import dev.glasshive.core.config.ModelSettings;
import dev.glasshive.worker.host.Runtimes;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * A file that a format has found to be one version of a model.
 *
 * @param version as callers spell it; empty if it has none
 * @param file the model's file; or the file or folder at fault, if the problem hides which that is
 * @param isDeclared whether Triton's or MLServer's settings have chosen the file, and not its name alone
 * @param problem why it cannot be loaded, if that is plain without trying
 * @param hasBadSettings whether the problem is a mistake in a settings file
 */
public record VersionCandidate(
        String version,
        Path file,
        String runtime,
        boolean isDeclared,
        ModelSettings settings,
        @Nullable String problem,
        boolean hasBadSettings) {
    public static VersionCandidate unusable(Path file, String problem) {
        return new VersionCandidate("1", file, Runtimes.ONNX, false, ModelSettings.DEFAULTS, problem, false);
    }

    /** A file of our own layout, with the default settings. */
    static VersionCandidate named(String version, Path file, ModelFolders folders) {
        String runtime = ModelFileType.runtimeOf(folders.source(), file);
        return new VersionCandidate(
                version, file, runtime, false, folders.defaults().forRuntime(runtime), null, false);
    }

    /** A file that Triton's or MLServer's settings have chosen. Its own settings are yet to be read. */
    static VersionCandidate declared(String version, Path file, String runtime) {
        return new VersionCandidate(version, file, runtime, true, ModelSettings.DEFAULTS, null, false);
    }

    /** This candidate, failed by a settings file in {@code folder}. */
    VersionCandidate refused(Path folder, RuntimeException why, ModelDefaults defaults) {
        return with(defaults.forRuntime(runtime).salvaged(folder), why.getMessage(), why instanceof SettingsException);
    }

    VersionCandidate with(ModelSettings read, @Nullable String why, boolean isMistake) {
        return new VersionCandidate(version, file, runtime, isDeclared, read, why, isMistake);
    }
}
