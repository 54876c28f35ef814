package dev.glasshive.common;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;

/** Reads small files of text as editors save them. */
public final class TextFiles {
    private TextFiles() {}

    /**
     * UTF-8, or UTF-16 with a byte-order mark. Any other byte becomes U+FFFD.
     *
     * @throws IOException with a message that goes after the file's name
     */
    public static String read(Path file, int maxBytes) throws IOException {
        byte[] bytes = readBytes(file, maxBytes);
        int mark = bytes.length < 2
                ? 0
                : Short.toUnsignedInt(ByteBuffer.wrap(bytes).getShort());
        String text = new String(bytes, mark == 0xFEFF || mark == 0xFFFE ? StandardCharsets.UTF_16 : UTF_8);
        return text.startsWith("\uFEFF") ? text.substring(1) : text;
    }

    /** The message of its exception goes after the file's name. */
    public static byte[] readBytes(Path file, int maxBytes) throws IOException {
        if (!Files.isRegularFile(file)) {
            throw new IOException(Files.exists(file) ? "is not a file" : "does not exist");
        }
        byte[] bytes;
        try (InputStream in = Files.newInputStream(file)) {
            bytes = in.readNBytes(maxBytes + 1);
        } catch (IOException e) {
            throw new IOException("cannot be read: " + Failures.describe(e), e);
        }
        if (bytes.length > maxBytes) {
            throw new IOException("is larger than " + maxBytes + " bytes");
        }
        if (new String(bytes, 0, Math.min(bytes.length, 32), UTF_8).startsWith("version https://git-lfs")) {
            throw new IOException("is a Git LFS pointer; run `git lfs pull`");
        }
        return bytes;
    }
}
