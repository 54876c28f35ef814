package dev.glasshive.metrics;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Label names and their values, in the order of declaration. An empty value stands for a label that is not shown, so an
 * exporter leaves it out.
 */
public final class Labels {
    static final Labels NONE = new Labels(List.of(), List.of());

    private final List<String> names;
    private final List<String> values;

    Labels(List<String> names, List<String> values) {
        if (names.size() != values.size()) {
            throw new IllegalArgumentException("labels " + names + " cannot take the values " + values);
        }
        this.names = List.copyOf(names);
        this.values = List.copyOf(values);
    }

    public List<String> names() {
        return names;
    }

    /** One for each of the {@link #names}. */
    public List<String> values() {
        return values;
    }

    /** The value of a label; empty if there is no such label. */
    public String get(String name) {
        int index = names.indexOf(name);
        return index < 0 ? "" : values.get(index);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Labels that && names.equals(that.names) && values.equals(that.values);
    }

    @Override
    public int hashCode() {
        return 31 * names.hashCode() + values.hashCode();
    }

    @Override
    public String toString() {
        return names + "=" + values;
    }
}
