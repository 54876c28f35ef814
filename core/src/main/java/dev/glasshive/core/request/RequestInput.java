package dev.glasshive.core.request;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.Text;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Tensor;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One input as a request declares it. The protocol's reader goes on to give it its data. */
public final class RequestInput {
    /** About what the objects of one input take, which can be far more than its bytes in the body. */
    static final int OVERHEAD_BYTES = 320;

    private final String name;
    private final DataType type;
    private final long[] shape;
    private final BufferBudget.Lease lease;
    private final boolean takesNulls;
    private Map<String, Object> parameters = Map.of();
    private @Nullable Tensor tensor;
    private @Nullable TensorWriter writer;

    /** The indices of the nulls in a datatype that has no NaN to stand for them. */
    private @Nullable BitSet nulls;

    /** {@code takesNulls} is for an input that will be converted, since the datatype that it gets may have NaN. */
    RequestInput(String name, DataType type, long[] shape, BufferBudget.Lease lease, boolean takesNulls) {
        this.name = name;
        this.type = type;
        this.shape = shape;
        this.lease = lease;
        this.takesNulls = takesNulls;
    }

    public DataType type() {
        return type;
    }

    public long[] shape() {
        return shape;
    }

    /** Sets the value of the input's parameter {@link ContentTypes#PARAMETER}. */
    public void setContentType(String value) {
        parameters = ContentTypes.asParameters(value);
    }

    /** Sets all parameters, as another node has passed them on. */
    public void setParameters(Map<String, Object> all) {
        parameters = all;
    }

    /** Takes data in the protocol's binary form, without a copy. */
    public void setRaw(ByteBuffer data) {
        try {
            tensor = new Tensor(name, type, shape, data);
        } catch (IllegalArgumentException e) {
            throw invalid(String.valueOf(e.getMessage()));
        }
    }

    /**
     * Starts data that comes value by value.
     *
     * @param mostValues how many values the body could hold. A shape that needs more is refused before any allocation
     */
    public TensorWriter startValues(long mostValues) {
        long count = Tensor.elementCount(shape);
        if (count > mostValues) {
            String needs = count == Long.MAX_VALUE ? "too many" : Long.toString(count);
            throw invalid("shape " + Arrays.toString(shape) + " needs " + needs + " values, more than the body holds");
        }
        if (count * type.width() > Payload.UNLIMITED) {
            throw Refusal.tooLarge("input " + Text.quote(name) + " is larger than 2g");
        }
        writer = new TensorWriter(this, (int) count, lease);
        return writer;
    }

    public Refusal invalid(String problem) {
        return Refusal.invalidInput(name, problem);
    }

    String name() {
        return name;
    }

    String contentType() {
        return ContentTypes.among(parameters);
    }

    Map<String, Object> parameters() {
        return parameters;
    }

    Tensor tensor() {
        return requireNonNull(tensor);
    }

    /** Whether the shape is [N] or [N,1]. */
    boolean isColumn() {
        return shape.length == 1 || (shape.length == 2 && shape[1] == 1);
    }

    /** Returns false if this input may not have nulls. */
    boolean markNull(int index) {
        if (takesNulls) {
            nulls = nulls == null ? new BitSet() : nulls;
            nulls.set(index);
        }
        return takesNulls;
    }

    boolean hasNulls() {
        return nulls != null;
    }

    boolean isNull(int index) {
        return nulls != null && nulls.get(index);
    }

    /** Gives the data's bytes back to the lease, once a converted copy has been made. */
    void discard() {
        tensor = null;
        if (writer != null) {
            writer.discard();
            writer = null;
        }
    }
}
