package dev.glasshive.core.repository;

import dev.glasshive.common.Text;
import dev.glasshive.core.config.ModelSettings;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * One version of a model as the repository has it.
 *
 * @param version orders the versions
 * @param versionName as callers spell it, which is the number unless it comes from MLServer
 * @param shownPath the file as messages name it: relative to the repository
 * @param fence null for a model that was found by a scan, whose links the operator has made
 * @param problem why it cannot be loaded, if that is plain without trying
 */
public record ModelSource(
        String name,
        long version,
        String versionName,
        Path file,
        String shownPath,
        ModelSettings settings,
        @Nullable String problem,
        @Nullable PathBoundary fence) {
    /** The name of the runtime that loads the file. */
    public String runtime() {
        return "onnx";
    }

    /** For messages. */
    public String title() {
        return "model " + Text.quote(name) + " version " + versionName;
    }
}
