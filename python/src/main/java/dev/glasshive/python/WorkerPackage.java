package dev.glasshive.python;

import java.io.IOException;
import java.net.JarURLConnection;
import java.net.URISyntaxException;
import java.net.URL;
import java.nio.file.DirectoryStream;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;

/** The worker's Python package, which ships among this module's resources. */
final class WorkerPackage {
    static final String NAME = "glasshive_worker";

    private WorkerPackage() {}

    /** Writes the package into a folder that can then go on Python's path. */
    static void unpack(Path library) throws IOException {
        URL main = WorkerPackage.class.getResource("/" + NAME + "/__main__.py");
        if (main == null) {
            throw new IOException("the package " + NAME + " is missing from the class path");
        }
        Path target = Files.createDirectories(library.resolve(NAME));
        try {
            if (main.openConnection() instanceof JarURLConnection entry) {
                try (FileSystem jar =
                        FileSystems.newFileSystem(Path.of(entry.getJarFileURL().toURI()))) {
                    copyModules(jar.getPath(NAME), target);
                }
            } else {
                copyModules(Path.of(main.toURI().resolve(".")), target);
            }
        } catch (URISyntaxException e) {
            throw new IOException("the package " + NAME + " cannot be read at " + main, e);
        }
    }

    private static void copyModules(Path source, Path target) throws IOException {
        try (DirectoryStream<Path> modules = Files.newDirectoryStream(source, "*.py")) {
            for (Path module : modules) {
                Files.write(target.resolve(String.valueOf(module.getFileName())), Files.readAllBytes(module));
            }
        }
    }
}
