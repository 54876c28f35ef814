package dev.glasshive.scheduler;

import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.Host;
import dev.glasshive.scheduler.plugin.Model;
import dev.glasshive.scheduler.plugin.Status;
import java.util.concurrent.CompletionStage;

/** The owner's side of one demand. Its methods are called on the scheduler's thread, and must not block. */
public interface Workload {
    Model model();

    Demand.Need need();

    long bytes();

    int waitingRequests();

    /** Loads the model where the copy has its room. Waiting means another attempt, and any other failure ends it. */
    CompletionStage<Status> load(Reservation replica);

    /** Whether a copy on that host would serve its purpose. */
    default boolean accepts(Host host) {
        return true;
    }

    /** If not, a PreEnqueue plugin that would hold it refuses it. */
    default boolean mayBeHeld() {
        return true;
    }

    /** A PreEnqueue plugin has begun to hold it, or gives another reason now. */
    default void held(String reason) {}

    /** The demand has ended without a copy. */
    void refused(String reason);
}
