package dev.glasshive.common;

import java.util.Collection;
import java.util.Locale;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Makes text from callers and files safe to show in a message. */
public final class Text {
    private static final int LONGEST_QUOTE = 100;
    private static final int LONGEST_LIST = 20;

    private Text() {}

    /** Returns the text in quotes, made printable and cut to a readable length. */
    public static String quote(String text) {
        return "'" + printable(shorten(text, LONGEST_QUOTE)) + "'";
    }

    public static String quoteAll(Collection<String> texts) {
        return texts.stream()
                .limit(LONGEST_LIST)
                .map(Text::quote)
                .collect(Collectors.joining(", ", "", texts.size() > LONGEST_LIST ? ", ..." : ""));
    }

    public static String shorten(String text, int characters) {
        if (text.length() <= characters) {
            return text;
        }
        return text.substring(0, Character.isLowSurrogate(text.charAt(characters)) ? characters - 1 : characters)
                + "...";
    }

    /** Escapes every character that could start a line, steer a terminal or reorder what it shows. */
    public static String printable(String text) {
        StringBuilder result = new StringBuilder(text.length());
        text.codePoints().forEach(point -> {
            boolean reorders = point == 0x061C
                    || point == 0x200E
                    || point == 0x200F
                    || (point >= 0x2028 && point <= 0x202E)
                    || (point >= 0x2066 && point <= 0x2069);
            if (reorders || Character.isISOControl(point) || Character.getType(point) == Character.SURROGATE) {
                result.append(String.format("\\u%04x", point));
            } else {
                result.appendCodePoint(point);
            }
        });
        return result.toString();
    }

    /** For a field of a JSON record that is left out when it is empty. */
    public static @Nullable String emptyToNull(String text) {
        return text.isEmpty() ? null : text;
    }

    /** An enum constant as users see it. */
    public static String lowerCase(Enum<?> constant) {
        return constant.name().toLowerCase(Locale.ROOT);
    }

    /** Gives a text that is not empty a capital first letter. */
    public static String capitalised(String text) {
        return Character.toUpperCase(text.charAt(0)) + text.substring(1);
    }
}
