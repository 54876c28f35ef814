/**
 * Places replicas of models on hosts. Internal: only the {@code plugin} package is promised.
 *
 * <p>All state belongs to the scheduler's one thread. Public methods that change it may be called on any, and hand
 * their work to it, unless they say otherwise. Those of the {@code plugin} interfaces are for that thread alone.
 */
@NullMarked
package dev.glasshive.scheduler;

import org.jspecify.annotations.NullMarked;
