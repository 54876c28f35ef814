package dev.glasshive.scheduler.plugin;

/** A loaded copy of a model. */
public interface Resident {
    Model model();

    Host host();

    long bytes();

    /** Whether requests wait for it or run on it. Evicted now, it would finish those first. */
    boolean isInUse();
}
