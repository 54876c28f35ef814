package dev.glasshive.core.repository.format;

import dev.glasshive.common.SettingsException;
import dev.glasshive.core.config.ModelSettings;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * A file that a format has found to be one version of a model.
 *
 * @param version as callers spell it; empty if it has none
 * @param file the model's file; or the file or folder at fault, if the problem hides which that is
 * @param problem why it cannot be loaded, if that is plain without trying
 * @param hasBadSettings whether the problem is a mistake in a settings file
 */
public record VersionCandidate(
        String version,
        Path file,
        ModelSettings settings,
        @Nullable String problem,
        boolean hasBadSettings) {
    public static VersionCandidate unusable(Path file, String problem) {
        return new VersionCandidate("1", file, ModelSettings.DEFAULTS, problem, false);
    }

    static VersionCandidate refused(String version, Path file, Path folder, RuntimeException why) {
        return new VersionCandidate(
                version, file, ModelSettings.salvage(folder), why.getMessage(), why instanceof SettingsException);
    }
}
