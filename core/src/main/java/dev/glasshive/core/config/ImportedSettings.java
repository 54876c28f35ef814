package dev.glasshive.core.config;

import dev.glasshive.worker.triton.TritonSetup;
import java.util.List;
import java.util.Optional;

/**
 * What the settings file of another server says of a model, where {@code model.yaml} has no key for it.
 *
 * @param enoughRows a batch with so many no longer waits for company
 * @param stamp changes with the files that the settings name, so that the settings then compare as different
 * @param ignored a sentence for each setting that has no effect
 */
public record ImportedSettings(
        int maxBatchRequests,
        int enoughRows,
        QueueRules queue,
        Optional<TritonSetup> triton,
        String stamp,
        List<String> ignored) {
    static final ImportedSettings NOTHING = new ImportedSettings(
            Integer.MAX_VALUE, Integer.MAX_VALUE, QueueRules.USUAL, Optional.empty(), "", List.of());
}
