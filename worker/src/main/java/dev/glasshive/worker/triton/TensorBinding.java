package dev.glasshive.worker.triton;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.Text;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.Tensor;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.worker.triton.wire.ElementType;
import dev.glasshive.worker.triton.wire.ModelInput;
import dev.glasshive.worker.triton.wire.ModelOutput;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Maps one input or output between the shape that callers see and the shape that the model has.
 *
 * @param inner the model's shape, or null if it is the same as the callers'
 */
record TensorBinding(TensorSpec outer, @Nullable List<Long> inner) {
    /** What config.pbtxt says of a tensor. {@code reshape} is null if it gives none. */
    record Entry(
            String role,
            ElementType type,
            List<Long> dims,
            @Nullable List<Long> reshape) {
        static Entry of(ModelInput input) {
            return new Entry(
                    "input",
                    input.getDataType(),
                    input.getDimsList(),
                    input.hasReshape() ? input.getReshape().getShapeList() : null);
        }

        static Entry of(ModelOutput output) {
            return new Entry(
                    "output",
                    output.getDataType(),
                    output.getDimsList(),
                    output.hasReshape() ? output.getReshape().getShapeList() : null);
        }
    }

    /** Binds an entry of an ensemble, which has no model's file to check it against. */
    static TensorBinding declared(Entry entry, String name, boolean optional, TritonSetup setup) throws ModelException {
        DataType type = TritonSetup.dataTypeOf(entry.type);
        if (type == null) {
            throw new ModelException(
                    TritonSetup.FILE + " gives " + entry.role + " " + Text.quote(name) + " no data_type");
        }
        boolean batched = setup.config().getMaxBatchSize() > 0;
        return new TensorBinding(
                new TensorSpec(name, type, withBatchAxis(entry.dims, batched), optional, List.of()),
                entry.reshape == null ? null : withBatchAxis(entry.reshape, batched));
    }

    static TensorBinding plain(TensorSpec spec) {
        return new TensorBinding(spec, null);
    }

    /** Binds a tensor that the file leaves to Triton to complete. Its dims cannot be empty, so Triton gives such a one [1]. */
    static TensorBinding completed(TensorSpec own, boolean batched) {
        List<Long> inner = withBatchAxis(List.of(), batched);
        return inner.equals(own.shape())
                ? new TensorBinding(
                        new TensorSpec(
                                own.name(),
                                own.type(),
                                withBatchAxis(List.of(1L), batched),
                                own.optional(),
                                own.classLabels()),
                        inner)
                : plain(own);
    }

    /** Checks an entry against the model's own tensor, and binds the two. */
    static TensorBinding of(Entry entry, TensorSpec own, TritonSetup setup) throws ModelException {
        String subject = TritonSetup.FILE + " gives " + entry.role + " " + Text.quote(own.name());
        DataType type = TritonSetup.dataTypeOf(entry.type);
        if (type != null && type != own.type()) {
            throw new ModelException(
                    subject + " " + entry.type + ", and the model has " + TritonSetup.elementTypeOf(own.type()));
        }
        if (entry.dims.isEmpty()) {
            return plain(own);
        }
        List<Long> declared = own.shape();
        List<Long> innerDims = entry.reshape == null ? entry.dims : entry.reshape;
        boolean batched = setup.config().getMaxBatchSize() > 0
                || (setup.leavesBatchAxisOpen() && declared != null && declared.size() == innerDims.size() + 1);
        // The file cannot give empty dims, so [1] or [1, 1] also stands for a scalar.
        boolean scalar = declared != null
                && declared.size() == (batched ? 1 : 0)
                && innerDims.stream().allMatch(size -> size == 1);
        List<Long> inner = withBatchAxis(scalar ? List.of() : innerDims, batched);
        List<Long> agreed = declared == null ? inner : narrowed(inner, declared);
        if (agreed == null) {
            throw new ModelException(subject + " the shape " + inner + (batched ? ", with the batch axis" : "")
                    + ", and the model has " + declared + "; change its dims, its reshape or max_batch_size");
        }
        boolean reshaped = scalar || entry.reshape != null;
        List<Long> outer = reshaped ? withBatchAxis(entry.dims, batched) : agreed;
        return new TensorBinding(
                new TensorSpec(own.name(), own.type(), outer, own.optional(), own.classLabels()),
                reshaped ? inner : null);
    }

    Tensor inward(Tensor tensor) throws ModelException {
        return inner == null ? tensor : reshape(tensor, requireNonNull(outer.shape()), inner);
    }

    Tensor outward(Tensor tensor) throws ModelException {
        return inner == null ? tensor : reshape(tensor, inner, requireNonNull(outer.shape()));
    }

    private static List<Long> withBatchAxis(List<Long> dims, boolean batched) {
        return batched
                ? Stream.concat(Stream.of(TensorSpec.FREE), dims.stream()).toList()
                : List.copyOf(dims);
    }

    /** Returns the shape that satisfies both, or null if they conflict. */
    private static @Nullable List<Long> narrowed(List<Long> one, List<Long> other) {
        if (one.size() != other.size()) {
            return null;
        }
        List<Long> both = new ArrayList<>();
        for (int axis = 0; axis < one.size(); axis++) {
            long a = one.get(axis);
            long b = other.get(axis);
            if (a != b && a != TensorSpec.FREE && b != TensorSpec.FREE) {
                return null;
            }
            both.add(Math.max(a, b));
        }
        return both;
    }

    /** Reshapes a tensor. The free dimensions of one shape become those of the other, in order. */
    private static Tensor reshape(Tensor tensor, List<Long> from, List<Long> to) throws ModelException {
        if (tensor.rank() == from.size()) {
            Iterator<Long> free = IntStream.range(0, from.size())
                    .filter(axis -> from.get(axis) == TensorSpec.FREE)
                    .mapToObj(tensor::dimension)
                    .iterator();
            long[] shape = to.stream()
                    .mapToLong(size -> size == TensorSpec.FREE ? free.next() : size)
                    .toArray();
            if (Tensor.elementCount(shape) == tensor.elementCount()) {
                return new Tensor(tensor.name(), tensor.type(), shape, tensor.data());
            }
        }
        throw new ModelException(
                tensor + " does not fit the reshape in " + TritonSetup.FILE + ", from " + from + " to " + to);
    }
}
