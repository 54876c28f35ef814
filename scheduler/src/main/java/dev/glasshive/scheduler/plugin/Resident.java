package dev.glasshive.scheduler.plugin;

import java.util.OptionalLong;

/** A replica of a model. It is loaded, unless it comes from {@link Demand#frameworkReplicas}. */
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
}
