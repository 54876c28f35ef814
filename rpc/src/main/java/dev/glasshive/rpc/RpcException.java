package dev.glasshive.rpc;

import static java.util.Objects.requireNonNull;

import java.util.concurrent.CompletionException;

/** Why a call has no reply. These are everyday events and carry no stack trace. */
public final class RpcException extends Exception {
    private static final long serialVersionUID = 1;
    private static final int LONGEST_MESSAGE = 2000;

    private final Reason reason;

    /** The order is part of the wire format. */
    public enum Reason {
        /** The handler failed, or there is none. */
        FAILED,
        TIMEOUT,
        CANCELLED,
        /** A limit on calls or bytes is reached, or memory has run out. */
        OVERLOADED,
        TOO_LARGE,
        DISCONNECTED
    }

    public RpcException(Reason reason, String message) {
        super(message.length() > LONGEST_MESSAGE ? message.substring(0, LONGEST_MESSAGE) : message, null, false, false);
        this.reason = reason;
    }

    /** Converts whatever a handler threw, or a call's future failed with. */
    public static RpcException of(Throwable failure) {
        if (failure instanceof CompletionException && failure.getCause() != null) {
            return of(failure.getCause());
        }
        if (failure instanceof RpcException known) {
            return known;
        }
        return new RpcException(
                failure instanceof OutOfMemoryError ? Reason.OVERLOADED : Reason.FAILED, failure.toString());
    }

    public Reason reason() {
        return reason;
    }

    @Override
    public String getMessage() {
        return requireNonNull(super.getMessage());
    }
}
