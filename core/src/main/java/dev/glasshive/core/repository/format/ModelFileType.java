package dev.glasshive.core.repository.format;

import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * The one table of which files are models, and which runtime loads each. Where a folder has several, the earliest row
 * wins. Names are matched without regard to case.
 */
public enum ModelFileType {
    ONNX("model.onnx", ".onnx", "onnx");

    /** The table as help texts give it. */
    public static final String LAYOUTS = "NAME.onnx, NAME/model.onnx or NAME/VERSION/model.onnx";

    /** The type that messages suggest, and that of a file whose name does not tell. */
    public static final ModelFileType DEFAULT = ONNX;

    public static final List<ModelFileType> ALL = List.of(values());

    private final String fileName;
    private final String extension;
    private final String runtime;

    ModelFileType(String fileName, String extension, String runtime) {
        this.fileName = fileName;
        this.extension = extension;
        this.runtime = runtime;
    }

    /** The type of a file such as {@code NAME.onnx}; empty if its extension is no model's. */
    static Optional<ModelFileType> byExtension(Path file) {
        String name = RepositoryLayout.fileName(file);
        for (ModelFileType type : ALL) {
            int length = type.extension.length();
            if (name.regionMatches(true, name.length() - length, type.extension, 0, length)) {
                return Optional.of(type);
            }
        }
        return Optional.empty();
    }

    /** The names that a model's file may have inside its folder, in order of preference. */
    static List<String> fileNames() {
        return ALL.stream().map(ModelFileType::fileName).toList();
    }

    public static String runtimeOf(Path file) {
        return byExtension(file).orElse(DEFAULT).runtime;
    }

    /** The name of such a file inside a model's or a version's folder. */
    public String fileName() {
        return fileName;
    }

    public String extension() {
        return extension;
    }
}
