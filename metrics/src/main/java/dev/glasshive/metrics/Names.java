package dev.glasshive.metrics;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Refuses names that a scraper would reject or confuse. */
final class Names {
    /** The value of every label in the remainder's series. */
    static final String OTHER = "__other__";

    private static final int MAX_VALUE_LENGTH = 1024;
    private static final Pattern FAMILY = Pattern.compile("[a-zA-Z_][a-zA-Z0-9_]*");
    private static final Pattern LABEL = Pattern.compile("(?!__|le$)[a-zA-Z_][a-zA-Z0-9_]*");
    private static final String TOTAL = "_total";

    private final Set<String> taken = new HashSet<>();

    /** Takes a family's name and every name that its samples use, in either text format. */
    synchronized void claim(String name, Family.Type type) {
        if (!FAMILY.matcher(name).matches()) {
            throw new IllegalArgumentException("'" + name + "' is not a metric name: use letters, digits and _");
        }
        if (name.equals(TOTAL)
                || name.endsWith(TOTAL + TOTAL)
                || name.endsWith(TOTAL) != (type == Family.Type.COUNTER)) {
            throw new IllegalArgumentException("'" + name + "': counters, and only counters, end in one " + TOTAL);
        }
        List<String> used = switch (type) {
            case COUNTER ->
                List.of(name, name.replaceFirst(TOTAL + "$", ""), name.replaceFirst(TOTAL + "$", "_created"));
            case GAUGE -> List.of(name);
            case HISTOGRAM -> List.of(name, name + "_bucket", name + "_count", name + "_sum", name + "_created");
        };
        for (String sample : used) {
            if (taken.contains(sample)) {
                throw new IllegalArgumentException("'" + name + "' conflicts with a metric that uses '" + sample + "'");
            }
        }
        taken.addAll(used);
    }

    static List<String> checkLabels(List<String> labels) {
        for (String label : labels) {
            if (!isLabel(label)) {
                throw new IllegalArgumentException("'" + label + "' is not a label name, or is a reserved one");
            }
            if (labels.indexOf(label) != labels.lastIndexOf(label)) {
                throw new IllegalArgumentException("label '" + label + "' is given twice");
            }
        }
        return labels;
    }

    static boolean isLabel(String name) {
        return LABEL.matcher(name).matches();
    }

    /** Why these cannot be the values of these labels; null if they can. */
    static @Nullable String problemWith(List<String> labels, @Nullable String[] values) {
        if (values.length != labels.size()) {
            return "labels " + labels + " cannot take " + values.length + " values";
        }
        for (int i = 0; i < values.length; i++) {
            String value = values[i];
            if (value == null || value.equals(OTHER) || value.length() > MAX_VALUE_LENGTH || !isWellFormed(value)) {
                return "label '" + labels.get(i) + "' takes well-formed text of at most " + MAX_VALUE_LENGTH
                        + " characters, other than " + OTHER;
            }
        }
        return null;
    }

    /** Half of a surrogate pair has no UTF-8, so two different values could come out as the same series. */
    static boolean isWellFormed(String text) {
        for (int i = 0; i < text.length(); i++) {
            if (Character.isSurrogate(text.charAt(i)) && !Character.isSupplementaryCodePoint(text.codePointAt(i++))) {
                return false;
            }
        }
        return true;
    }
}
