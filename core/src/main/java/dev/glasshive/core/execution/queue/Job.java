package dev.glasshive.core.execution.queue;

import dev.glasshive.common.Timers;
import dev.glasshive.core.execution.Rows;
import dev.glasshive.core.execution.crash.CrashSuspectState;
import dev.glasshive.core.execution.crash.Isolation;
import dev.glasshive.core.execution.dispatch.WaitAttribution;
import dev.glasshive.core.execution.verify.MergeCheck;
import dev.glasshive.core.request.Call;
import dev.glasshive.core.request.Elements;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.Signature;
import org.jspecify.annotations.Nullable;

/** A decoded request on its way through one queue. The plain mutable fields are guarded by the dispatcher's lock. */
public final class Job {
    final Call call;
    final InferenceRequest request;

    /** What it was checked against. */
    final Signature signature;

    /** Its place among the priorities; 1 goes first. */
    final long level;

    /** For how long it may wait for its first run; 0 for as long as its deadline allows. */
    final long queueTimeoutNanos;

    /** See {@link Rows#count}. */
    final long rows;

    final long bytes;
    final long arrivalNanos;

    /** Whether it must have a run to itself. */
    boolean alone;

    /** The check that waits for its single run. */
    @Nullable
    MergeCheck check;

    /** Whether its wait has been recorded, which happens once though it may queue twice. */
    boolean waitEnded;

    /** See {@link Priorities#deferLate}. */
    boolean deferred;

    Timers.@Nullable Alarm queueTimeout;

    /** Read without the lock, so that a call that ends after its run need not take it. */
    volatile boolean queued;

    /** The run that has it now. */
    volatile @Nullable Run run;

    /** Null until a worker dies under it. */
    volatile @Nullable CrashSuspectState suspectState;

    /** From its joining the queue until its wait has been explained. */
    volatile @Nullable WaitAttribution wait;

    Job(
            Call call,
            InferenceRequest request,
            Signature signature,
            long level,
            long queueTimeoutNanos,
            long arrivalNanos) {
        this.level = level;
        this.queueTimeoutNanos = queueTimeoutNanos;
        this.call = call;
        this.request = request;
        this.signature = signature;
        this.rows = Rows.count(request, signature);
        this.bytes = Elements.totalBytes(request.inputs());
        this.arrivalNanos = arrivalNanos;
        this.alone = rows <= 0;
    }

    public Call call() {
        return call;
    }

    /** The same request and what is known of it, for another queue or another call. */
    Job copyFor(Call holder, long now) {
        Job next = new Job(holder, request, signature, level, waitEnded ? 0 : queueTimeoutNanos, now);
        next.waitEnded = waitEnded;
        next.suspectState = suspectState;
        next.alone |= isolation() != Isolation.NONE;
        return next;
    }

    void explainWait(long now) {
        WaitAttribution begun = wait;
        wait = null;
        if (begun != null) {
            call.annotate(timeline -> begun.explain(timeline, now));
        }
    }

    Isolation isolation() {
        CrashSuspectState known = suspectState;
        return known == null ? Isolation.NONE : known.isolation();
    }
}
