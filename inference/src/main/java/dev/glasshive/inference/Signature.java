package dev.glasshive.inference;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a model takes and gives.
 *
 * @param columns what the columns of the model's one input are, if that is a matrix and the model knows their names
 * @param open whether the model checks requests itself. It then gets any inputs and output names as they were sent, and
 *     the lists here only describe it in its metadata
 */
public record Signature(List<TensorSpec> inputs, List<TensorSpec> outputs, List<Column> columns, boolean open) {
    public Signature {
        inputs = List.copyOf(inputs);
        outputs = List.copyOf(outputs);
        columns = List.copyOf(columns);
    }

    /** A fixed signature, against which the server checks each request. */
    public Signature(List<TensorSpec> inputs, List<TensorSpec> outputs, List<Column> columns) {
        this(inputs, outputs, columns, false);
    }

    /** A fixed signature without named columns. */
    public Signature(List<TensorSpec> inputs, List<TensorSpec> outputs) {
        this(inputs, outputs, List.of());
    }

    /** Null if there is no input of that name. */
    public @Nullable TensorSpec input(String name) {
        return find(inputs, name);
    }

    /** Null if there is no output of that name. */
    public @Nullable TensorSpec output(String name) {
        return find(outputs, name);
    }

    private static @Nullable TensorSpec find(List<TensorSpec> specs, String name) {
        for (TensorSpec spec : specs) {
            if (spec.name().equals(name)) {
                return spec;
            }
        }
        return null;
    }
}
