/**
 * Places copies of models on hosts. Internal: only the {@code plugin} package is promised.
 *
 * <p>All state belongs to the scheduler's one thread. Public methods may be called on any, and hand their work to it.
 */
@NullMarked
package dev.glasshive.scheduler;

import org.jspecify.annotations.NullMarked;
