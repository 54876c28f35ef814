package dev.glasshive.core.repository;

import dev.glasshive.common.Text;
import dev.glasshive.core.config.ModelSettings;
import dev.glasshive.core.repository.format.RepositoryLayout;
import dev.glasshive.core.repository.source.PathBoundary;
import dev.glasshive.worker.host.Runtimes;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One version of a model as the repository has it.
 *
 * @param version orders the versions. For MLServer's text versions a scan gives a position, which changes as others
 *     come and go
 * @param versionName the label that identifies the version, as callers spell it
 * @param shownPath the file as messages name it: relative to the repository
 * @param runtime the name of the runtime whose format the file has; see {@link #runtimeChoices}
 * @param problem why it cannot be loaded, if that is plain without trying
 * @param hasBadSettings whether the problem is a settings file that cannot be read or has a mistake
 * @param boundary null for a model that a scan has found, since the operator has made its links
 */
public record ModelSource(
        String name,
        long version,
        String versionName,
        Path file,
        String shownPath,
        String runtime,
        ModelSettings settings,
        @Nullable String problem,
        boolean hasBadSettings,
        @Nullable PathBoundary boundary) {
    /**
     * This source, which has bad settings, with those of an earlier source and no problem. If the mistake hides which
     * file is the model, the file is the earlier one too, and so is the version, since a file must keep its label.
     */
    public ModelSource withSettingsOf(ModelSource good) {
        boolean hidesFile = RepositoryLayout.isTritonFile(file) || RepositoryLayout.isDeclaration(file);
        ModelSource files = hidesFile ? good : this;
        long order = files.versionName.equals(versionName) ? version : files.version;
        return new ModelSource(
                name,
                order,
                files.versionName,
                files.file,
                files.shownPath,
                files.runtime,
                good.settings,
                null,
                false,
                boundary);
    }

    public ModelSource withVersion(long number) {
        return new ModelSource(
                name, number, versionName, file, shownPath, runtime, settings, problem, hasBadSettings, boundary);
    }

    /** The runtimes that may load the file. Each but the last may decline it. */
    public List<String> runtimeChoices() {
        if (settings.runtime().isPresent()) {
            return List.of(settings.runtime().get());
        }
        return runtime.equals(Runtimes.ONNX) ? List.of(Runtimes.FOREST, runtime) : List.of(runtime);
    }

    public boolean isPipeline() {
        return settings.pipeline().isPresent();
    }

    public boolean isPython() {
        return runtimeChoices().contains(Runtimes.PYTHON);
    }

    /** Names the model and the version in a message. */
    public String title() {
        return "model " + Text.quote(name) + " version " + Text.printable(versionName);
    }
}
