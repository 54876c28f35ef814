package dev.glasshive.core.model;

/** The state of one version of a model. */
public enum ModelState {
    /** Not in memory; it loads on first use. */
    COLD,
    LOADING,
    LOADED,
    /** Kept out by the repository API until that loads it again. */
    UNLOADED,
    LOAD_FAILED,
    /** The scheduler has found no room for it. */
    UNPLACEABLE,
    /** Kept out for a while, because it keeps taking workers down. */
    QUARANTINED;

    /** Whether a request would be served, as far as is known. */
    public boolean isReady() {
        return this == COLD || this == LOADING || this == LOADED;
    }

    /** Whether a load has not succeeded, and is tried again after a pause. */
    public boolean isRetried() {
        return this == LOAD_FAILED || this == UNPLACEABLE;
    }
}
