package dev.glasshive.server.request;

import dev.glasshive.inference.Signature;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.server.triton.TritonSetup;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What a request to one loaded model is held to.
 *
 * @param labels from its label files, by output
 * @param batched whether the first axis of each tensor counts rows
 * @param rowLimit the {@code max_batch_size} of its {@code config.pbtxt}; 0 for none
 */
public record Contract(Signature signature, Map<String, List<String>> labels, boolean batched, int rowLimit) {
    public static Contract of(Signature signature, Map<String, List<String>> labels, Optional<TritonSetup> triton) {
        int rowLimit = triton.map(setup -> setup.config().getMaxBatchSize()).orElse(0);
        boolean free = Stream.concat(
                        signature.inputs().stream().filter(input -> !input.optional()), signature.outputs().stream())
                .map(TensorSpec::shape)
                .allMatch(shape -> shape != null && !shape.isEmpty() && shape.get(0) == TensorSpec.FREE);
        boolean open = triton.map(TritonSetup::leavesBatchAxisOpen).orElse(true);
        return new Contract(signature, labels, rowLimit > 0 || (open && free), rowLimit);
    }
}
