package dev.glasshive.server.telemetry;

import dev.glasshive.metrics.Scope;
import dev.glasshive.server.timing.ModelTally;

/** Under what a request is counted. The vmodel is empty for a direct call. */
public record Attribution(Scope scope, ModelTally tally, String model, long version, String vmodel) {}
