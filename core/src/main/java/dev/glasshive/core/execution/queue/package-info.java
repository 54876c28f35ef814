/**
 * Queues the requests of each loaded model, joins them into runs, and answers or retries them when a run ends.
 *
 * <p>The dispatcher's lock guards all queues. No tensor data is read under it, and no call ends under it.
 */
@NullMarked
package dev.glasshive.core.execution.queue;

import org.jspecify.annotations.NullMarked;
