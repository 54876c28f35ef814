package dev.glasshive.scheduler.plugin;

import java.time.Duration;
import java.util.stream.Stream;

/** A wish for one copy of a model. */
public interface Demand {
    /** Why the copy is wanted. */
    enum Need {
        /** The model has no copy of its present file. */
        FIRST,
        /** It has fewer than its {@code replicas}. */
        REPLICA,
        /** Its requests keep waiting. This is met at the first attempt or dropped. */
        BACKLOG
    }

    Model model();

    Need need();

    /** The memory that the copy is expected to take. */
    long bytes();

    /** The requests that waited for it when it last entered the queue. */
    int waitingRequests();

    /** Since it was made. */
    Duration age();

    /** Whether a replica on this host would serve the demand's purpose. One that moves needs a better host than it has. */
    default boolean accepts(Host host) {
        return true;
    }

    /** The replicas of its model's framework on all hosts, loaded or on their way. Empty if the operator owns the model. */
    default Stream<Resident> frameworkReplicas() {
        return Stream.empty();
    }
}
