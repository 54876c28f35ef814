package dev.glasshive.scheduler;

import dev.glasshive.scheduler.plugin.Model;
import java.util.Optional;

/** A loaded replica as its owner shows it. Its methods are called on the scheduler's thread, and must not block. */
public interface Occupant {
    /**
     * When a request last used the replica, by the scheduler's clock. The pool is slow to notice a time that moves
     * backwards, so backdate a replica before settling it.
     */
    long lastUsedNanos();

    /** The time between its model's last two uses; see {@link UseHistory#intervalNanos}. */
    default long reuseNanos() {
        return UseHistory.LONGEST_INTERVAL.toNanos();
    }

    boolean isInUse();

    /** Whether the model has enough replicas without this one. */
    default boolean isSpare() {
        return false;
    }

    /**
     * Stops using the replica, and frees it once its requests have ended.
     *
     * @param beneficiary the model that needs the memory; empty if the replicas have turned out larger than the budget
     * @param plugin the name of the plugin that chose the replica; empty if there is no beneficiary
     */
    void evict(Optional<Model> beneficiary, String plugin);
}
