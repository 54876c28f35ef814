package dev.glasshive.forest.document;

import dev.glasshive.inference.ModelException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * An object of a document. A value is a Fields, List, String, Long, Double or Boolean, or an array of numbers packed as
 * int[], long[] or float[]. A field that is null counts as absent. Each getter names the field if it is absent or of
 * another type.
 */
public final class Fields {
    /** Stands for null in a list. */
    static final Object NULL = new Object();

    /** XGBoost's files are 8 levels deep. */
    static final int MAX_DEPTH = 32;

    private final String name;
    private final Map<String, Object> values = new HashMap<>();

    /** The name is the key under which the object stands. */
    Fields(String name) {
        this.name = name;
    }

    void put(String key, Object value) throws ModelException {
        if (!NULL.equals(value) && values.put(key, value) != null) {
            throw problem(key, "is there twice");
        }
    }

    public boolean has(String key) {
        return values.containsKey(key);
    }

    public @Nullable Object find(String key) {
        return values.get(key);
    }

    public Fields object(String key) throws ModelException {
        return get(key, Fields.class, "an object");
    }

    public String string(String key) throws ModelException {
        return get(key, String.class, "a string");
    }

    /** A whole number that is not negative, which may be written as a string. */
    public int count(String key) throws ModelException {
        String text = String.valueOf(get(key, Object.class, ""));
        try {
            int count = Integer.parseInt(text);
            if (count >= 0) {
                return count;
            }
        } catch (NumberFormatException e) {
            // It is refused below, as a negative number is.
        }
        throw problem(key, "is not a whole number from 0 to " + Integer.MAX_VALUE);
    }

    public int count(String key, int ifAbsent) throws ModelException {
        return has(key) ? count(key) : ifAbsent;
    }

    public int[] ints(String key) throws ModelException {
        return isEmptyList(key) ? new int[0] : get(key, int[].class, "a list of 32-bit integers");
    }

    public long[] longs(String key) throws ModelException {
        return values.get(key) instanceof long[] longs
                ? longs
                : Arrays.stream(ints(key)).asLongStream().toArray();
    }

    public float[] floats(String key) throws ModelException {
        if (values.get(key) instanceof int[] || values.get(key) instanceof long[] || isEmptyList(key)) {
            long[] whole = longs(key);
            float[] floats = new float[whole.length];
            for (int i = 0; i < whole.length; i++) {
                floats[i] = (float) whole[i];
            }
            return floats;
        }
        return get(key, float[].class, "a list of numbers");
    }

    public <T> List<T> list(String key, Class<T> type) throws ModelException {
        List<T> items = new ArrayList<>();
        for (Object item : get(key, List.class, "a list of the right kind")) {
            if (!type.isInstance(item)) {
                throw problem(key, "is not a list of the right kind");
            }
            items.add(type.cast(item));
        }
        return items;
    }

    /** Refuses any other field, since a later release may have added it to change the answers. */
    public void allowOnly(Set<String> known) throws ModelException {
        for (String key : values.keySet()) {
            if (!known.contains(key)) {
                throw problem(key, "is unknown, and may change the answers; export the model to ONNX");
            }
        }
    }

    public ModelException problem(String key, String problem) {
        return new ModelException(
                "the field " + Quote.of(key) + (name.isEmpty() ? "" : " in " + Quote.of(name)) + " " + problem);
    }

    private boolean isEmptyList(String key) {
        return values.get(key) instanceof List<?> list && list.isEmpty();
    }

    private <T> T get(String key, Class<T> type, String expected) throws ModelException {
        Object value = values.get(key);
        if (!type.isInstance(value)) {
            throw problem(key, value == null ? "is missing" : "is not " + expected);
        }
        return type.cast(value);
    }
}
