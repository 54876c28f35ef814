package dev.glasshive.core.request;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The position of each of a column's categories. As in Python, 1, 1.0 and true are the same category. Immutable. */
final class CategoryCodes {
    private final Map<ByteBuffer, Integer> strings = new HashMap<>();
    private final Map<Long, Integer> integers = new HashMap<>();
    private final Map<Double, Integer> otherNumbers = new HashMap<>();

    CategoryCodes(List<?> categories) {
        for (int code = 0; code < categories.size(); code++) {
            Object category = categories.get(code);
            if (category instanceof String text) {
                strings.putIfAbsent(ByteBuffer.wrap(text.getBytes(UTF_8)), code);
            } else if (category instanceof Boolean flag) {
                integers.putIfAbsent(flag ? 1L : 0L, code);
            } else if (category instanceof Double number && !Elements.isLong(number)) {
                otherNumbers.putIfAbsent(number, code);
            } else {
                integers.putIfAbsent(((Number) category).longValue(), code);
            }
        }
    }

    /** Returns a sink that takes categories and passes on their positions, and null for one that the model has not seen. */
    ValueSink encodingInto(CastingSink matrix) {
        return new Encoder(matrix);
    }

    private final class Encoder implements ValueSink {
        private final CastingSink matrix;
        private final boolean takesNumbers = !integers.isEmpty() || !otherNumbers.isEmpty();

        Encoder(CastingSink matrix) {
            this.matrix = matrix;
        }

        @Override
        public void putInteger(long value) {
            if (!takesNumbers) {
                throw unfit(Long.toString(value));
            }
            putCode(integers.get(value));
        }

        @Override
        public void putLargeUnsigned(long bits) {
            putFloat(Double.parseDouble(Long.toUnsignedString(bits)));
        }

        @Override
        public void putFloat(double value) {
            // In pandas a column of strings becomes one of floats if all its values are missing.
            if (Double.isNaN(value)) {
                putNull();
            } else if (takesNumbers) {
                putCode(Elements.isLong(value) ? integers.get((long) value) : otherNumbers.get(value));
            } else {
                throw unfit(Double.toString(value));
            }
        }

        @Override
        public void putBytes(ByteBuffer value) {
            if (strings.isEmpty()) {
                throw unfit(Elements.describe(value));
            }
            putCode(strings.get(value));
        }

        @Override
        public void putNull() {
            matrix.putNull();
        }

        private Refusal unfit(String value) {
            return matrix.out()
                    .invalidValue(
                            value + ", and the column's categories are " + (takesNumbers ? "numbers" : "strings"));
        }

        private void putCode(@Nullable Integer code) {
            if (code == null) {
                matrix.putNull();
            } else {
                matrix.putInteger(code);
            }
        }
    }
}
