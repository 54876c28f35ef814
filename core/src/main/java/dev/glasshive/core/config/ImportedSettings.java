package dev.glasshive.core.config;

import dev.glasshive.worker.triton.TritonSetup;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The settings from Triton's or MLServer's file for which {@code model.yaml} has no key.
 *
 * @param enoughRows a batch with this many rows runs at once, without waiting for more requests
 * @param parameters what the runtime is told; see {@link dev.glasshive.inference.ModelContext#parameters}
 * @param contentType MLServer's content type for requests that give none; empty if the file has none
 * @param stamp changes with the files that the settings name, so that the settings then compare as different
 * @param ignored a sentence for each setting that has no effect
 */
public record ImportedSettings(
        int maxBatchRequests,
        int enoughRows,
        QueueRules queue,
        Optional<TritonSetup> triton,
        MlServerPaths mlServer,
        Map<String, String> parameters,
        String contentType,
        String stamp,
        List<String> ignored) {
    /** The parameter with the repository's top folder, which only a class written for MLServer gets. */
    public static final String REPOSITORY = "repository";

    static final ImportedSettings NOTHING = new ImportedSettings(
            Integer.MAX_VALUE,
            Integer.MAX_VALUE,
            QueueRules.USUAL,
            Optional.empty(),
            MlServerPaths.NONE,
            Map.of(),
            "",
            "",
            List.of());

    public boolean runsMlServerClass() {
        return parameters.containsKey(REPOSITORY);
    }
}
