package dev.glasshive.inference;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An input or output as a model declares it.
 *
 * @param shape the dimensions, {@link #FREE} where any size will do; null if even the rank is left open
 * @param optional whether this is an input for which the model has a default, or an output that a reply has only if
 *     the request names it
 * @param classLabels what the columns of a classifier's output stand for, as strings or longs; usually empty
 */
public record TensorSpec(
        String name, DataType type, @Nullable List<Long> shape, boolean optional, List<?> classLabels) {
    /** A dimension of any size. */
    public static final long FREE = -1;

    /**
     * Copies the lists.
     *
     * @throws IllegalArgumentException if a class label is of another type
     */
    public TensorSpec {
        shape = shape == null ? null : List.copyOf(shape);
        classLabels = List.copyOf(classLabels);
        if (!classLabels.stream().allMatch(label -> label instanceof String || label instanceof Long)) {
            throw new IllegalArgumentException("the class labels of '" + name + "' must be strings or longs");
        }
    }

    /** Whether a tensor of this shape fits the declared one. */
    public boolean admits(long[] actual) {
        if (shape == null) {
            return true;
        }
        if (shape.size() != actual.length) {
            return false;
        }
        for (int axis = 0; axis < actual.length; axis++) {
            long declared = shape.get(axis);
            if (declared != FREE && declared != actual[axis]) {
                return false;
            }
        }
        return true;
    }
}
