package dev.glasshive.core.observe.metrics;

import dev.glasshive.core.observe.history.ModelStats;
import dev.glasshive.core.observe.history.VersionStats;
import dev.glasshive.metrics.Scope;
import org.jspecify.annotations.Nullable;

/**
 * The scope, statistics and labels under which a request is counted.
 *
 * @param objectiveScope null if the model has no objective
 * @param vmodel empty for a direct call
 * @param alias null for a direct call
 */
public record Attribution(
        Scope scope,
        @Nullable Scope objectiveScope,
        ModelStats stats,
        VersionStats versionStats,
        String model,
        String version,
        String vmodel,
        @Nullable Alias alias) {
    /** The history of the vmodel that a request came through, and the label that the version has in it. */
    public record Alias(ModelStats stats, String label) {}
}
