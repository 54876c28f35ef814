package dev.glasshive.onnx;

import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtLoggingLevel;
import dev.glasshive.inference.ModelException;
import java.io.IOException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** The process's ONNX Runtime environment, of which there can be only one. */
record Engine(OrtEnvironment environment, NativeBinding binding) {
    private static @Nullable Engine instance;

    /** The first call fixes the threads and the folder. */
    static synchronized Engine start(int threads, Path nativeFolder) throws ModelException {
        if (instance == null) {
            try {
                NativeLibraries.install(nativeFolder);
                instance = create(threads);
            } catch (IOException | OrtException | LinkageError e) {
                throw new ModelException(
                        "ONNX Runtime cannot start on " + System.getProperty("os.name") + " "
                                + System.getProperty("os.arch") + " from " + nativeFolder
                                + " (--native-dir, or else --tmp-dir): "
                                + (e.getCause() == null ? e : e.getCause()),
                        e);
            }
        }
        return instance;
    }

    private static Engine create(int threads) throws OrtException {
        OrtEnvironment environment;
        try (OrtEnvironment.ThreadingOptions pool = new OrtEnvironment.ThreadingOptions()) {
            pool.setGlobalIntraOpNumThreads(threads);
            pool.setGlobalInterOpNumThreads(1);
            // A spinning pool takes the cores from the threads that read requests.
            pool.setGlobalSpinControl(false);
            environment = OrtEnvironment.getEnvironment(OrtLoggingLevel.ORT_LOGGING_LEVEL_FATAL, "glasshive", pool);
        }
        environment.setTelemetry(false);
        return new Engine(environment, new NativeBinding(environment));
    }
}
