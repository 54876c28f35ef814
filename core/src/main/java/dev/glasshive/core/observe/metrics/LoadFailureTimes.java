package dev.glasshive.core.observe.metrics;

import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.metrics.EntityKind;
import dev.glasshive.metrics.Exposure;
import dev.glasshive.metrics.Timestamp;
import java.time.Duration;
import java.util.List;

/**
 * Exports when each version last failed to load. The times are not kept in the version's own scope, because a new version
 * that fails to load is discarded, and its scope closed, before any scrape has come.
 */
final class LoadFailureTimes {
    /** Longer than the ten minutes for which the shipped alert fires. */
    private static final Duration KEPT = Duration.ofMinutes(15);

    private static final int MAX_VERSIONS = 10_000;

    private final EntityKind kind;
    private final List<String> chosenLabels;
    private final Timestamp lastFailure;

    LoadFailureTimes(MetricKinds kinds) {
        chosenLabels = kinds.settings().labels();
        kind = kinds.loadFailures()
                .showLabels(shown(chosenLabels))
                .expireAfter(KEPT)
                .limit(MAX_VERSIONS);
        lastFailure = kind.timestamp(
                "glasshive_model_last_load_failure_timestamp_seconds", "When the model last failed to load.");
    }

    void setToNow(ModelSource source, String framework) {
        Exposure labels = Exposure.usual()
                .withLabels(shown(source.settings().metrics().labels().orElse(chosenLabels)));
        lastFailure.setToNow(kind.open(
                labels,
                "",
                source.name(),
                source.versionName(),
                source.settings().type(),
                framework));
    }

    private static List<String> shown(List<String> chosen) {
        return chosen.stream().filter(label -> !label.equals("vmodel")).toList();
    }
}
