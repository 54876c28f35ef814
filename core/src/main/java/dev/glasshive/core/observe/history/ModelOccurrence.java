package dev.glasshive.core.observe.history;

/** What is counted for a model besides its requests' outcomes. */
public enum ModelOccurrence {
    LOAD,
    /** A load that an eviction made necessary. */
    RELOAD,
    EVICTION,
    /** A copy died with its worker. */
    LOSS,
    /** A request waited for a load. */
    COLD_REQUEST
}
