package dev.glasshive.scheduler.plugin;

import java.util.stream.Stream;

/** A budget for loaded models. */
public interface Memory {
    /** The server's {@code --memory}, or the node's. */
    long capacityBytes();

    /** What the replicas that are loaded or on their way add up to. */
    long committedBytes();

    /** How much must be evicted before a replica of this size fits; 0 if it fits now. */
    long shortfall(long bytes);

    /** The loaded replicas, from the one that was used longest ago. */
    Iterable<Resident> leastRecentlyUsed();

    /** The loaded replicas, from the one with the longest {@link Resident#reuseInterval}. */
    default Iterable<Resident> evictionOrder() {
        return leastRecentlyUsed();
    }

    /** The replicas that were given room in the last 5 seconds and have not loaded yet. They cannot be evicted until they have. */
    default Stream<Resident> recentLoads() {
        return Stream.empty();
    }
}
