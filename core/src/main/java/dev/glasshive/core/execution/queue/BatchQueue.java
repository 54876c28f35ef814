package dev.glasshive.core.execution.queue;

import dev.glasshive.core.config.ImportedSettings;
import dev.glasshive.core.config.ModelSettings;
import dev.glasshive.core.execution.Replica;
import dev.glasshive.core.execution.dispatch.Dispatcher;
import dev.glasshive.core.execution.dispatch.ReplicaSet;
import dev.glasshive.core.execution.verify.MergePolicy;
import dev.glasshive.core.observe.metrics.ModelMetrics;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.request.Call;
import dev.glasshive.core.request.Contract;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.metrics.QueueMeter;
import dev.glasshive.metrics.Watch;
import dev.glasshive.time.Timers;
import java.util.List;
import java.util.OptionalLong;

/**
 * Serves the requests of one loaded model file: it decodes and queues them, and sees each to its end. It releases its
 * replicas once it has been retired and its last request has ended.
 */
public final class BatchQueue implements QueueMeter.Probe {
    final Dispatcher dispatcher;
    final Timers timers;
    final Owner owner;
    final CrashRetryHandler crashHandler;
    final MergePolicy policy;
    final QueuePolicy queuePolicy;
    final ModelMetrics.Meters meters;
    final JobQueue waiting;
    final String title;
    final List<String> outputNames;

    /** Whether a request counts as one row in the metrics, as in Triton where {@code max_batch_size} is 0. */
    final boolean countsRequestsAsRows;

    private final Contract contract;
    private final Watch watch;
    private final QueueRefCount references;

    /** The model that a queue belongs to. It is called without the dispatcher's lock. */
    public interface Owner {
        /** Takes over a job that this queue cannot run, because its replicas are lost. */
        void retry(Job job);

        /** Reports that requests keep waiting for a slot. */
        void backlogged();

        /** Reports that so many inputs have crashed a worker that the model should not be served for a while. */
        void quarantine(String reason);

        /** Reports that the input with this hash has crashed a worker. */
        void blamed(String payloadHash);

        /** Reports that the queue's last request has ended. */
        void idle();
    }

    public BatchQueue(
            Dispatcher dispatcher,
            ModelSource source,
            Replica first,
            FileRecord file,
            ModelMetrics.Meters meters,
            Owner owner) {
        ImportedSettings imported = source.settings().imported();
        this.dispatcher = dispatcher;
        this.timers = dispatcher.timers();
        this.owner = owner;
        this.meters = meters;
        this.title = source.title();
        this.crashHandler = new CrashRetryHandler(this, file.blamed());
        this.contract = Contract.of(first.facts().signature(), first.facts().labels(), source.settings());
        this.countsRequestsAsRows = imported.triton().isPresent() && !contract.batched();
        this.policy = MergePolicy.of(source, first.facts(), file.verdict());
        this.queuePolicy = new QueuePolicy(imported.queue(), title);
        this.outputNames = signature().outputs().stream().map(TensorSpec::name).toList();
        this.waiting = new JobQueue(this, source, first);
        this.references = new QueueRefCount(owner::idle, this::release);
        this.watch = meters.watchQueue(this);
    }

    public static Refusal full(String title, ModelSettings settings) {
        return Refusal.rejected("the queue of " + title + " is full: max_queue (" + settings.maxQueue()
                + ") is reached; try again later");
    }

    public Signature signature() {
        return contract.signature();
    }

    public Contract contract() {
        return contract;
    }

    public ReplicaSet replicas() {
        return waiting.replicas;
    }

    public MergePolicy policy() {
        return policy;
    }

    /** How many requests have joined the queue. */
    public long arrivals() {
        return waiting.arrivals;
    }

    /** How long the last request to leave the queue had waited. */
    public long lastWaitNanos() {
        return waiting.lastWaitNanos;
    }

    /** When a request last joined the queue, or else when the queue was made. */
    public long lastUsedNanos() {
        return waiting.lastUsedNanos;
    }

    public long computedNanos() {
        return replicas().computedNanos();
    }

    public QueueBlocker blocker() {
        return new QueueBlocker(replicas().isDelayed(), replicas().otherSlotHolder());
    }

    public boolean isInUse() {
        return references.hasCalls();
    }

    /** Decodes the call and sees it to its end. Returns false, leaving the call alone, if the replicas are released. */
    public boolean admit(Call call) {
        return references.hold(
                call,
                () -> call.decode(
                        contract,
                        (request, scheduling) -> enqueue(
                                queuePolicy.newJob(call, request, signature(), scheduling, timers.nanoTime()), true)));
    }

    /** As {@link #admit}, for a job from an earlier queue of the model. The limits on length do not apply again. */
    public boolean readmit(Job job) {
        if (!job.signature.equals(signature())) {
            throw Refusal.rejected(title + " changed its inputs or outputs while the request waited; send it again");
        }
        return references.hold(
                job.call,
                () -> job.call.attempt(job.bytes, () -> enqueue(job.copyFor(job.call, timers.nanoTime()), false)));
    }

    /** Hands the waiting jobs, and any that come later, to the owner, which must have retired this queue. */
    public void evacuate() {
        waiting.close().forEach(this::handBack);
    }

    /** Says that the model sends no more calls here. Those that it has sent still run. */
    public void retire() {
        references.retire();
    }

    @Override
    public int depth() {
        return waiting.size();
    }

    @Override
    public OptionalLong oldestArrivalNanos() {
        return references.isIdle()
                ? OptionalLong.empty()
                : waiting.snapshot().stream().mapToLong(job -> job.arrivalNanos).reduce((a, b) -> a - b <= 0 ? a : b);
    }

    boolean isReleased() {
        return references.isReleased();
    }

    /** Puts the jobs of a run back at the front. If {@code singly}, each gets a run to itself. */
    void putBack(List<Job> unfinished, boolean singly) {
        if (!waiting.putBack(unfinished, singly)) {
            unfinished.forEach(this::handBack);
        }
    }

    void onCallEnded(Job job) {
        try {
            if (job.wait != null) {
                // The call has ended before any run of it did.
                job.explainWait(timers.nanoTime());
            }
            waiting.withdraw(job);
            Run run = job.run;
            if (run != null) {
                run.stopIfUnwanted();
            }
        } finally {
            references.release();
        }
    }

    private void enqueue(Job job, boolean limited) {
        if (!crashHandler.rejectIfBlamed(job) && !waiting.add(job, limited)) {
            handBack(job);
        }
    }

    private void handBack(Job job) {
        if (job.call.whenEnded(() -> {})) {
            references.release();
            job.call.attempt(() -> owner.retry(job));
        }
    }

    private void release() {
        watch.close();
        replicas().releaseAll();
    }
}
