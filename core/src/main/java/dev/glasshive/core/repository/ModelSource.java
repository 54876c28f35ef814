package dev.glasshive.core.repository;

import dev.glasshive.common.Text;
import dev.glasshive.core.config.ModelSettings;
import dev.glasshive.core.repository.format.MlServerModel;
import dev.glasshive.worker.triton.TritonSetup;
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
 * @param hasBadSettings whether the problem is a settings file that cannot be read or has a mistake
 */
public record ModelSource(
        String name,
        long version,
        String versionName,
        Path file,
        String shownPath,
        ModelSettings settings,
        @Nullable String problem,
        boolean hasBadSettings,
        @Nullable PathBoundary fence) {
    /** A source whose problem, if it has one, is not in its settings. */
    public ModelSource(
            String name,
            long version,
            String versionName,
            Path file,
            String shownPath,
            ModelSettings settings,
            @Nullable String problem,
            @Nullable PathBoundary fence) {
        this(name, version, versionName, file, shownPath, settings, problem, false, fence);
    }

    /**
     * This source, which has bad settings, with those of an earlier source and no problem. If the mistake hides which
     * file is the model, the file is the earlier one too, and so is the version, since a file must keep its label.
     */
    public ModelSource withSettingsOf(ModelSource good) {
        boolean hidesFile = file.endsWith(TritonSetup.FILE) || file.endsWith(MlServerModel.FILE);
        ModelSource files = hidesFile ? good : this;
        long order = files.versionName.equals(versionName) ? version : files.version;
        return new ModelSource(
                name, order, files.versionName, files.file, files.shownPath, good.settings, null, false, fence);
    }

    /** The name of the runtime that loads the file. */
    public String runtime() {
        return "onnx";
    }

    public ModelSource withVersion(long number) {
        return new ModelSource(name, number, versionName, file, shownPath, settings, problem, hasBadSettings, fence);
    }

    /** For messages. */
    public String title() {
        return "model " + Text.quote(name) + " version " + versionName;
    }
}
