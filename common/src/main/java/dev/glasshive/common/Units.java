package dev.glasshive.common;

import java.math.BigDecimal;
import java.util.Locale;

/** Figures as people read them, to three digits or so. */
public final class Units {
    private Units() {}

    public static String seconds(double seconds) {
        if (seconds >= 0.9995) {
            return rounded(seconds) + " s";
        }
        return seconds >= 0.0009995 ? rounded(seconds * 1e3) + " ms" : Math.round(seconds * 1e6) + " us";
    }

    /** In powers of 1,024, as the settings have them. */
    public static String bytes(double bytes) {
        int power = bytes < 1024 ? 0 : Math.min(4, Math.getExponent(bytes) / 10);
        return power == 0
                ? Math.round(bytes) + " B"
                : rounded(Math.scalb(bytes, -10 * power)) + " " + "KMGT".charAt(power - 1) + "iB";
    }

    public static String percent(double share) {
        return Math.round(100 * share) + "%";
    }

    public static String count(long count) {
        return String.format(Locale.ROOT, "%,d", count);
    }

    public static String count(long count, String noun) {
        return count(count) + " " + noun + (count == 1 ? "" : "s");
    }

    private static String rounded(double value) {
        return String.format(Locale.ROOT, value >= 99.95 ? "%.0f" : value >= 9.995 ? "%.1f" : "%.2f", value);
    }

    /** A rate as it was set, such as "0.5 a second". */
    public static String rate(double perSecond) {
        return BigDecimal.valueOf(perSecond).stripTrailingZeros().toPlainString() + " a second";
    }
}
