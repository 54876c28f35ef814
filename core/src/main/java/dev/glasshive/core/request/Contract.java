package dev.glasshive.core.request;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.io.SerializedString;
import dev.glasshive.common.Json;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.Tensor;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.worker.triton.TritonSetup;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a request to one loaded model must conform to.
 *
 * @param labels the lines of the model's label files, by output
 * @param batched whether the first axis of each tensor counts rows
 * @param rowLimit the {@code max_batch_size} of its {@code config.pbtxt}, or 0 for none
 * @param classLabels the class labels of each output that has any, encoded once because every reply repeats them
 */
public record Contract(
        Signature signature,
        Map<String, List<String>> labels,
        boolean batched,
        int rowLimit,
        Map<String, SerializedString> classLabels) {
    public Contract(Signature signature, Map<String, List<String>> labels, boolean batched, int rowLimit) {
        this(
                signature,
                labels,
                batched,
                rowLimit,
                signature.outputs().stream()
                        .filter(output -> !output.classLabels().isEmpty())
                        .collect(Collectors.toUnmodifiableMap(
                                TensorSpec::name,
                                output -> new SerializedString(classLabelsOf(output)),
                                (first, again) -> first)));
    }

    public static Contract of(Signature signature, Map<String, List<String>> labels, Optional<TritonSetup> triton) {
        int rowLimit = triton.map(setup -> setup.config().getMaxBatchSize()).orElse(0);
        boolean free = Stream.concat(
                        signature.inputs().stream().filter(input -> !input.optional()), signature.outputs().stream())
                .map(TensorSpec::shape)
                .allMatch(shape -> shape != null && !shape.isEmpty() && shape.get(0) == TensorSpec.FREE);
        boolean open = triton.map(TritonSetup::leavesBatchAxisOpen).orElse(true);
        return new Contract(signature, labels, rowLimit > 0 || (open && free), rowLimit);
    }

    /** Returns the class labels as a JSON array in a string, since a parameter cannot be a list. */
    public static String classLabelsOf(TensorSpec spec) {
        return new String(Json.bytes(Json.array(spec.classLabels())), UTF_8);
    }

    /** Returns null if the output has no class labels, or has been classified and so holds them in its values. */
    public @Nullable SerializedString classLabelsOf(Tensor output) {
        SerializedString found = classLabels.get(output.name());
        return found != null
                        && output.type()
                                == requireNonNull(signature.output(output.name()))
                                        .type()
                ? found
                : null;
    }
}
