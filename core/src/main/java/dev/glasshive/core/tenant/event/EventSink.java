package dev.glasshive.core.tenant.event;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** The HTTP reply that carries a stream. Its tasks and callbacks run on one thread, and only that thread may write. */
public interface EventSink extends Executor {
    /** Writes bytes. {@code sent} runs once the operating system has taken them, and never if the write fails. */
    void write(byte[] bytes, Runnable sent);

    /** Ends the reply after what has been written. */
    void end();

    /** Closes the connection at once. Any thread may call this. */
    void abort();

    /** Returns a future that completes when the connection has closed, for whatever reason. */
    CompletableFuture<?> closed();
}
