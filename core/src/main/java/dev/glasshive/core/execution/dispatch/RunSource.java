package dev.glasshive.core.execution.dispatch;

import dev.glasshive.core.execution.Batch;
import dev.glasshive.core.request.Call;
import java.util.List;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * A queue as the {@link Dispatcher} sees it. All methods but {@link #backlogged} are called with the dispatcher's lock
 * held, so they must be quick and must end no call.
 */
public interface RunSource {
    /** A run that has been given a slot. */
    interface PendingRun {
        /**
         * Hands the run to its worker. It is called without the dispatcher's lock.
         *
         * @return true if the run will call {@link Dispatcher#free}, false if it did not start
         */
        boolean start(Batch.Pace pace);
    }

    /**
     * Returns the nanoseconds until a run should start, or empty if nothing waits.
     *
     * @param mayDelay whether the queue may wait for a fuller batch
     */
    OptionalLong readyIn(long now, boolean mayDelay);

    /** Whether the next run would hold the same requests if it waited for a slot. */
    boolean gainsNothingByWaiting();

    /** Takes the next run. Returns null if it found calls past their deadline instead, and adds those to the list. */
    @Nullable
    PendingRun take(ReplicaSlot slot, long now, List<Call> expired);

    /** Reports that the queue keeps waiting for a slot. */
    void backlogged();
}
