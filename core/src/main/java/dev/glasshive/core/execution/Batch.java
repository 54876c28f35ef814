package dev.glasshive.core.execution;

import dev.glasshive.core.execution.crash.Isolation;
import dev.glasshive.inference.InferenceRequest;

/**
 * What a worker is given to run.
 *
 * @param requests how many callers' requests it holds
 * @param deadlineNanos after which none of them waits
 */
public record Batch(InferenceRequest request, int requests, long deadlineNanos, Isolation isolation, Pace pace) {
    /** What is expected of its duration. */
    public enum Pace {
        UNKNOWN,
        /** Its model's last run was short. */
        QUICK,
        /** Quick, and sent before a slot is free, to be returned if none soon is. */
        AHEAD
    }
}
