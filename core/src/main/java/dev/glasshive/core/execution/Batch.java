package dev.glasshive.core.execution;

import dev.glasshive.core.execution.crash.Isolation;
import dev.glasshive.inference.InferenceRequest;

/**
 * The input of one run, as a worker is given it.
 *
 * @param requests how many callers' requests it holds
 * @param deadlineNanos the latest deadline among those requests
 */
public record Batch(InferenceRequest request, int requests, long deadlineNanos, Isolation isolation, Pace pace) {
    /** How long the run is expected to take. */
    public enum Pace {
        UNKNOWN,
        /** The model's last run was short. */
        QUICK,
        /** The run is quick and is sent before a slot is free. The worker returns it if it gets none soon. */
        AHEAD,
        /** Much longer runs hold the slots, so this one starts at once on a thread beside them. */
        SPARE,
        /** The calling thread has started many runs in a row, so this one must take place on another however short it is. */
        OFFLOADED
    }
}
