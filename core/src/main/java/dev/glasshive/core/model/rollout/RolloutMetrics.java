package dev.glasshive.core.model.rollout;

import dev.glasshive.metrics.EntityKind;
import dev.glasshive.metrics.EnumCounter;
import dev.glasshive.metrics.Gauge;
import dev.glasshive.metrics.Registry;
import dev.glasshive.metrics.Scope;
import dev.glasshive.metrics.Timestamp;
import java.time.Duration;
import java.util.List;

/** The rollouts' metric families. */
final class RolloutMetrics {
    /** Longer than the hour for which the shipped alert fires. */
    private static final Duration KEPT = Duration.ofMinutes(75);

    private static final int MAX_NAMES = 10_000;

    private final Scope whole;
    private final Gauge active;
    private final EnumCounter<ShadowResult> shadows;
    private final EntityKind rollbacks;
    private final Timestamp lastRollback;

    RolloutMetrics(Registry registry) {
        EntityKind server = registry.kind();
        active = server.gauge("glasshive_rollouts_active", "Rollouts that shadow a new version or give it a share.");
        shadows = server.enumCounter(
                "glasshive_shadow_requests_total",
                "Requests that were to be copied to a new version, by result.",
                "result",
                ShadowResult.class);
        whole = server.open();
        // The first label is never shown. It is the kind's name in glasshive_metrics_entities.
        rollbacks = registry.kind("rollback", "model")
                .showLabels(List.of("model"))
                .expireAfter(KEPT)
                .limit(MAX_NAMES);
        lastRollback = rollbacks.timestamp(
                "glasshive_model_last_rollback_timestamp_seconds",
                "When a rollout of the model or vmodel was last rolled back.");
    }

    void setActive(int count) {
        active.set(whole, count);
    }

    void shadowed(ShadowResult result) {
        shadows.increment(whole, result);
    }

    void rolledBack(String name) {
        lastRollback.setToNow(rollbacks.open("", name));
    }
}
