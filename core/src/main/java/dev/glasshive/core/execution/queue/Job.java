package dev.glasshive.core.execution.queue;

import dev.glasshive.core.execution.Rows;
import dev.glasshive.core.execution.crash.CrashSuspectState;
import dev.glasshive.core.execution.crash.Isolation;
import dev.glasshive.core.execution.dispatch.WaitAttribution;
import dev.glasshive.core.execution.verify.MergeCheck;
import dev.glasshive.core.request.Call;
import dev.glasshive.core.request.Elements;
import dev.glasshive.core.request.RequestForm;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.Tensor;
import dev.glasshive.time.Timers;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A decoded request on its way through one queue. The dispatcher's lock guards the fields that are neither final nor
 * volatile.
 */
public final class Job {
    final Call call;
    final InferenceRequest request;

    /** The signature that the request was checked against. */
    final Signature signature;

    final RequestForm form;

    /** The priority level, of which 1 goes first. */
    final long level;

    /** How long the job may wait for its first run, or 0 if only its deadline limits that. */
    final long queueTimeoutNanos;

    /** See {@link Rows#count}. */
    final long rows;

    final long bytes;
    final long arrivalNanos;

    /** Whether the job must have a run to itself. */
    boolean alone;

    /** The merge check that waits for the job's single run. */
    @Nullable
    MergeCheck check;

    /** Whether the job's wait has been recorded. That happens once, though a job can be put back. */
    boolean waitEnded;

    /** See {@link Priorities#deferLate}. */
    boolean deferred;

    Timers.@Nullable Alarm queueTimeout;

    /**
     * Whether the job is in the queue. It is read without the lock, so that a call that ends after its run needs none.
     */
    volatile boolean queued;

    /** The run that holds the job now. */
    volatile @Nullable Run run;

    /** This is null until a worker dies while it has the job. */
    volatile @Nullable CrashSuspectState suspectState;

    /** This is set when the job joins the queue, and cleared when its wait has been added to the call's timeline. */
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
        this.form = RequestForm.of(request, signature);
        this.rows = Rows.count(request, signature);
        this.bytes = Elements.totalBytes(request.inputs());
        this.arrivalNanos = arrivalNanos;
        this.alone = rows <= 0;
    }

    public Call call() {
        return call;
    }

    /** Returns a job with the same request and history, for another queue or another call. */
    Job copyFor(Call owner, long now) {
        Job next = new Job(owner, request, signature, level, waitEnded ? 0 : queueTimeoutNanos, now);
        next.waitEnded = waitEnded;
        next.suspectState = suspectState;
        next.alone |= isSuspect();
        return next;
    }

    boolean canMergeWith(Job other) {
        return form.isOpen() ? form.equals(other.form) : Rows.areAlike(request, other.request);
    }

    /** Returns the caller's outputs from those of a shared run, which only for a fixed signature can have others too. */
    List<Tensor> ownOutputs(List<Tensor> outputs) {
        return form.isOpen() ? outputs : Rows.select(outputs, request.outputs());
    }

    void explainWait(long now) {
        WaitAttribution begun = wait;
        wait = null;
        if (begun != null) {
            call.annotate(timeline -> begun.explain(timeline, now));
        }
    }

    /** Whether a worker has crashed with the job, which therefore goes before the jobs that no crash has met. */
    public boolean isSuspect() {
        return isolation() != Isolation.NONE;
    }

    Isolation isolation() {
        CrashSuspectState known = suspectState;
        return known == null ? Isolation.NONE : known.isolation();
    }
}
