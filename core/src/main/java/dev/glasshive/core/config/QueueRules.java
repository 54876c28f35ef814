package dev.glasshive.core.config;

import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What a request's {@code priority} and {@code timeout} mean to one model. Level 1 goes first.
 *
 * @param levels the last level; a request that asks for a later one gets {@code usualLevel}
 */
public record QueueRules(long levels, long usualLevel, Optional<Policy> usualPolicy, Map<Long, Policy> policies) {
    /** A request without a priority gets level 2, so that others can ask to go before it or after it. */
    public static final QueueRules USUAL = new QueueRules(Long.MAX_VALUE, 2, Optional.empty(), Map.of());

    /**
     * Triton's policy for one level.
     *
     * @param maxWaiting 0 for no limit of its own
     * @param timeoutNanos how long a request may wait in the queue; 0 for no limit
     * @param overridable whether a request's timeout may shorten that
     */
    public record Policy(int maxWaiting, long timeoutNanos, boolean overridable) {
        /** {@code askedNanos} is 0 if the request has no timeout. */
        public long timeoutFor(long askedNanos) {
            boolean shortens = overridable && askedNanos > 0 && (timeoutNanos == 0 || askedNanos < timeoutNanos);
            return shortens ? askedNanos : timeoutNanos;
        }
    }

    /** {@code priority} is 0 if the request has none. */
    public long levelOf(long priority) {
        return priority == 0 || priority > levels ? usualLevel : priority;
    }

    /** Returns null if neither the level nor the model has a policy. */
    public @Nullable Policy policyOf(long level) {
        Policy own = policies.isEmpty() ? null : policies.get(level);
        return own == null ? usualPolicy.orElse(null) : own;
    }
}
