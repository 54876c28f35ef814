package dev.glasshive.scheduler.plugin;

import java.time.Duration;
import java.util.stream.Stream;

/** A request for one replica of a model. A replica is a copy of the model in one host's memory. */
public interface Demand {
    /** Why the replica is wanted. */
    enum Need {
        /** The model has no replica of its present file. */
        FIRST,
        /** The model has fewer replicas than its {@code replicas} setting. */
        REPLICA,
        /** The model's requests keep waiting. Such a demand is met at the first attempt or dropped. */
        BACKLOG
    }

    Model model();

    Need need();

    /** The memory that the replica is expected to take. */
    long bytes();

    /** The number of requests that waited for the replica when the demand last entered the queue. */
    int waitingRequests();

    /** The time since the demand was made. */
    Duration age();

    /**
     * How long the model had gone unused when the demand was made. It is at most 5 minutes, which is also the interval of
     * a model that has never been used.
     */
    default Duration reuseInterval() {
        return Duration.ofMinutes(5);
    }

    /**
     * Whether a replica on this host would serve the demand's purpose. A replica that is moving accepts only its
     * target.
     */
    default boolean accepts(Host host) {
        return true;
    }

    /** The replicas of its model's framework on all hosts, loaded or on their way. Empty if the operator owns the model. */
    default Stream<Resident> frameworkReplicas() {
        return Stream.empty();
    }
}
