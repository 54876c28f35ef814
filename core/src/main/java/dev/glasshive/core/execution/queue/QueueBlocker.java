package dev.glasshive.core.execution.queue;

import java.util.Optional;

/**
 * What a queue's requests would have to wait for now.
 *
 * @param delayed whether the queue waits for a fuller batch
 * @param neighbour the other model that was the last to get a slot, if the worker is still busy
 */
public record QueueBlocker(boolean delayed, Optional<String> neighbour) {}
