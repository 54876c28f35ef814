package dev.glasshive.onnx;

import com.sun.jna.Platform;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.JarURLConnection;
import java.net.URL;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.HexFormat;
import java.util.List;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;

/**
 * Unpacks the libraries of ONNX Runtime and JNA once for all processes, each of which would otherwise unpack its own.
 */
final class NativeLibraries {
    private NativeLibraries() {}

    /** A library in a jar. */
    private record Library(URL resource, String fileName, long checksum) {
        static Library of(String path) throws IOException {
            URL resource = NativeLibraries.class.getResource(path);
            if (resource == null) {
                throw new IOException("it has no library for this platform");
            }
            String fileName = path.substring(path.lastIndexOf('/') + 1);
            return resource.openConnection() instanceof JarURLConnection jar
                    ? new Library(resource, fileName, jar.getJarEntry().getCrc())
                    : new Library(resource, fileName, checksumOf(resource.openStream()));
        }

        boolean isIn(Path folder) throws IOException {
            Path file = folder.resolve(fileName);
            return Files.isRegularFile(file) && checksumOf(Files.newInputStream(file)) == checksum;
        }
    }

    /** Makes the libraries load from a folder under {@code parent} that is named for their content. */
    static void install(Path parent) throws IOException {
        String runtime = "/ai/onnxruntime/native/" + (Platform.isMac() ? "osx" : "linux") + "-"
                + (Platform.isARM() ? "aarch64" : "x64") + "/";
        List<Library> libraries = List.of(
                Library.of(runtime + System.mapLibraryName("onnxruntime")),
                Library.of(runtime + System.mapLibraryName("onnxruntime4j_jni")),
                Library.of("/com/sun/jna/" + Platform.RESOURCE_PREFIX + "/libjnidispatch"
                        + (Platform.isMac() ? ".jnilib" : ".so")));
        int content = libraries.stream().map(Library::checksum).toList().hashCode();
        Path folder =
                parent.toAbsolutePath().resolve("onnxruntime-" + HexFormat.of().toHexDigits(content));
        for (Library library : libraries) {
            // Check without the lock first, so that a folder that was filled beforehand may be read-only.
            if (!library.isIn(folder)) {
                unpack(library, folder);
            }
        }
        System.setProperty("onnxruntime.native.path", folder.toString());
        System.setProperty("jna.boot.library.path", folder.toString());
        // Otherwise JNA makes a temporary folder of its own, and looks there for libraries to delete.
        System.setProperty("jna.nounpack", "true");
    }

    private static void unpack(Library library, Path folder) throws IOException {
        Files.createDirectories(folder);
        try (FileChannel lock =
                        FileChannel.open(folder.resolve("lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
                InputStream in = library.resource.openStream()) {
            lock.lock();
            if (!library.isIn(folder)) {
                // The name is fixed, so that what a killed process leaves behind is overwritten.
                Path partial = folder.resolve("partial");
                Files.copy(in, partial, StandardCopyOption.REPLACE_EXISTING);
                Files.move(partial, folder.resolve(library.fileName), StandardCopyOption.ATOMIC_MOVE);
            }
        }
    }

    private static long checksumOf(InputStream source) throws IOException {
        try (CheckedInputStream in = new CheckedInputStream(source, new CRC32())) {
            in.transferTo(OutputStream.nullOutputStream());
            return in.getChecksum().getValue();
        }
    }
}
