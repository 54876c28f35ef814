package dev.glasshive.scheduler.plugin;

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
}
