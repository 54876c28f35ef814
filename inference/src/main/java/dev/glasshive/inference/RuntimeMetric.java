package dev.glasshive.inference;

import java.util.List;

/**
 * A family that a runtime records for each model. It gets the model's labels, and a place in the series budget.
 *
 * @param name the whole name; a counter's ends in {@code _total}
 * @param bounds a histogram's upper bounds, rising; empty for the other types
 */
public record RuntimeMetric(String name, String help, Type type, List<Double> bounds) {
    /** A gauge adds up over a model's replicas, and ends with them. */
    public enum Type {
        COUNTER,
        GAUGE,
        HISTOGRAM
    }

    public RuntimeMetric {
        bounds = List.copyOf(bounds);
    }
}
