package dev.glasshive.core.request;

import org.jspecify.annotations.Nullable;

/** Learns how a call has ended. */
public interface CallObserver {
    /**
     * This runs on the thread that ends the call, before the reply is sent, so it must be quick.
     *
     * @param copy null unless one was asked for, has found room, and the request has been decoded
     */
    void ended(Call call, @Nullable CallCopy copy);
}
