package dev.glasshive.core.execution.queue;

import dev.glasshive.core.config.ImportedSettings;
import dev.glasshive.core.config.ModelSettings;
import dev.glasshive.core.execution.Replica;
import dev.glasshive.core.execution.crash.Isolation;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.core.observe.metrics.ModelMetrics;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.request.Call;
import dev.glasshive.core.request.Contract;
import dev.glasshive.core.request.Elements;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.Tensor;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.metrics.QueueMeter;
import dev.glasshive.metrics.Watch;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** The requests that wait for one loaded model file. It frees the copies when it is retired and they have ended. */
public final class BatchQueue implements QueueMeter.Probe {
    final Dispatcher dispatcher;
    final Owner owner;
    final CrashRetryHandler inquest;
    final MergePolicy policy;
    final MergeCheckScheduler checks = new MergeCheckScheduler(this);
    final ModelMetrics.Meters meters;
    final String name;
    final String title;
    /** Runs while the queue waits for fuller batches. */
    final Stopwatch delayClock = new Stopwatch();

    final List<String> outputNames;
    /** As Triton does where {@code max_batch_size} is 0. */
    final boolean countsRequestsAsRows;
    /** Of all its runs. Written under the dispatcher's lock. */
    volatile long computedNanos;

    private final ModelSettings settings;
    private final ImportedSettings imported;
    private final QueuePolicy queuePolicy;
    private final Signature signature;
    private final Contract contract;
    private final ReplicaSet copies;
    private final Watch watch;
    private final QueueRefCount users;

    /** In the last run. */
    private volatile long outputBytesPerRow = 1;

    private volatile long lastUsedNanos;
    private volatile long lastExpiryNanos;
    // Written under the dispatcher's lock.
    private volatile long arrivals;
    private volatile long lastWaitNanos;

    // Guarded by the dispatcher's lock.
    private final Deque<Job> jobs = new ArrayDeque<>();
    private boolean evacuated;

    /** The model whose queue this is. It is called without the dispatcher's lock. */
    public interface Owner {
        /** Takes a job that this queue can no longer run. */
        void retry(Job job);

        /** Requests keep waiting for a slot. */
        void backlogged();

        void quarantine(String reason);

        void blamed(String payloadHash);

        /** Its last request has ended. */
        void idle();
    }

    public BatchQueue(
            Dispatcher dispatcher,
            ModelSource source,
            Replica first,
            FileRecord file,
            ModelMetrics.Meters meters,
            Owner owner) {
        this.dispatcher = dispatcher;
        this.owner = owner;
        this.inquest = new CrashRetryHandler(this, file.blamed());
        this.signature = first.facts().signature();
        this.copies = new ReplicaSet(this, first);
        this.settings = source.settings();
        this.imported = settings.imported();
        this.contract = Contract.of(signature, first.facts().labels(), imported.triton());
        this.countsRequestsAsRows = imported.triton().isPresent() && !contract.batched();
        this.policy = MergePolicy.of(settings, first.facts(), file.verdict());
        this.meters = meters;
        this.name = source.name();
        this.title = source.title();
        this.queuePolicy = new QueuePolicy(imported.queue(), title);
        this.outputNames = signature.outputs().stream().map(TensorSpec::name).toList();
        this.lastUsedNanos = dispatcher.now();
        this.lastExpiryNanos = lastUsedNanos;
        this.users = new QueueRefCount(owner::idle, this::release);
        this.watch = meters.watchQueue(this);
    }

    public static Refusal full(String title, ModelSettings settings) {
        return Refusal.rejected("the queue of " + title + " is full: max_queue (" + settings.maxQueue()
                + ") is reached; try again later");
    }

    public Signature signature() {
        return signature;
    }

    public Contract contract() {
        return contract;
    }

    public long arrivals() {
        return arrivals;
    }

    public long lastWaitNanos() {
        return lastWaitNanos;
    }

    public ReplicaSet copies() {
        return copies;
    }

    public MergePolicy policy() {
        return policy;
    }

    /** When a request last joined it, or it was made. */
    public long lastUsedNanos() {
        return lastUsedNanos;
    }

    public QueueBlocker holdUp() {
        return new QueueBlocker(
                delayClock.isRunning(),
                copies.seats().stream()
                        .flatMap(seat -> seat.occupancy.holder().stream())
                        .filter(holder -> !holder.equals(name))
                        .findFirst());
    }

    public boolean isInUse() {
        return users.areSeveral();
    }

    public long computedNanos() {
        return computedNanos;
    }

    /** Decodes the call and sees it to its end. False if the copies are gone; the call is then still the caller's. */
    public boolean admit(Call call) {
        return users.hold(
                call,
                () -> call.decode(
                        contract,
                        (request, urgency) -> enqueue(
                                queuePolicy.newJob(call, request, signature, urgency, dispatcher.now()),
                                settings.maxQueue())));
    }

    /** As {@link #admit}, for a job from an earlier queue of the model. It has been let in once, so there is room for it. */
    public boolean readmit(Job job) {
        if (!job.signature.equals(signature)) {
            throw Refusal.rejected(title + " changed its inputs or outputs while the request waited; send it again");
        }
        return users.hold(
                job.call,
                () -> job.call.attempt(
                        job.bytes, () -> enqueue(job.again(job.call, dispatcher.now()), Integer.MAX_VALUE)));
    }

    /** Hands the jobs that wait, and any that come back or come late, to the owner, who must have retired this queue. */
    public void evacuate() {
        List<Job> waiting;
        synchronized (dispatcher) {
            evacuated = true;
            long now = dispatcher.now();
            waiting = List.copyOf(jobs);
            waiting.forEach(job -> drop(job, now));
            dispatcher.review(this, now);
        }
        waiting.forEach(this::handBack);
    }

    /** The model no longer sends calls here. Those that it has sent still run. */
    public void retire() {
        users.retire();
    }

    @Override
    public int depth() {
        synchronized (dispatcher) {
            return jobs.size();
        }
    }

    @Override
    public OptionalLong oldestArrivalNanos() {
        if (users.areOnlyTheModel()) {
            return OptionalLong.empty();
        }
        synchronized (dispatcher) {
            return jobs.stream().mapToLong(job -> job.arrivalNanos).reduce((a, b) -> a - b <= 0 ? a : b);
        }
    }

    boolean isReleased() {
        return users.areGone();
    }

    /** Under the lock: in how many nanoseconds there is a run to start. Empty if nothing waits. */
    OptionalLong readyIn(long now, boolean mayWait) {
        if (checks.isReady()) {
            return OptionalLong.of(0);
        }
        if (jobs.isEmpty()) {
            return OptionalLong.empty();
        }
        if (!mayWait || settings.maxBatchDelay().isZero() || policy.reasonOff() != null) {
            return OptionalLong.of(0);
        }
        BatchPlanner.Batch batch = BatchPlanner.plan(jobs, maxRows(), imported.maxBatchRequests());
        return OptionalLong.of(
                batch.full() || batch.rows() >= imported.enoughRows()
                        ? 0
                        : batch.dueNanos(settings.maxBatchDelay().toNanos()) - now);
    }

    /** Under the lock: whether the next run would be the same if it waited for a slot. */
    boolean gainsNothingByWaiting() {
        Job first = jobs.peekFirst();
        return first == null
                || first.alone
                || checks.isUnderWay()
                || jobs.size() >= Math.min(maxRows(), imported.maxBatchRequests());
    }

    /** Under the lock: takes the next run. Null if it found calls to end instead, which it adds to {@code expired}. */
    @Nullable
    Run take(ReplicaSlot seat, long now, List<Call> expired) {
        Run check = checks.take(seat);
        if (check != null) {
            return check;
        }
        Priorities.deferLate(jobs, lastExpiryNanos, now);
        BatchPlanner.Batch batch = BatchPlanner.plan(jobs, maxRows(), imported.maxBatchRequests());
        for (Job job : batch.jobs()) {
            if (job.call.hasEnded() || job.call.deadlineNanos() - now <= 0) {
                drop(job, now);
                expired.add(job.call);
            }
        }
        if (!expired.isEmpty()) {
            return null;
        }
        if (batch.jobs().size() > 1 && checks.mayRunMerged(batch)) {
            batch.jobs().forEach(job -> remove(job, now));
            return new MergedRun(seat, batch.jobs());
        }
        Job first = jobs.getFirst();
        remove(first, now);
        return new SingleRun(seat, first);
    }

    /** Puts jobs back at the front; if {@code singly}, each to have a run to itself. */
    void putBack(List<Job> unfinished, boolean singly) {
        synchronized (dispatcher) {
            if (!evacuated) {
                long now = dispatcher.now();
                for (int i = unfinished.size() - 1; i >= 0; i--) {
                    Job job = unfinished.get(i);
                    job.alone |= singly || job.isolation() != Isolation.NONE;
                    job.queued = true;
                    jobs.addFirst(job);
                    job.call.enter(Stage.BATCH_QUEUE, now);
                    if (job.call.hasEnded()) {
                        drop(job, now);
                    }
                }
                return;
            }
        }
        unfinished.forEach(this::handBack);
    }

    List<Job> waitingJobs() {
        synchronized (dispatcher) {
            return List.copyOf(jobs);
        }
    }

    void noteOutputs(List<Tensor> outputs, long rows) {
        outputBytesPerRow = Math.max(1, Elements.totalBytes(outputs) / Math.max(1, rows));
    }

    private void enqueue(Job job, int room) {
        if (inquest.refuses(job)) {
            return;
        }
        boolean late;
        boolean filled = false;
        synchronized (dispatcher) {
            late = evacuated;
            if (!late) {
                append(job, room);
                filled = jobs.size() >= settings.maxQueue() || queuePolicy.isFull(jobs, job.level);
            }
        }
        if (late) {
            handBack(job);
        } else if (filled) {
            // Or the next would be refused though a slot is free.
            dispatcher.dispatch();
        } else {
            dispatcher.dispatchAfterTurn();
        }
    }

    private void append(Job job, int room) {
        if (!job.hasLeft) {
            meters.arrived(jobs.size());
        }
        if (room != Integer.MAX_VALUE && queuePolicy.isFull(jobs, job.level)) {
            throw queuePolicy.full(job.level);
        }
        if (jobs.size() >= room) {
            throw full(title, settings);
        }
        job.queued = true;
        if (job.call.whenEnded(() -> leave(job))) {
            job.call.enter(Stage.BATCH_QUEUE, job.arrivalNanos);
            Priorities.insert(jobs, job);
            job.patience = job.patienceNanos == 0 ? null : dispatcher.after(job.patienceNanos, () -> giveUp(job));
            job.wait = copies.seats().isEmpty()
                    ? null
                    : WaitAttribution.begin(copies.seats().get(0), job.arrivalNanos);
            if (job.arrivalNanos - lastUsedNanos > 0) {
                lastUsedNanos = job.arrivalNanos;
            }
            dispatcher.arrived(this, job.arrivalNanos);
        }
    }

    private void giveUp(Job job) {
        synchronized (dispatcher) {
            if (job.hasLeft) {
                return;
            }
        }
        job.call.fail(queuePolicy.waitedTooLong(job));
    }

    private void handBack(Job job) {
        if (job.call.whenEnded(() -> {})) {
            users.letGo();
            job.call.attempt(() -> owner.retry(job));
        }
    }

    private void leave(Job job) {
        if (job.call.outcome() == Outcome.DEADLINE) {
            lastExpiryNanos = dispatcher.now();
        }
        if (job.wait != null) {
            // It ends without a run of its own having ended.
            job.explainWait(dispatcher.now());
        }
        if (job.queued) {
            synchronized (dispatcher) {
                long now = dispatcher.now();
                if (job.queued) {
                    drop(job, now);
                    dispatcher.review(this, now);
                }
            }
            dispatcher.dispatch();
        }
        Run run = job.run;
        if (run != null) {
            run.stopIfUnwanted();
        }
        users.letGo();
    }

    /** A merged output is held whole before it is shared out, so large ones make for small batches. */
    private int maxRows() {
        long fitting = Math.max(1, BatchPlanner.MAX_BATCH_BYTES / outputBytesPerRow);
        return policy.reasonOff() == null ? (int) Math.min(settings.maxBatchRows(), fitting) : 1;
    }

    private void drop(Job job, long now) {
        remove(job, now);
        checks.report(job, null);
    }

    private void remove(Job job, long now) {
        jobs.remove(job);
        job.queued = false;
        if (!job.hasLeft) {
            job.hasLeft = true;
            if (job.patience != null) {
                job.patience.cancel();
            }
            lastWaitNanos = now - job.arrivalNanos;
            meters.left(lastWaitNanos);
        }
    }

    private void release() {
        watch.close();
        copies.releaseAll();
    }
}
