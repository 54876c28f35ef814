package dev.glasshive.inference;

import org.jspecify.annotations.Nullable;

/** Tells one run that nobody waits for it any more. Thread-safe. */
public final class Cancellation {
    private boolean cancelled;
    private @Nullable Runnable action;

    /** Only the server calls this. The first call runs the action, on the calling thread. */
    public synchronized void cancel() {
        boolean first = !cancelled;
        cancelled = true;
        if (first && action != null) {
            action.run();
        }
    }

    /** For a run that checks between its steps, in place of an {@link #onCancel} action. */
    public synchronized boolean isCancelled() {
        return cancelled;
    }

    /**
     * Sets the quick action that stops the run, and runs it now if the run is cancelled already. Null takes it away:
     * once this returns, the former action is not running and never will.
     */
    public synchronized void onCancel(@Nullable Runnable stop) {
        action = stop;
        if (cancelled && stop != null) {
            stop.run();
        }
    }
}
