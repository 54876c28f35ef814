package dev.glasshive.scheduler.builtin;

import java.util.Locale;

/** Byte counts in reasons. */
final class Sizes {
    private Sizes() {}

    /** Roughly, for people, and exactly, for comparing. */
    static String describe(long bytes) {
        int power = Math.min(4, (63 - Long.numberOfLeadingZeros(Math.max(1, bytes))) / 10);
        if (power == 0) {
            return bytes + " bytes";
        }
        String rough = String.format(Locale.ROOT, "%.1f", (double) bytes / (double) (1L << (10 * power)));
        return rough.replaceFirst("\\.0$", "") + "kmgt".charAt(power - 1) + " (" + bytes + " bytes)";
    }
}
