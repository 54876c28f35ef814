package dev.glasshive.scheduler;

import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.Host;
import dev.glasshive.scheduler.plugin.Model;
import dev.glasshive.scheduler.plugin.Status;
import java.time.Duration;
import java.util.concurrent.CompletionStage;

/** A demand as its owner shows it. Its methods are called on the scheduler's thread, and must not block. */
public interface Workload {
    Model model();

    Demand.Need need();

    long bytes();

    int waitingRequests();

    /**
     * Loads the model on the reservation's host. An unresolvable status refuses the demand; other failures retry it.
     */
    CompletionStage<Status> load(Reservation replica);

    /** The group of the hosts that can run the model. Plugins are shown no other host for this demand. It must not change. */
    default String hostGroup() {
        return "";
    }

    /** See {@link Demand#reuseInterval}. It must not change. */
    default Duration reuseInterval() {
        return UseHistory.LONGEST_INTERVAL;
    }

    /** Whether the load is expected to take longer than {@link HostState#SLOW_LOAD}. It is asked once for each ticket. */
    default boolean isSlow() {
        return false;
    }

    /** See {@link Demand#accepts}. */
    default boolean accepts(Host host) {
        return true;
    }

    /** Whether a PreEnqueue plugin may make the demand wait. If not, the demand is refused instead. */
    default boolean mayBeHeld() {
        return true;
    }

    /** Called when a PreEnqueue plugin begins to hold the demand, or changes its reason. */
    default void held(String reason) {}

    /** Called when the demand ends without a replica. */
    void refused(String reason);
}
