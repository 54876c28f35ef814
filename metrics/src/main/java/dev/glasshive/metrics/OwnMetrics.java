package dev.glasshive.metrics;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The families in which the library reports on itself. */
final class OwnMetrics {
    static final String ENTITIES = "glasshive_metrics_entities";
    static final String OVERFLOW = "glasshive_metrics_recorder_overflow_total";

    /** The samples that each kind has in {@link #ENTITIES}. */
    static final int SAMPLES_PER_KIND = 2;

    private OwnMetrics() {}

    /** Call this under the budget's lock. A kind is labelled with the name of its first label. */
    static Family entities(List<EntityKind> competing) {
        Map<List<String>, Integer> counts = new LinkedHashMap<>();
        for (EntityKind kind : competing) {
            if (!kind.schema.exports.isEmpty()) {
                counts.merge(List.of(kind.schema.labelNames.get(0), "named"), kind.entities(true), Integer::sum);
                counts.merge(List.of(kind.schema.labelNames.get(0), "folded"), kind.entities(false), Integer::sum);
            }
        }
        List<Series> series = new ArrayList<>();
        counts.forEach((values, count) -> series.add(new Series(
                new Reading("", Labels.NONE, new double[] {count}, true, null),
                new Labels(List.of("kind", "state"), values),
                0,
                0)));
        String help = "Open entities: those with series of their own, and those that are part of the remainder.";
        return new Family(ENTITIES, help, Family.Type.GAUGE, List.of(), List.copyOf(series));
    }
}
