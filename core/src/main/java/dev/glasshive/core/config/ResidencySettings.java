package dev.glasshive.core.config;

import dev.glasshive.common.Values;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * Which models a server knows, and which of them it keeps in memory.
 *
 * @param memory the bytes for loaded models, over all workers
 * @param pollInterval the time between scans of the repository; zero for no scans
 * @param plugins a folder of jars for the scheduler
 * @param modelName the name of the one model that the repository holds, if it is such a one
 * @param maxPushBytes the largest push; empty unless the server may write into the repository
 */
public record ResidencySettings(
        long memory,
        Duration pollInterval,
        Optional<Path> plugins,
        Map<String, Integer> pluginWeights,
        ModelDefaults modelDefaults,
        Optional<String> modelName,
        OptionalLong maxPushBytes) {
    private static final int MAX_WEIGHT = 1000;

    /** With the built-in defaults for models. */
    public ResidencySettings(
            long memory, Duration pollInterval, Optional<Path> plugins, Map<String, Integer> pluginWeights) {
        this(
                memory,
                pollInterval,
                plugins,
                pluginWeights,
                ModelDefaults.BUILT_IN,
                Optional.empty(),
                OptionalLong.empty());
    }

    /** Reads {@code name=weight} pairs with commas between them. */
    public static Map<String, Integer> readWeights(String text) {
        Map<String, Integer> weights = new HashMap<>();
        for (String pair : Values.list(text)) {
            String[] parts = pair.split("=", -1);
            if (parts.length != 2
                    || weights.put(parts[0].strip(), Values.integer(parts[1].strip(), 0, MAX_WEIGHT)) != null) {
                throw Values.expected("pairs such as least_loaded=2, each plugin once", text);
            }
        }
        return Map.copyOf(weights);
    }
}
