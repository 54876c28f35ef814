package dev.glasshive.core.request;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.Text;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Tensor;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One input as a request declares it. The protocol's reader goes on to give it its data. */
public final class RequestInput {
    /** About what the objects of one input take, which can be far more than its bytes in the body. */
    static final int OVERHEAD_BYTES = 320;

    /** The parameter that tells a class for MLServer how the JSON held the data. The worker's tensors.py reads it. */
    private static final String JSON_FORM = "glasshive_json";

    /** What becomes of an input, which decides what it may hold. */
    enum Use {
        AS_SENT,
        /** It may have nulls, since the datatype that it gets may have NaN. */
        CONVERTED,
        /** It goes to an open signature, and its data may settle its shape, as for MLServer. */
        OPEN
    }

    private final String name;
    private final DataType type;
    private final long[] shape;
    private final BufferBudget.Lease lease;
    private final Use use;
    private Map<String, Object> parameters = Map.of();
    private @Nullable String jsonForm;
    private @Nullable Tensor tensor;
    private @Nullable TensorWriter writer;

    /** The indices of the nulls in a datatype that has no NaN to stand for them. */
    private @Nullable BitSet nulls;

    RequestInput(String name, DataType type, long[] shape, BufferBudget.Lease lease, Use use) {
        this.name = name;
        this.type = type;
        this.shape = shape;
        this.lease = lease;
        this.use = use;
    }

    public DataType type() {
        return type;
    }

    /** For an open signature one dimension may be -1, until the input has its data. */
    public long[] shape() {
        return shape;
    }

    /** The number of values that the shape calls for, with a dimension of -1 counted as 1. */
    public long declaredCount() {
        return Tensor.elementCount(
                hasFreeAxis() ? Arrays.stream(shape).map(Math::abs).toArray() : shape);
    }

    /** Sets the value of the input's parameter {@link ContentTypes#PARAMETER}. */
    public void setContentType(String value) {
        parameters = ContentTypes.asParameters(value);
    }

    /** Sets all parameters, which only an open signature gets. */
    public void setParameters(Map<String, Object> all) {
        parameters = all;
    }

    /** Notes that the data was JSON. A class written for MLServer expects it as it came: nested or not, and text as text. */
    public void setFromJson(boolean nested) {
        if (use == Use.OPEN && (nested || type == DataType.BYTES)) {
            jsonForm = nested ? "nested" : "flat";
        }
    }

    /** Takes data in the protocol's binary form, without a copy. */
    public void setRaw(ByteBuffer data) {
        if (use == Use.OPEN) {
            settleShape(data.slice().order(ByteOrder.LITTLE_ENDIAN));
        }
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
        long count = hasFreeAxis() ? 0 : declaredCount();
        if (count > mostValues && !mayBeOneString()) {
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

    Map<String, Object> parameters(InputRules rules) {
        if (jsonForm == null || rules != InputRules.KEEP_JSON_FORM) {
            return parameters;
        }
        Map<String, Object> all = new HashMap<>(parameters);
        all.put(JSON_FORM, jsonForm);
        return all;
    }

    Tensor tensor() {
        return requireNonNull(tensor);
    }

    /** Returns the first axis whose dimension is -1, or else -1. */
    static int freeAxis(long[] shape) {
        for (int axis = 0; axis < shape.length; axis++) {
            if (shape[axis] == -1) {
                return axis;
            }
        }
        return -1;
    }

    boolean hasFreeAxis() {
        return use == Use.OPEN && freeAxis(shape) >= 0;
    }

    /** Clients of MLServer often give a single string its length as its shape. */
    boolean mayBeOneString() {
        return use == Use.OPEN && type == DataType.BYTES && shape.length == 1 && shape[0] > 1;
    }

    private void settleShape(ByteBuffer data) {
        if (hasFreeAxis()) {
            long count = countValues(data);
            long step = declaredCount();
            if (step == 0 || count % step != 0) {
                throw invalid("the data has " + count + " values, which give no size for the -1 in shape "
                        + Arrays.toString(shape));
            }
            shape[freeAxis(shape)] = count / step;
        } else if (mayBeOneString() && countValues(data) == 1) {
            shape[0] = 1;
        }
    }

    /** The tensor's constructor refuses data that ends within a value. */
    private long countValues(ByteBuffer data) {
        if (type != DataType.BYTES) {
            return data.limit() / type.width();
        }
        long count = 0;
        for (long at = 0; at + Integer.BYTES <= data.limit(); count++) {
            at += Integer.BYTES + Integer.toUnsignedLong(data.getInt((int) at));
        }
        return count;
    }

    /** Whether the shape is [N] or [N,1]. */
    boolean isColumn() {
        return shape.length == 1 || (shape.length == 2 && shape[1] == 1);
    }

    /** Returns false if this input may not have nulls. */
    boolean markNull(int index) {
        if (use == Use.CONVERTED) {
            nulls = nulls == null ? new BitSet() : nulls;
            nulls.set(index);
        }
        return use == Use.CONVERTED;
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
