package dev.glasshive.core.observe.history;

/** What is counted for a model besides its requests' outcomes. */
public enum ModelOccurrence {
    LOAD(0),
    /** A load that an eviction made necessary. */
    RELOAD(1),
    EVICTION(2),
    /** A replica died with its worker. */
    LOSS(3),
    /** A request waited for a load. */
    COLD_REQUEST(4),
    /** A request was rejected for the model's {@code max_rate}. */
    OVER_RATE(5),
    /** A request succeeded, or its caller left, later than the model's objective allows, and not because of the model's first load. */
    OVER_OBJECTIVE(6),
    /** A request succeeded, with an output that is not finite. */
    NON_FINITE(7),
    /** A request succeeded after waiting for a load that an eviction or a crash had made necessary. */
    RELOAD_WAIT(8),
    /** A request passed its deadline, later than the model's objective allows. It is an error, and no slow request besides. */
    EXPIRED_OVER_OBJECTIVE(9),
    /** A request to a model without an objective was too slow for a known incident, or waited for a reload. */
    UNUSUALLY_SLOW(10);

    /** This number never changes, and a new constant takes the next one. See {@link PackedStats}. */
    final int wireNumber;

    ModelOccurrence(int wireNumber) {
        this.wireNumber = wireNumber;
    }
}
