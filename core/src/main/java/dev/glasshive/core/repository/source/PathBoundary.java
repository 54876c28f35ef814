package dev.glasshive.core.repository.source;

import dev.glasshive.inference.files.RealPaths;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;

/** Keeps the files of a model that a caller has named inside the repository. */
public record PathBoundary(Path root) {
    /** A file that does not exist passes, and is reported by the code that reads it. */
    public void check(Path file) throws IOException {
        if (Files.exists(file) && !RealPaths.of(file).startsWith(RealPaths.of(root))) {
            throw new IOException("leads out of the repository by a link");
        }
    }

    /** Resolves a caller's path. A failure's message continues a sentence that starts with that path. */
    public Path resolve(String text) throws IOException {
        Path relative;
        try {
            relative = Path.of(text);
        } catch (InvalidPathException e) {
            throw new IOException("is not one: " + e.getReason(), e);
        }
        for (Path part : relative) {
            if (relative.isAbsolute() || part.toString().equals("..")) {
                throw new IOException("must be relative to the repository, and have no ..");
            }
        }
        if (relative.isAbsolute() || relative.normalize().toString().isEmpty()) {
            throw new IOException("must name a file or a folder in the repository");
        }
        return root.resolve(relative.normalize());
    }
}
