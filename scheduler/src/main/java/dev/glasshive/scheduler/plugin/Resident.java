package dev.glasshive.scheduler.plugin;

import java.util.OptionalLong;

/** A replica of a model. It is loaded, unless it comes from {@link Demand#frameworkReplicas}. */
public interface Resident {
    Model model();

    Host host();

    /** What it counts as against its budget, and so what evicting it would free. */
    long bytes();

    /** Whether it must not be evicted. A pinned model's copies beyond its replicas may. */
    boolean isPinned();

    /** Whether requests wait for it or run on it. Evicted now, it would finish those first. */
    boolean isInUse();

    /** When a request last used it; empty unless it is loaded. As with {@link System#nanoTime}, only differences count. */
    default OptionalLong lastUsedNanos() {
        return OptionalLong.empty();
    }
}
