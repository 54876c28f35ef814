package dev.glasshive.common;

import static java.util.Objects.requireNonNull;

import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads and writes the values of settings. Each reader throws {@link SettingsException} with what it expected. */
public final class Values {
    private static final Pattern QUANTITY = Pattern.compile("(\\d{1,18}(?:\\.\\d{1,9})?) ?(\\p{L}*)");
    private static final Pattern SIZE_UNIT = Pattern.compile("(?:([kmgt])i?)?b?");
    private static final String SIZE_PREFIXES = "kmgt";
    private static final Duration LONGEST = Duration.ofHours(24);
    private static final Map<String, Long> NANOS_PER_UNIT = Map.of(
            "ns",
            1L,
            "us",
            1_000L,
            "µs",
            1_000L,
            "ms",
            1_000_000L,
            "s",
            1_000_000_000L,
            "m",
            60_000_000_000L,
            "min",
            60_000_000_000L,
            "h",
            3_600_000_000_000L,
            "d",
            86_400_000_000_000L);

    private Values() {}

    public static int integer(String text, int least, int most) {
        if (text.matches("-?\\d{1,10}") && Long.parseLong(text) >= least && Long.parseLong(text) <= most) {
            return Integer.parseInt(text);
        }
        throw expected("a whole number from " + least + " to " + most, text);
    }

    /** Reads a number of requests a second. */
    public static double rate(String text) {
        if (text.matches("\\d{1,9}(\\.\\d{1,6})?") && Double.parseDouble(text) > 0) {
            return Double.parseDouble(text);
        }
        throw expected("a number of requests a second above 0, such as 500 or 0.5", text);
    }

    public static boolean flag(String text) {
        return switch (text.toLowerCase(Locale.ROOT)) {
            case "true", "yes", "on" -> true;
            case "false", "no", "off" -> false;
            default -> throw expected("true or false", text);
        };
    }

    /** The items between the commas, as they are written. The empty text and {@code none} have no items. */
    public static List<String> list(String text) {
        return text.isEmpty() || text.equals("none") ? List.of() : List.of(text.split(",", -1));
    }

    /** Reads a number of bytes. Every unit is a power of 1,024, however it is spelt. */
    public static long size(String text, long most) {
        Matcher quantity = QUANTITY.matcher(text);
        Matcher unit = SIZE_UNIT.matcher(quantity.matches() ? quantity.group(2).toLowerCase(Locale.ROOT) : "?");
        if (!unit.matches()) {
            throw expected("a size such as 512k, 64m or 2g", text);
        }
        int power = unit.group(1) == null ? 0 : SIZE_PREFIXES.indexOf(unit.group(1)) + 1;
        double bytes = Double.parseDouble(quantity.group(1)) * (double) (1L << (10 * power));
        if (bytes < 1 || bytes > (double) most) {
            throw expected("a size from 1 byte to " + formatSize(most), text);
        }
        return (long) bytes;
    }

    /** A number needs its unit, because other servers disagree on whether it would be seconds or microseconds. */
    public static Duration duration(String text) {
        return duration(text, LONGEST);
    }

    public static Duration duration(String text, Duration longest) {
        if (text.equals("0")) {
            return Duration.ZERO;
        }
        Matcher quantity = QUANTITY.matcher(text);
        Long unit = quantity.matches() ? NANOS_PER_UNIT.get(quantity.group(2).toLowerCase(Locale.ROOT)) : null;
        if (unit == null) {
            throw expected("a duration with its unit, such as 250us, 2ms, 30s or 6m", text);
        }
        double nanos = Double.parseDouble(quantity.group(1)) * (double) unit;
        if (nanos > (double) longest.toNanos()) {
            throw expected("a duration of at most " + formatDuration(longest), text);
        }
        return Duration.ofNanos(Math.round(nanos));
    }

    public static Duration positiveDuration(String text) {
        Duration duration = duration(text);
        if (duration.isZero()) {
            throw expected("a duration above 0", text);
        }
        return duration;
    }

    public static String formatSize(long bytes) {
        int power = Math.min(Long.numberOfTrailingZeros(bytes) / 10, SIZE_PREFIXES.length());
        return power == 0 || bytes == 0
                ? bytes + " bytes"
                : (bytes >> (10 * power)) + "" + SIZE_PREFIXES.charAt(power - 1);
    }

    public static String formatDuration(Duration duration) {
        if (duration.toDays() > 1 && duration.equals(Duration.ofDays(duration.toDays()))) {
            return duration.toDays() + "d";
        }
        long nanos = duration.toNanos();
        for (String unit : List.of("h", "m", "s", "ms", "us")) {
            long length = requireNonNull(NANOS_PER_UNIT.get(unit));
            // 60s is how the settings spell it.
            if (nanos % length == 0 && !(unit.equals("m") && nanos == length)) {
                return nanos / length + unit;
            }
        }
        return nanos + "ns";
    }

    /** Reads a value, and starts the message of a mistake with the place where the value stood. */
    public static <T> T named(String place, String text, Function<String, T> reader) {
        try {
            return reader.apply(text);
        } catch (SettingsException e) {
            throw new SettingsException(place + ": " + e.getMessage(), e);
        }
    }

    public static SettingsException expected(String what, String found) {
        return new SettingsException("expected " + what + ", found " + Text.quote(found));
    }
}
