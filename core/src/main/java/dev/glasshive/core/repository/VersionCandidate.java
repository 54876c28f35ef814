package dev.glasshive.core.repository;

import dev.glasshive.common.SettingsException;
import dev.glasshive.core.config.ModelSettings;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * A file that is to be one version of a model.
 *
 * @param version as callers spell it; empty if it has none
 * @param problem why it cannot be loaded, if that is plain
 */
record VersionCandidate(
        String version,
        Path file,
        ModelSettings settings,
        @Nullable String problem,
        boolean hasBadSettings) {
    VersionCandidate(String version, Path file, ModelSettings settings, @Nullable String problem) {
        this(version, file, settings, problem, false);
    }

    static VersionCandidate refused(String version, Path file, Path folder, RuntimeException why) {
        return new VersionCandidate(
                version, file, ModelSettings.salvage(folder), why.getMessage(), why instanceof SettingsException);
    }
}
