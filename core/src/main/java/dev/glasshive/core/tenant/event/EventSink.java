package dev.glasshive.core.tenant.event;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** The reply that carries a stream. Tasks and callbacks run on its one thread, on which alone it may be written. */
public interface EventSink extends Executor {
    /** {@code sent} runs when the system has taken the bytes, and not at all if it never does. */
    void write(byte[] bytes, Runnable sent);

    /** Ends the reply in good order. */
    void end();

    /** Closes it at once, from any thread. */
    void abort();

    /** Completes when it has closed, for whatever reason. */
    CompletableFuture<?> closed();
}
