package dev.glasshive.scheduler.plugin;

import java.time.Duration;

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
}
