package dev.glasshive.scheduler.plugin;

import java.time.Duration;
import java.util.OptionalLong;

/** A replica of a model. It is loaded, unless it comes from {@link Demand#frameworkReplicas} or {@link Memory#recentLoads}. */
public interface Resident {
    Model model();

    Host host();

    /** The bytes that the replica counts as in its budget, which evicting it would free. */
    long bytes();

    /** Whether the replica must not be evicted. Those of a pinned model beyond its {@code replicas} setting may be. */
    boolean isPinned();

    /** Whether requests wait for the replica or run on it. If it is evicted, it finishes those first. */
    boolean isInUse();

    /** When a request last used it; empty unless it is loaded. As with {@link System#nanoTime}, only differences count. */
    default OptionalLong lastUsedNanos() {
        return OptionalLong.empty();
    }

    /**
     * The time since the use before its last. The replica with the longest is the first to be evicted. Requests within
     * 100 ms are one use, and two uses count as at most 5 minutes apart, as does a single one. Until the replica has loaded,
     * this is the {@linkplain Demand#reuseInterval interval of its demand}.
     */
    default Duration reuseInterval() {
        return Duration.ofMinutes(5);
    }
}
