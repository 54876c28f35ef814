/**
 * Merges waiting requests into runs without changing their answers, and shares the compute slots among models.
 *
 * <p>One lock, the {@link dev.glasshive.core.execution.queue.Dispatcher}'s, guards all queues. Tensors are neither copied nor
 * compared under it, and no call ends under it.
 */
@NullMarked
package dev.glasshive.core.execution.queue;

import org.jspecify.annotations.NullMarked;
