package dev.glasshive.core.execution.queue;

import java.util.Optional;

/**
 * What a queue's requests would wait for now.
 *
 * @param delayed whether it waits for a fuller batch
 * @param neighbour the other model that was the last to get a slot, if it still has one
 */
public record QueueBlocker(boolean delayed, Optional<String> neighbour) {}
