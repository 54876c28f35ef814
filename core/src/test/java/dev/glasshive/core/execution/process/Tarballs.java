package dev.glasshive.core.execution.process;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.attribute.FileTime;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;

/** Writes tar files for tests. */
final class Tarballs {
    static final FileTime TIME = FileTime.fromMillis(1_600_000_000_000L);

    private Tarballs() {}

    /** Each entry is {@code NAME TYPE ARGUMENT}: a file and its text, a folder, a symlink or hardlink and its target, a pipe, or the longname of the next entry. */
    static byte[] of(String... entries) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (TarArchiveOutputStream tar = new TarArchiveOutputStream(bytes)) {
            tar.setLongFileMode(TarArchiveOutputStream.LONGFILE_GNU);
            for (String line : entries) {
                String[] words = (line.strip() + " ").split(" ", 3);
                String argument = words[2].strip();
                TarArchiveEntry entry = new TarArchiveEntry(words[0], typeOf(words[1]), true);
                entry.setLastModifiedTime(TIME);
                entry.setMode(words[0].contains("bin/") ? 04750 : 0444);
                byte[] data = words[1].matches("file|longname") ? argument.getBytes(UTF_8) : new byte[0];
                entry.setSize(data.length);
                entry.setLinkName(words[1].endsWith("link") ? argument : "");
                tar.putArchiveEntry(entry);
                tar.write(data);
                tar.closeArchiveEntry();
            }
        }
        return bytes.toByteArray();
    }

    private static byte typeOf(String word) {
        return switch (word) {
            case "folder" -> TarConstants.LF_DIR;
            case "symlink" -> TarConstants.LF_SYMLINK;
            case "hardlink" -> TarConstants.LF_LINK;
            case "longname" -> TarConstants.LF_GNUTYPE_LONGNAME;
            case "pipe" -> TarConstants.LF_FIFO;
            default -> TarConstants.LF_NORMAL;
        };
    }
}
