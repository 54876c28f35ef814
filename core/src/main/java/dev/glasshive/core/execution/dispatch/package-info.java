/**
 * Shares the workers' compute slots among the models' queues, and starts a run whenever a slot is free.
 *
 * <p>It sees a queue only as a {@code RunSource}. One lock, the {@code Dispatcher}'s, guards this package and every
 * queue.
 */
@NullMarked
package dev.glasshive.core.execution.dispatch;

import org.jspecify.annotations.NullMarked;
