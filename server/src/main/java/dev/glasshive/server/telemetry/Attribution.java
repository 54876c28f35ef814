package dev.glasshive.server.telemetry;

import dev.glasshive.metrics.Scope;
import dev.glasshive.server.timing.ModelTally;
import dev.glasshive.server.timing.VersionTally;

/** Under what a request is counted. The vmodel is empty for a direct call. */
public record Attribution(
        Scope scope, ModelTally tally, VersionTally versionTally, String model, String version, String vmodel) {}
