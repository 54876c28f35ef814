/**
 * Starts worker processes, sends them loads and runs, and replaces them when they die.
 *
 * <p>Lock order: a {@code RemoteWorker}'s lock comes before those of the timers and the metrics. No lock is held while
 * a listener runs or a future completes.
 */
@NullMarked
package dev.glasshive.core.execution.process;

import org.jspecify.annotations.NullMarked;
