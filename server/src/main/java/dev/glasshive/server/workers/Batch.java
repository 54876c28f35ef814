package dev.glasshive.server.workers;

import dev.glasshive.inference.InferenceRequest;

/**
 * What a worker is given to run.
 *
 * @param requests how many callers' requests it holds
 * @param deadlineNanos after which none of them waits
 * @param ahead whether it is sent before a slot is free, to be returned if none soon is
 */
public record Batch(InferenceRequest request, int requests, long deadlineNanos, Isolation isolation, boolean ahead) {}
