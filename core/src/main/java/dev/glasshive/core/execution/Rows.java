package dev.glasshive.core.execution;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.Text;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.Tensor;
import dev.glasshive.inference.TensorSpec;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Joins requests along the first axis, and cuts outputs apart again. */
public final class Rows {
    /** What {@link #count} returns for a request that cannot be merged. */
    public static final long NONE = -1;

    private Rows() {}

    /** Returns the first dimension that all inputs share, provided that the model leaves it free in each. */
    public static long count(InferenceRequest request, Signature signature) {
        long rows = NONE;
        for (Tensor input : request.inputs()) {
            List<Long> declared = signature.open()
                    ? null
                    : requireNonNull(signature.input(input.name())).shape();
            boolean free = input.rank() > 0 && hasBatchAxis(declared);
            if (!free || (rows != NONE && rows != input.dimension(0))) {
                return NONE;
            }
            rows = input.dimension(0);
        }
        return rows;
    }

    /** Whether a declared shape, which is null for any rank, leaves the first dimension free. */
    public static boolean hasBatchAxis(@Nullable List<Long> declared) {
        return declared == null || (!declared.isEmpty() && declared.get(0) == TensorSpec.FREE);
    }

    /** Whether two requests have the same inputs with the same trailing shapes. */
    public static boolean areAlike(InferenceRequest one, InferenceRequest other) {
        if (one.inputs().size() != other.inputs().size()) {
            return false;
        }
        for (int i = 0; i < one.inputs().size(); i++) {
            Tensor a = one.inputs().get(i);
            Tensor b = other.inputs().get(i);
            if (!a.name().equals(b.name()) || a.rank() != b.rank()) {
                return false;
            }
            for (int axis = 1; axis < a.rank(); axis++) {
                if (a.dimension(axis) != b.dimension(axis)) {
                    return false;
                }
            }
        }
        return true;
    }

    /** Whether all requests have the same inputs, to the last bit. */
    public static boolean areIdentical(List<InferenceRequest> requests) {
        for (InferenceRequest request : requests) {
            if (!request.inputs().equals(requests.get(0).inputs())) {
                return false;
            }
        }
        return true;
    }

    /** Concatenates each input of requests that {@link #areAlike}. */
    public static List<Tensor> join(List<InferenceRequest> requests) {
        List<Tensor> joined = new ArrayList<>();
        for (Tensor first : requests.get(0).inputs()) {
            int index = joined.size();
            long[] shape = first.shape();
            shape[0] = 0;
            int bytes = 0;
            for (InferenceRequest request : requests) {
                shape[0] += request.inputs().get(index).dimension(0);
                bytes += request.inputs().get(index).byteSize();
            }
            ByteBuffer data = ByteBuffer.allocate(bytes);
            requests.forEach(request -> data.put(request.inputs().get(index).data()));
            joined.add(new Tensor(first.name(), first.type(), shape, data.flip()).withParameters(first.parameters()));
        }
        return joined;
    }

    /** Joins requests of one form for an open signature. The result has no id, since it is no one caller's. */
    public static InferenceRequest joinOpen(List<InferenceRequest> requests) {
        InferenceRequest first = requests.get(0);
        return new InferenceRequest(join(requests), first.outputs(), first.parameters(), first.outputParameters(), "");
    }

    /** Returns why these outputs cannot be split into the rows that went in, or null if they can. */
    public static @Nullable String mismatch(List<Tensor> outputs, long[] rows) {
        long total = Arrays.stream(rows).sum();
        for (Tensor output : outputs) {
            if (output.rank() == 0 || output.dimension(0) != total) {
                return "output " + Text.quote(output.name()) + " has shape " + Arrays.toString(output.shape()) + " for "
                        + total + " rows";
            }
        }
        return null;
    }

    /** Returns, for each request, its rows of every output. */
    public static List<List<Tensor>> split(List<Tensor> outputs, long[] rows) {
        List<List<Tensor>> shares = new ArrayList<>(rows.length);
        for (int i = 0; i < rows.length; i++) {
            shares.add(new ArrayList<>(outputs.size()));
        }
        for (Tensor output : outputs) {
            ByteBuffer data = output.data();
            long perRow = output.elementCount() / output.dimension(0);
            long[] shape = output.shape();
            for (int i = 0; i < rows.length; i++) {
                shape[0] = rows[i];
                shares.get(i)
                        .add(new Tensor(
                                        output.name(),
                                        output.type(),
                                        shape,
                                        next(data, output.type(), rows[i] * perRow))
                                .withParameters(output.parameters()));
            }
        }
        return shares;
    }

    /** Returns the named outputs, in the order of the names. */
    public static List<Tensor> select(List<Tensor> outputs, List<String> names) {
        List<Tensor> selected = new ArrayList<>(names.size());
        for (String name : names) {
            for (Tensor output : outputs) {
                if (output.name().equals(name)) {
                    selected.add(output);
                }
            }
        }
        return selected;
    }

    /**
     * Copies the next elements. A view would keep the whole batch's output in memory until its slowest reader is done.
     */
    private static ByteBuffer next(ByteBuffer data, DataType type, long elements) {
        int length = type == DataType.BYTES ? 0 : (int) elements * type.width();
        for (long i = 0; type == DataType.BYTES && i < elements; i++) {
            length += Integer.BYTES + data.getInt(data.position() + length);
        }
        byte[] share = new byte[length];
        data.get(share);
        return ByteBuffer.wrap(share);
    }
}
