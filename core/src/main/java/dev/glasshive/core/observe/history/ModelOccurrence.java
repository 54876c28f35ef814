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
    OVER_RATE(5);

    /** This number never changes, and a new constant takes the next one. See {@link PackedStats}. */
    final int wireNumber;

    ModelOccurrence(int wireNumber) {
        this.wireNumber = wireNumber;
    }
}
