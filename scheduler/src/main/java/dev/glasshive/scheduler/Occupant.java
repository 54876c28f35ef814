package dev.glasshive.scheduler;

import dev.glasshive.scheduler.plugin.Model;
import java.util.Optional;

/** The owner's side of a loaded copy. Its methods are called on the scheduler's thread, and must not block. */
public interface Occupant {
    /** By the scheduler's clock. A fall is noticed late, so it should come before the copy is settled. */
    long lastUsedNanos();

    boolean isInUse();

    /** Whether its model has enough copies without it. */
    default boolean isSpare() {
        return false;
    }

    /**
     * Stops using the copy, and frees it once its requests have ended.
     *
     * @param beneficiary empty if the copies together have turned out larger than the budget
     */
    void evict(Optional<Model> beneficiary);
}
