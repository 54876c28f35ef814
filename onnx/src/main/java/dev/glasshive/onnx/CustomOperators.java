package dev.glasshive.onnx;

import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import dev.glasshive.inference.ModelException;
import java.nio.file.Path;
import java.util.List;

/** The operator's libraries of custom operators, which every session gets. */
final class CustomOperators {
    static final CustomOperators NONE = new CustomOperators(List.of());

    private final List<String> libraries;

    private CustomOperators(List<String> libraries) {
        this.libraries = libraries;
    }

    static CustomOperators load(List<Path> files) throws ModelException {
        List<String> libraries =
                files.stream().map(file -> file.toAbsolutePath().toString()).toList();
        for (String library : libraries) {
            // Never closed: closing the last options that have a library unloads it under its sessions.
            OrtSession.SessionOptions holder = new OrtSession.SessionOptions();
            try {
                holder.registerCustomOpLibrary(library);
            } catch (OrtException e) {
                holder.close();
                throw new ModelException(
                        "--custom-ops: " + library + " cannot be used: " + NativeBinding.describe(e), e);
            }
        }
        return new CustomOperators(libraries);
    }

    void addTo(OrtSession.SessionOptions options) throws OrtException {
        for (String library : libraries) {
            options.registerCustomOpLibrary(library);
        }
    }
}
