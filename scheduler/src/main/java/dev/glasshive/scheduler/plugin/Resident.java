package dev.glasshive.scheduler.plugin;

/** A loaded copy of a model. */
public interface Resident {
    Model model();

    Host host();

    /** What it counts as against its budget, and so what evicting it would free. */
    long bytes();

    /** Whether it must not be evicted. A pinned model's copies beyond its replicas may. */
    boolean isPinned();

    /** Whether requests wait for it or run on it. Evicted now, it would finish those first. */
    boolean isInUse();
}
