package dev.glasshive.onnx;

import static java.util.Objects.requireNonNull;

import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.files.RealPaths;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/**
 * A model and its external data, copied for the time of a load. The runtime maps external data into memory, so whoever
 * overwrote the original would change the answers, or kill the process. A mapped file outlives its name, so the copy
 * is deleted on close.
 */
record PrivateCopy(Path folder, Path model) implements AutoCloseable {
    static PrivateCopy of(Path model, List<Path> dataFiles) throws IOException, ModelException {

        Path folder = newFolder();
        PrivateCopy copy = new PrivateCopy(folder, folder.resolve(String.valueOf(model.getFileName())));
        try {
            Files.copy(model, copy.model);
            for (Path data : dataFiles) {
                Path target = folder.resolve(placeOf(data, model));
                Files.createDirectories(requireNonNull(target.getParent()));
                Files.copy(data, target, StandardCopyOption.REPLACE_EXISTING);
            }
            return copy;
        } catch (IOException | ModelException | RuntimeException e) {
            copy.close();
            // If every original can be read, the fault is where the copy goes.
            if (e instanceof IOException
                    && Files.isReadable(model)
                    && dataFiles.stream().allMatch(Files::isReadable)) {
                throw cannotCopy(e);
            }
            throw e;
        }
    }

    private static Path newFolder() throws ModelException {
        Path parent = Path.of(System.getProperty("java.io.tmpdir"));
        try {
            // A cleaner of temporary files may have deleted it.
            if (!Files.isDirectory(parent)) {
                Files.createDirectories(
                        parent, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
            }
            return Files.createTempDirectory(parent, "glasshive-load-");
        } catch (IOException e) {
            throw cannotCopy(e);
        }
    }

    private static ModelException cannotCopy(Exception cause) {
        return new ModelException(
                "its external data cannot be copied to the temporary folder (--tmp-dir): " + cause.getMessage(), cause);
    }

    @Override
    public void close() throws IOException {
        if (!Files.exists(folder)) {
            return;
        }
        try (Stream<Path> files = Files.walk(folder)) {
            for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
                Files.delete(file);
            }
        }
    }

    /** A data file's path relative to its model's folder. A link may lead only to where the model's own link leads. */
    static Path placeOf(Path data, Path model) throws IOException, ModelException {
        Path source = requireNonNull(model.toAbsolutePath().normalize().getParent());
        Path relative = source.relativize(data.toAbsolutePath().normalize());
        String subject = "its external data '" + relative + "' ";
        if (!relative.startsWith("..") && !Files.isRegularFile(data)) {
            throw new ModelException(subject + "is missing");
        }
        if (relative.startsWith("..")
                || !(RealPaths.of(data).startsWith(RealPaths.of(source))
                        || RealPaths.of(data)
                                .startsWith(requireNonNull(RealPaths.of(model).getParent())))) {
            throw new ModelException(subject + "lies outside the model's folder");
        }
        return relative;
    }
}
