package dev.glasshive.core.observe.metrics;

import dev.glasshive.core.config.MetricsSettings;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.history.WindowStats;
import dev.glasshive.core.observe.metrics.dialect.Dialects;
import dev.glasshive.metrics.Buckets;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Predicate;

/**
 * What {@code --metrics-series lean} keeps of a model's series: the 15 samples that the shipped alerts read, with which
 * the default budget names 1,000 models.
 */
final class LeanSeries {
    /** These are among the full choice's bounds, so a query for one bucket works with both choices. */
    static final Buckets SECONDS = Buckets.of(0.001, 0.005, 0.025, 0.1, 0.25, 1, 5);

    private static final Set<String> FAMILIES = Set.of(
            "glasshive_model_requests_total",
            "glasshive_model_request_duration_seconds",
            "glasshive_model_batch_queue_oldest_seconds",
            "glasshive_model_evictions_total");

    /** The outcomes of a request, with all kinds of failure as one. */
    enum Result {
        OK,
        CANCELLED,
        FAILED;

        static Result of(Outcome outcome) {
            return WindowStats.isFailure(outcome) ? FAILED : outcome == Outcome.OK ? OK : CANCELLED;
        }
    }

    private LeanSeries() {}

    /** Besides the lean families, these are the ones that the operator has asked for, or that a dialect is made from. */
    static Predicate<String> families(MetricsSettings settings) {
        Set<String> shown = new HashSet<>(FAMILIES);
        settings.perModel().forEach(family -> shown.add("glasshive_" + family));
        shown.addAll(Dialects.sources(settings.dialects()));
        return family -> shown.contains(family) || Dialects.isHidden(family);
    }

    /** A dialect that is made from the request counter needs each outcome by itself. */
    static boolean joinsFailures(MetricsSettings settings) {
        return settings.lean() && !Dialects.sources(settings.dialects()).contains("glasshive_model_requests_total");
    }
}
