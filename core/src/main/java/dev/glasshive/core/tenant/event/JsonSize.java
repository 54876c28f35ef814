package dev.glasshive.core.tenant.event;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Estimates the size of a record's JSON without starting Jackson's mapper. The estimate errs on the high side. */
final class JsonSize {
    /** A field's quotes, colon and comma, and the underscores of its name. */
    private static final int PUNCTUATION_BYTES = 8;

    private static final ClassValue<List<Field>> FIELDS = new ClassValue<>() {
        @Override
        protected List<Field> computeValue(Class<?> type) {
            List<Field> fields = new ArrayList<>(List.of(type.getDeclaredFields()));
            fields.removeIf(field -> Modifier.isStatic(field.getModifiers()));
            fields.forEach(field -> field.setAccessible(true));
            return fields;
        }
    };

    private JsonSize() {}

    static int estimate(@Nullable Object value) {
        int bytes = 2;
        if (value instanceof Record) {
            for (Field field : FIELDS.get(value.getClass())) {
                Object component = read(field, value);
                bytes += component == null ? 0 : field.getName().length() + PUNCTUATION_BYTES + estimate(component);
            }
        } else if (value instanceof Map<?, ?> map) {
            bytes += estimate(map.keySet()) + estimate(map.values());
        } else if (value instanceof Collection<?> items) {
            for (Object item : items) {
                bytes += 1 + estimate(item);
            }
        } else {
            String text = String.valueOf(value);
            for (int i = 0; i < text.length(); i++) {
                char c = text.charAt(i);
                // A control character is escaped in six bytes, and any other takes three at most.
                bytes += c < ' ' ? 6 : c > '~' || c == '"' || c == '\\' ? 3 : 1;
            }
        }
        return bytes;
    }

    private static @Nullable Object read(Field field, Object record) {
        try {
            return field.get(record);
        } catch (IllegalAccessException e) {
            throw new IllegalStateException(e);
        }
    }
}
