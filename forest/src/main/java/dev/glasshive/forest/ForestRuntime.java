package dev.glasshive.forest;

import dev.glasshive.forest.boosted.BoostedModel;
import dev.glasshive.forest.boosted.Ensemble;
import dev.glasshive.forest.boosted.FilParameters;
import dev.glasshive.forest.engine.CycleException;
import dev.glasshive.forest.engine.DirectMemory;
import dev.glasshive.forest.engine.LargeFiles;
import dev.glasshive.forest.lightgbm.LightgbmReader;
import dev.glasshive.forest.onnx.OnnxMlReader;
import dev.glasshive.forest.xgboost.XgboostReader;
import dev.glasshive.forest.xgboost.XgboostReader.Trees;
import dev.glasshive.inference.LoadedModel;
import dev.glasshive.inference.ModelContext;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.ModelFiles;
import dev.glasshive.inference.ModelRuntime;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Runs the files of XGBoost and LightGBM, and ONNX-ML models, in the server's own process. It needs no {@link #start}. */
public final class ForestRuntime implements ModelRuntime {
    public ForestRuntime() {}

    @Override
    public String platform() {
        return "forest";
    }

    @Override
    public boolean runsInServer() {
        return true;
    }

    @Override
    public ModelFiles inspect(Path file) throws ModelException {
        try {
            FileFormat format = FileFormat.of(file);
            if (format == FileFormat.ONNX) {
                return OnnxMlReader.inspect(file);
            }
            long estimate = format.memoryBytes(Files.size(file));
            // A file is mostly statistics and digits, so its size is no lower limit on the forest's.
            return new ModelFiles(List.of(), estimate / 4, estimate, estimate);
        } catch (IOException e) {
            throw unreadable(e);
        }
    }

    @Override
    public Optional<ModelFiles> inspectIfSupported(Path file) throws ModelException {
        return OnnxMlReader.inspectIfSupported(file);
    }

    @Override
    public void trim() {
        DirectMemory.trim();
    }

    @Override
    public LoadedModel load(Path file, ModelContext context) throws ModelException {
        synchronized (LargeFiles.lockFor(file)) {
            return open(file, context);
        }
    }

    private static LoadedModel open(Path file, ModelContext context) throws ModelException {
        FileFormat format;
        try {
            format = FileFormat.of(file);
        } catch (IOException e) {
            throw unreadable(e);
        }
        if (format == FileFormat.ONNX) {
            return OnnxMlReader.load(file);
        }
        Map<String, String> parameters = context.parameters();
        if ("fil".equals(parameters.get("backend"))) {
            FilParameters fil = FilParameters.of(parameters);
            return BoostedModel.of(read(file, format, Trees.ALL, context), fil);
        }
        // MLServer opens every file with a scikit-learn class, even one that a Booster saved.
        boolean mlServer = parameters.getOrDefault("implementation", "").startsWith("mlserver_xgboost.");
        return BoostedModel.of(
                read(file, format, mlServer ? Trees.UP_TO_BEST_ITERATION : Trees.AS_THE_SAVING_CLASS, context));
    }

    private static Ensemble read(Path file, FileFormat format, Trees trees, ModelContext context)
            throws ModelException {
        try {
            return format == FileFormat.LIGHTGBM
                    ? LightgbmReader.read(file, context)
                    : XgboostReader.read(file, format == FileFormat.XGBOOST_UBJSON, trees, context);
        } catch (CycleException e) {
            throw new ModelException(String.valueOf(e.getMessage()), e);
        } catch (IOException e) {
            throw unreadable(e);
        }
    }

    private static ModelException unreadable(IOException cause) {
        return new ModelException("the file cannot be read: " + cause, cause);
    }
}
