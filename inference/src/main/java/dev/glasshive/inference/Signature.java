package dev.glasshive.inference;

import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a model takes and gives.
 *
 * @param columns what the columns of the model's one input are, if that is a matrix and the model knows their names
 * @param open whether the model checks requests itself. It then gets any inputs and output names as they were sent, and
 *     the lists here only describe it in its metadata
 * @param unserved the model's further outputs, which the protocol cannot carry, each with a sentence that says why
 */
public record Signature(
        List<TensorSpec> inputs,
        List<TensorSpec> outputs,
        List<Column> columns,
        boolean open,
        Map<String, String> unserved) {
    public Signature {
        inputs = List.copyOf(inputs);
        outputs = List.copyOf(outputs);
        columns = List.copyOf(columns);
        unserved = Map.copyOf(unserved);
    }

    /** The signature of a model whose outputs can all be served. */
    public Signature(List<TensorSpec> inputs, List<TensorSpec> outputs, List<Column> columns, boolean open) {
        this(inputs, outputs, columns, open, Map.of());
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

    /** Whether the first axis of each required input and of each output has a free size, and so may count rows. */
    public boolean hasFreeFirstAxes() {
        return Stream.concat(inputs.stream().filter(input -> !input.optional()), outputs.stream())
                .map(TensorSpec::shape)
                .allMatch(shape -> shape != null && !shape.isEmpty() && shape.get(0) == TensorSpec.FREE);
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
