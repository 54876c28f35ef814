package dev.glasshive.core.observe;

/** How a request ended. Each request has exactly one. */
public enum Outcome {
    OK(0),
    INVALID(1),
    NOT_FOUND(2),
    REJECTED(3),
    DEADLINE(4),
    CANCELLED(5),
    LOAD_FAILED(6),
    UNPLACEABLE(7),
    QUARANTINED(8),
    WORKER_LOST(9),
    RUNTIME_ERROR(10);

    private final int wireNumber;

    Outcome(int wireNumber) {
        this.wireNumber = wireNumber;
    }

    /** The outcome's index in the lists that nodes exchange. It never changes, and a new outcome takes the next number. */
    public int wireNumber() {
        return wireNumber;
    }
}
