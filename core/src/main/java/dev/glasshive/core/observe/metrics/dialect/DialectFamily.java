package dev.glasshive.core.observe.metrics.dialect;

import dev.glasshive.common.Text;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * One family of another server, or the part of it that has one value of a constant label.
 *
 * @param scale the factor from our unit to the family's, such as 1000 from seconds to milliseconds
 * @param relabel turns our labels into the family's; it gives none for a series that the family lacks
 */
record DialectFamily(String name, Shape shape, LabelScope place, Source source, double scale, Relabel relabel) {
    enum Shape {
        COUNTER,
        GAUGE,
        /** A count and a sum. */
        SUMMARY,
        HISTOGRAM
    }

    interface Relabel {
        Optional<Map<String, String>> apply(Map<String, String> ours);

        /** Adds a constant label. */
        default Relabel with(String label, String value) {
            return ours -> apply(ours).map(theirs -> {
                Map<String, String> more = new HashMap<>(theirs);
                more.put(label, value);
                return more;
            });
        }

        static Relabel renaming(Map<String, String> names) {
            return ours -> Optional.of(ours.entrySet().stream()
                    .collect(Collectors.toMap(
                            label -> names.getOrDefault(label.getKey(), label.getKey()), Map.Entry::getValue)));
        }
    }

    sealed interface Source {
        /** Those of our families that it reads. */
        List<String> families();
    }

    /**
     * One of our families. A histogram gives its sum.
     *
     * @param parts the values of its enum label to add up; empty if it has none
     */
    record View(String family, List<String> parts) implements Source {
        @Override
        public List<String> families() {
            return List.of(family);
        }
    }

    /** The number of a histogram's observations. */
    record Count(String family) implements Source {
        @Override
        public List<String> families() {
            return List.of(family);
        }
    }

    /** One of our gauges, divided by another. */
    record Ratio(String family, String whole) implements Source {
        @Override
        public List<String> families() {
            return List.of(family, whole);
        }
    }

    /** {@code bounds} are in the family's unit, and empty unless it is a histogram. */
    record Cells(DialectInstrument measure, List<Double> bounds) implements Source {
        @Override
        public List<String> families() {
            return List.of();
        }
    }

    static View view(String family, List<? extends Enum<?>> parts) {
        return new View(
                "glasshive_" + family, parts.stream().map(Text::lowerCase).toList());
    }

    static View view(String family) {
        return view(family, List.of());
    }

    static Cells cells(DialectInstrument measure) {
        return new Cells(measure, List.of());
    }

    static DialectFamily counter(String name, LabelScope place, Source source) {
        return new DialectFamily(name, Shape.COUNTER, place, source, 1, Optional::of);
    }

    static DialectFamily gauge(String name, LabelScope place, Source source) {
        return new DialectFamily(name, Shape.GAUGE, place, source, 1, Optional::of);
    }

    static DialectFamily summary(String name, LabelScope place, Source source) {
        return new DialectFamily(name, Shape.SUMMARY, place, source, 1, Optional::of);
    }

    static DialectFamily histogram(String name, LabelScope place, DialectInstrument measure, double[] bounds) {
        Cells cells = new Cells(measure, Arrays.stream(bounds).boxed().toList());
        return new DialectFamily(name, Shape.HISTOGRAM, place, cells, 1, Optional::of);
    }

    DialectFamily times(double factor) {
        return new DialectFamily(name, shape, place, source, factor, relabel);
    }

    DialectFamily labelled(Relabel labels) {
        return new DialectFamily(name, shape, place, source, scale, labels);
    }

    /** Adds a constant label. */
    DialectFamily with(String label, String value) {
        return labelled(relabel.with(label, value));
    }
}
