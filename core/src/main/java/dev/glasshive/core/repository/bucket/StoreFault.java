package dev.glasshive.core.repository.bucket;

import java.io.IOException;

/** A request to an {@link ObjectStore} has failed. */
public final class StoreFault extends IOException {
    private static final long serialVersionUID = 1;

    private final Kind kind;

    /** What the failure says about other requests. */
    public enum Kind {
        /** The object is gone, or is not the one that was expected. */
        CHANGED,
        /** The store has answered with an error, which may concern this object alone. */
        REFUSED,
        /** The store has begun to send an object, and has not ended. */
        BROKEN,
        /** The store has not answered. */
        UNREACHABLE
    }

    public StoreFault(Kind kind, String message) {
        super(message);
        this.kind = kind;
    }

    public Kind kind() {
        return kind;
    }

    /** The message says all, so messages that include this failure need not name its class. */
    @Override
    @SuppressWarnings("OverrideThrowableToString")
    public String toString() {
        return String.valueOf(getMessage());
    }
}
