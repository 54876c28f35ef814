package dev.glasshive.metrics;

import java.util.List;

/** One metric as it stood at a snapshot. */
public final class Family {
    /** How a family's numbers are to be read. */
    public enum Type {
        COUNTER,
        GAUGE,
        HISTOGRAM
    }

    private final String name;
    private final String help;
    private final Type type;
    private final List<Double> bounds;
    private final List<Series> series;

    /** Both lists are unmodifiable already. */
    Family(String name, String help, Type type, List<Double> bounds, List<Series> series) {
        this.name = name;
        this.help = help;
        this.type = type;
        this.bounds = bounds;
        this.series = series;
    }

    /** As declared, so a counter's ends in {@code _total}. */
    public String name() {
        return name;
    }

    public String help() {
        return help;
    }

    public Type type() {
        return type;
    }

    /** A histogram's upper bounds, without the infinite one; empty for the other types. */
    public List<Double> bounds() {
        return bounds;
    }

    /** May be empty, as for a kind that has no entity yet. */
    public List<Series> series() {
        return series;
    }

    @Override
    public String toString() {
        return name + " " + type;
    }
}
