package dev.glasshive.core.config;

import dev.glasshive.common.Values;
import java.nio.file.Path;

/**
 * Where a server stores the changes that it has acknowledged, and its history.
 *
 * @param chosen whether the operator named the folder. If so, the server does not start without it; otherwise only
 * changes fail
 * @param historyBytes the largest size of the stored history, or 0 to store none
 */
public record StateSettings(Path folder, boolean chosen, long historyBytes) {
    private static final long MIN_HISTORY_BYTES = 1 << 20;

    public static long readHistorySize(String text) {
        long bytes = text.equals("0") ? 0 : Values.size(text, 1L << 40);
        if (bytes > 0 && bytes < MIN_HISTORY_BYTES) {
            throw Values.expected("0, or a size of at least 1m", text);
        }
        return bytes;
    }
}
