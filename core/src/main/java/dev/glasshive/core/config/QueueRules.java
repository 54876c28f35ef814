package dev.glasshive.core.config;

import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What a request's {@code priority} and {@code timeout} mean to one model. Level 1 goes first.
 *
 * @param levels the last level; a request that asks for a later one gets the usual
 */
public record QueueRules(long levels, long usualLevel, Optional<Policy> usualPolicy, Map<Long, Policy> policies) {
    /** A request without a priority can be overtaken, and can overtake. */
    public static final QueueRules USUAL = new QueueRules(Long.MAX_VALUE, 2, Optional.empty(), Map.of());

    /**
     * Triton's policy for one level.
     *
     * @param maxWaiting 0 for no limit of its own
     * @param patienceNanos how long a request may wait in the queue; 0 for no limit
     * @param overridable whether a request's timeout may shorten that
     */
    public record Policy(int maxWaiting, long patienceNanos, boolean overridable) {
        /** {@code askedNanos} is 0 if the request has no timeout. */
        public long patienceFor(long askedNanos) {
            boolean shortens = overridable && askedNanos > 0 && (patienceNanos == 0 || askedNanos < patienceNanos);
            return shortens ? askedNanos : patienceNanos;
        }
    }

    /** {@code priority} is 0 if the request has none. */
    public long levelOf(long priority) {
        return priority == 0 || priority > levels ? usualLevel : priority;
    }

    /** Null if there is none. */
    public @Nullable Policy policyOf(long level) {
        Policy own = policies.isEmpty() ? null : policies.get(level);
        return own == null ? usualPolicy.orElse(null) : own;
    }
}
