package dev.glasshive.metrics;

import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Several label values as a key. Comparable, so that a map stays quick when callers choose values that collide. */
final class LabelValues implements Comparable<LabelValues> {
    /** Changed only in a probe, which is never stored. */
    final String[] values;

    LabelValues(String[] values) {
        this.values = values;
    }

    /** A lone value is its own key, which saves a third of an entity's overhead. */
    static Object keyOf(String[] values) {
        return values.length == 1 ? values[0] : new LabelValues(values);
    }

    static List<String> of(Object key) {
        return key instanceof LabelValues several ? List.of(several.values) : List.of((String) key);
    }

    static boolean isEmpty(Object key, int index) {
        return (key instanceof LabelValues several ? several.values[index] : (String) key).isEmpty();
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof LabelValues that && Arrays.equals(values, that.values);
    }

    @Override
    public int hashCode() {
        int hash = 0;
        for (String value : values) {
            // The factor is not String's 31, with which ("m1", "2") would collide with ("m2", "1").
            hash = hash * 0x01000193 + Objects.hashCode(value);
        }
        return hash;
    }

    @Override
    public int compareTo(LabelValues other) {
        return Arrays.compare(values, other.values);
    }
}
