package dev.glasshive.scheduler.plugin;

/** A place for copies: a worker. */
public interface Host {
    String id();

    /** Whether it should get no new copy: it has not started, or has stopped answering. */
    boolean isDraining();

    /** The share of its compute slots that is busy, from 0 to 1. */
    double load();

    /** The copies that it holds or is loading. */
    int copies();

    boolean holds(Model model);

    /** The same object for hosts that share their memory, as the workers of one server do. */
    Memory memory();
}
