/**
 * Metrics for services with many entities: tenants, models, queues or peers.
 *
 * <p>A {@link dev.glasshive.metrics.Registry} holds kinds of entity. A kind declares its instruments, which are the
 * columns of a table; each entity opens a scope, which is a row of it. Everything here is thread-safe. Mistakes in a
 * declaration throw; recording never throws and never takes a lock.
 *
 * <p>Enums may gain constants. Of the interfaces, {@code Watch} is not for you to implement.
 */
@NullMarked
package dev.glasshive.metrics;

import org.jspecify.annotations.NullMarked;
