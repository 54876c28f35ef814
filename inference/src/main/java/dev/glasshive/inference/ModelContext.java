package dev.glasshive.inference;

/** What a model may tell the server, from any thread, from its load until it is closed. */
public interface ModelContext {
    /** Logs what the operator should know of this model. Repeats are dropped. */
    void warn(String warning);

    /**
     * Adds a whole number to a counter, sets a gauge, or gives a histogram an observation.
     *
     * @throws IllegalArgumentException if the metric is not one of {@link ModelRuntime#metrics}
     */
    void record(RuntimeMetric metric, double value);
}
