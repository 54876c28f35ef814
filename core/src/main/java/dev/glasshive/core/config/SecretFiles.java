package dev.glasshive.core.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glasshive.common.SettingsException;
import dev.glasshive.common.TextFiles;
import dev.glasshive.common.Units;
import java.io.IOException;
import java.nio.file.Path;

/** Reads passwords and secrets. No message shows any part of one. */
public final class SecretFiles {
    private static final int MAX_BYTES = 4096;

    private SecretFiles() {}

    /** Reads a secret without the white space around it, which editors add. */
    public static byte[] read(Path file, String flag, int leastBytes) {
        try {
            byte[] bytes = TextFiles.readBytes(file, MAX_BYTES);
            String text = TextFiles.read(file, MAX_BYTES);
            // A file that is not text, such as random bytes, is taken as it is.
            byte[] secret = text.indexOf('\uFFFD') >= 0 ? bytes : text.strip().getBytes(UTF_8);
            if (secret.length < leastBytes) {
                throw new SettingsException(
                        flag + ": " + file + " must hold at least " + Units.count(leastBytes, "character"));
            }
            return secret;
        } catch (IOException e) {
            throw new SettingsException(flag + ": " + file + " " + e.getMessage(), e);
        }
    }
}
