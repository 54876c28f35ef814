package dev.glasshive.inference;

import java.util.Map;

/** What a model may tell the server, from any thread, from its load until it is closed. */
public interface ModelContext {
    /**
     * What Triton's or MLServer's settings file tells the runtime. A {@code config.pbtxt} gives its {@code backend} and its
     * {@code parameters}; a {@code model-settings.json} gives its {@code implementation} and its {@code parameters.extra}.
     */
    default Map<String, String> parameters() {
        return Map.of();
    }

    /** Logs what the operator should know of this model. Repeats are dropped. */
    void warn(String warning);

    /**
     * Adds a whole number to a counter, sets a gauge, or gives a histogram an observation.
     *
     * @throws IllegalArgumentException if the metric is not one of {@link ModelRuntime#metrics}
     */
    void record(RuntimeMetric metric, double value);
}
