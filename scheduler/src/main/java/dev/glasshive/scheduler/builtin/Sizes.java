package dev.glasshive.scheduler.builtin;

import java.util.Locale;

/** Formats byte counts for the reasons that an operator reads. */
final class Sizes {
    private Sizes() {}

    /** Gives a rounded size and the exact one, as in {@code 1.5k (1536 bytes)}. */
    static String describe(long bytes) {
        int power = Math.min(4, (63 - Long.numberOfLeadingZeros(Math.max(1, bytes))) / 10);
        if (power == 0) {
            return bytes + " bytes";
        }
        String rough = String.format(Locale.ROOT, "%.1f", (double) bytes / (double) (1L << (10 * power)));
        return rough.replaceFirst("\\.0$", "") + "kmgt".charAt(power - 1) + " (" + bytes + " bytes)";
    }
}
