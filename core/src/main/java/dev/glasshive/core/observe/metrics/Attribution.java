package dev.glasshive.core.observe.metrics;

import dev.glasshive.core.observe.history.ModelStats;
import dev.glasshive.core.observe.history.VersionStats;
import dev.glasshive.metrics.Scope;

/** The scope, statistics and labels under which a request is counted. The vmodel is empty for a direct call. */
public record Attribution(
        Scope scope, ModelStats stats, VersionStats versionStats, String model, String version, String vmodel) {}
