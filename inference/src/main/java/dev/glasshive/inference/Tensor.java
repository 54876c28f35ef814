package dev.glasshive.inference;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A named, immutable array. Its data is row-major and little-endian, as in the protocol's binary form, so that joining
 * tensors along the first axis is joining their bytes.
 */
public final class Tensor {
    private final String name;
    private final DataType type;
    private final long[] shape;
    private final ByteBuffer data;
    private final int elementCount;
    private final Map<String, Object> parameters;

    /**
     * Takes over the remaining bytes of {@code data}, which nobody may change afterwards.
     *
     * @throws IllegalArgumentException if the data is not exactly what the type and shape call for
     */
    public Tensor(String name, DataType type, long[] shape, ByteBuffer data) {
        this.name = name;
        this.type = type;
        this.shape = shape.clone();
        this.data = data.slice().order(ByteOrder.LITTLE_ENDIAN);
        long elements = elementCount(this.shape);
        checkData(elements);
        this.elementCount = (int) elements;
        this.parameters = Map.of();
    }

    private Tensor(Tensor original, Map<String, Object> parameters) {
        this.name = original.name;
        this.type = original.type;
        this.shape = original.shape;
        this.data = original.data;
        this.elementCount = original.elementCount;
        this.parameters = parameters;
    }

    /**
     * The number of elements in a shape, or {@link Long#MAX_VALUE} if that overflows.
     *
     * @throws IllegalArgumentException if a dimension is negative
     */
    public static long elementCount(long[] shape) {
        long count = 1;
        for (long dimension : shape) {
            if (dimension < 0) {
                throw new IllegalArgumentException("shape " + Arrays.toString(shape) + " has a negative dimension");
            }
            count = dimension != 0 && count > Long.MAX_VALUE / dimension ? Long.MAX_VALUE : count * dimension;
        }
        return count;
    }

    public String name() {
        return name;
    }

    public DataType type() {
        return type;
    }

    /** Returns a copy of the shape, which {@link #rank} and {@link #dimension} avoid. A scalar's shape is empty. */
    public long[] shape() {
        return shape.clone();
    }

    public int rank() {
        return shape.length;
    }

    public long dimension(int axis) {
        return shape[axis];
    }

    public int elementCount() {
        return elementCount;
    }

    /** The length of the {@link #data}. */
    public int byteSize() {
        return data.capacity();
    }

    /**
     * A little-endian view of the data with a position of its own. It must not be written to: an input may be run again.
     * It is not marked read-only, since libraries would then copy it.
     */
    public ByteBuffer data() {
        return data.duplicate().order(ByteOrder.LITTLE_ENDIAN);
    }

    /** What the protocol says about the tensor beside its data, such as its {@code content_type}. Usually empty. */
    public Map<String, Object> parameters() {
        return parameters;
    }

    /**
     * Returns a tensor that shares this one's data, and has these parameters in place of its own.
     *
     * @throws IllegalArgumentException if a value is not a string, a boolean, a long, a double or a {@link JsonValue}
     */
    public Tensor withParameters(Map<String, ?> replacement) {
        return replacement.isEmpty() && parameters.isEmpty() ? this : new Tensor(this, Parameters.copyOf(replacement));
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Tensor that
                && name.equals(that.name)
                && type == that.type
                && Arrays.equals(shape, that.shape)
                && parameters.equals(that.parameters)
                && data.equals(that.data);
    }

    @Override
    public int hashCode() {
        return Objects.hash(name, type, Arrays.hashCode(shape), parameters, data);
    }

    @Override
    public String toString() {
        return name + " " + type + Arrays.toString(shape);
    }

    private void checkData(long elements) {
        if (type == DataType.BYTES) {
            checkFraming(elements);
        } else if (elements > byteSize() || elements * type.width() != byteSize()) {
            throw new IllegalArgumentException("shape " + Arrays.toString(shape) + " needs " + elements + " " + type
                    + " values of " + type.width() + " bytes each, but the data has " + byteSize() + " bytes");
        }
        for (int i = 0; type == DataType.BOOL && i < byteSize(); i++) {
            if ((data.get(i) & ~1) != 0) {
                throw new IllegalArgumentException("BOOL value " + i + " is " + data.get(i) + ", expected 0 or 1");
            }
        }
    }

    private void checkFraming(long elements) {
        long found = 0;
        for (int at = 0; at < byteSize(); found++) {
            int room = byteSize() - at - Integer.BYTES;
            if (room < 0 || Integer.compareUnsigned(data.getInt(at), room) > 0) {
                throw new IllegalArgumentException(
                        "BYTES value " + found + " runs past the data; expected a 4-byte length before each value");
            }
            at += Integer.BYTES + data.getInt(at);
        }
        if (found != elements) {
            throw new IllegalArgumentException(
                    "shape " + Arrays.toString(shape) + " needs " + elements + " values, but the data has " + found);
        }
    }
}
