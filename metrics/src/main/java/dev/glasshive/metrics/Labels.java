package dev.glasshive.metrics;

import java.util.List;

/** Label names and their values, in the order of declaration. */
public record Labels(List<String> names, List<String> values) {
    static final Labels NONE = new Labels(List.of(), List.of());

    public Labels {
        names = List.copyOf(names);
        values = List.copyOf(values);
        if (names.size() != values.size()) {
            throw new IllegalArgumentException("labels " + names + " cannot take the values " + values);
        }
    }

    /** The value of a label; empty if there is no such label. */
    public String get(String name) {
        int index = names.indexOf(name);
        return index < 0 ? "" : values.get(index);
    }
}
