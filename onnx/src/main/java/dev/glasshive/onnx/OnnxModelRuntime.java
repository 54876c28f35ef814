package dev.glasshive.onnx;

import static java.util.Objects.requireNonNull;

import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtLoggingLevel;
import ai.onnxruntime.OrtSession;
import dev.glasshive.inference.LoadedModel;
import dev.glasshive.inference.ModelContext;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.ModelFiles;
import dev.glasshive.inference.ModelRuntime;
import dev.glasshive.inference.Signature;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Loads ONNX files into sessions that share one thread pool. */
public final class OnnxModelRuntime implements ModelRuntime {
    // The memory that sessions have been measured to take.
    private static final long SESSION_BYTES = 75_000;
    private static final double BYTES_PER_FILE_BYTE = 1.7;
    /** A load holds a tensor twice while it rearranges it, and one tensor may be the whole model. */
    private static final double PEAK_BYTES_PER_FILE_BYTE = 2.05;

    private volatile @Nullable Engine engine;
    private volatile CustomOperators operators = CustomOperators.NONE;

    @Override
    public void start(int threads, Path nativeFolder) throws ModelException {
        engine = Engine.start(threads, nativeFolder);
    }

    @Override
    public void addOperators(List<Path> libraries) throws ModelException {
        operators = CustomOperators.load(libraries);
    }

    @Override
    public String platform() {
        return "onnx_onnxv1";
    }

    @Override
    public ModelFiles inspect(Path file) throws ModelException {
        try {
            List<Path> dataFiles = ModelOutline.read(file).dataFiles();
            long bytes = Files.size(file);
            for (Path data : dataFiles) {
                PrivateCopy.placeOf(data, file);
                ModelOutline.checkNotPointer(data, "its external data '" + data.getFileName() + "'");
                bytes += Files.size(data);
            }
            return new ModelFiles(
                    dataFiles,
                    bytes,
                    SESSION_BYTES + (long) (BYTES_PER_FILE_BYTE * (double) bytes),
                    SESSION_BYTES + (long) (PEAK_BYTES_PER_FILE_BYTE * (double) bytes));
        } catch (IOException e) {
            throw unreadable(e);
        }
    }

    @Override
    public List<Path> dataFilesOf(Path file) {
        try {
            Path folder = requireNonNull(file.normalize().getParent());
            return ModelOutline.read(file).dataFiles().stream()
                    .filter(data -> data.normalize().startsWith(folder))
                    .toList();
        } catch (IOException | ModelException e) {
            return List.of();
        }
    }

    @Override
    public void trim() {
        NativeHeap.trim();
    }

    @Override
    public LoadedModel load(Path file, ModelContext context) throws ModelException {
        try {
            ModelOutline outline = ModelOutline.read(file);
            ZipMapRemoval plain = outline.hasZipMap() ? ZipMapRemoval.apply(file, outline) : null;
            Signature signature =
                    plain == null ? Signatures.of(outline, Map.of()) : Signatures.of(outline, plain.outputs());
            signature.unserved().values().forEach(why -> context.warn(why + ", so it is left out of replies"));
            List<Path> dataFiles = outline.dataFiles();
            OrtSession session;
            try (PrivateCopy copy = dataFiles.isEmpty() ? null : PrivateCopy.of(file, dataFiles)) {
                session = openSession(copy == null ? file : copy.model(), plain == null ? null : plain.model());
            }
            return new OnnxModel(
                    engine().binding(), session, signature, outline.mergeHazard(), dataFiles, context::warn);
        } catch (OrtException e) {
            throw RuntimeFailures.failure(e);
        } catch (IOException e) {
            throw unreadable(e);
        }
    }

    private static ModelException unreadable(IOException failure) {
        if (failure instanceof NoSuchFileException) {
            return new ModelException("the file is gone", failure);
        }
        return new ModelException(
                failure instanceof AccessDeniedException
                        ? "permission to read the file is denied"
                        : "cannot read the file: " + failure.getMessage(),
                failure);
    }

    private OrtSession openSession(Path file, byte @Nullable [] rewritten) throws OrtException, IOException {
        try (OrtSession.SessionOptions options = new OrtSession.SessionOptions()) {
            // By default each session owns threads and an arena, which thousands of sessions cannot afford.
            options.disablePerSessionThreads();
            options.setCPUArenaAllocator(false);
            // The runtime would print each failure and warning on every run. Ours reach the caller, or the log once.
            options.setSessionLogLevel(OrtLoggingLevel.ORT_LOGGING_LEVEL_FATAL);
            operators.addTo(options);
            Path path = file.toAbsolutePath();
            if (rewritten == null && NativeBinding.passesIntact(path.toString())) {
                return engine().environment().createSession(path.toString(), options);
            }
            // A model given as bytes would look for its external data in the working folder.
            options.addConfigEntry(
                    "session.model_external_initializers_file_folder_path", String.valueOf(path.getParent()));
            return engine().environment()
                    .createSession(rewritten == null ? Files.readAllBytes(path) : rewritten, options);
        }
    }

    private Engine engine() {
        return requireNonNull(engine, "the runtime has not been started");
    }
}
