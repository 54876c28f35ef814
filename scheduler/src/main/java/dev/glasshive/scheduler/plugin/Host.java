package dev.glasshive.scheduler.plugin;

/** A place for replicas: a worker or, for the scheduler of a cluster's leader, a node. */
public interface Host {
    /** A worker's number, which its replacement keeps; -1 for a server that runs models beside its workers; or a node's id. */
    String id();

    /** False for a worker. */
    boolean isNode();

    /** Whether it should get no new replica: it has not started, has stopped answering, or is leaving. */
    boolean isDraining();

    /** The share of its compute slots that is busy, from 0 to 1. */
    double load();

    /** The replicas that it holds or is loading. */
    int copies();

    /** Whether one of those replicas is of this model. */
    boolean holds(Model model);

    /** The same object for hosts that share their memory, as the workers of one server do. */
    Memory memory();
}
