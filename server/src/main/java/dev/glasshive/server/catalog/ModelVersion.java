package dev.glasshive.server.catalog;

import static java.util.Objects.requireNonNull;

import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.Outcome;
import dev.glasshive.inference.Signature;
import dev.glasshive.server.batching.BatchQueue;
import dev.glasshive.server.batching.FileRecord;
import dev.glasshive.server.batching.Job;
import dev.glasshive.server.batching.MergePolicy;
import dev.glasshive.server.repository.FileStamp;
import dev.glasshive.server.repository.ModelSource;
import dev.glasshive.server.request.Call;
import dev.glasshive.server.request.Refusal;
import dev.glasshive.server.telemetry.Attribution;
import dev.glasshive.server.telemetry.ModelMetrics;
import dev.glasshive.server.telemetry.ModelTally;
import dev.glasshive.server.telemetry.Stage;
import dev.glasshive.server.workers.Loss;
import dev.glasshive.server.workers.ModelCopy;
import dev.glasshive.server.workers.ModelHost;
import dev.glasshive.server.workers.Placement;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One version of a model. It loads on first use, once, however many calls wait.
 *
 * <p>This object's lock guards the mutable fields; the volatile ones may be read without it. Calls are passed on or
 * ended only after it has been let go.
 */
public final class ModelVersion {
    private static final Logger LOG = LoggerFactory.getLogger(ModelVersion.class);
    private static final Duration QUARANTINE = Duration.ofMinutes(5);
    private static final Status COLD = new Status(ModelState.COLD, "");

    final Hosting hosting;
    final ModelMetrics.Meters meters;
    final ModelWarnings warnings;

    private final LoadWaiters waiters = new LoadWaiters();
    private volatile boolean gone;
    private volatile ModelSource source;
    private volatile Status status = COLD;
    private volatile @Nullable Residency residency;
    private @Nullable CompletableFuture<Signature> load;
    private @Nullable FileRecord file;

    /** A state, and for one that is not ready, what callers are told. */
    public record Status(ModelState state, String reason) {
        Refusal refusal() {
            Outcome outcome = switch (state) {
                case LOAD_FAILED -> Outcome.LOAD_FAILED;
                case QUARANTINED -> Outcome.QUARANTINED;
                default -> Outcome.REJECTED;
            };
            return new Refusal(outcome, reason);
        }
    }

    ModelVersion(ModelSource source, Hosting hosting, ModelTally tally) {
        this.source = source;
        this.hosting = hosting;
        this.meters = hosting.telemetry().models().open(source, tally);
        this.warnings = new ModelWarnings(source.title());
        meters.watchQueue(waiters);
    }

    public ModelSource source() {
        return source;
    }

    public Status status() {
        return status;
    }

    public Attribution attribution() {
        return meters.attribution();
    }

    /** Whether this version has left the repository. */
    public boolean isGone() {
        return gone;
    }

    /** Empty unless the model is in memory. */
    public Optional<MergePolicy> mergePolicy() {
        return Optional.ofNullable(residency).map(present -> present.queue.policy());
    }

    /** The ids of the workers that hold a copy. */
    public Set<Integer> holders() {
        return Optional.ofNullable(residency)
                .map(present -> present.queue.copies().holders())
                .orElse(Set.of());
    }

    /** Throws the refusal that a request would get in the present state, if it would get one. */
    public void checkReady() {
        Status now = status;
        if (!now.state().isReady()) {
            throw now.refusal();
        }
    }

    /** Takes a call whose body has arrived, or throws its refusal. */
    public void submit(Call call) {
        submit(call, null);
    }

    /** The signature, for which the model is loaded if it is cold. The future fails with a {@link Refusal}. */
    public CompletableFuture<Signature> signature() {
        CompletableFuture<Signature> started;
        synchronized (this) {
            Residency present = residency;
            if (present != null) {
                return CompletableFuture.completedFuture(present.queue.signature());
            }
            if (!status.state().isReady()) {
                return CompletableFuture.failedFuture(status.refusal());
            }
            if (load != null) {
                return load;
            }
            started = beginLoad();
        }
        return runLoad(source, started);
    }

    /** {@code job} is null unless the call has been in a batch queue already. */
    void submit(Call call, @Nullable Job job) {
        Residency present = residency;
        while (present == null || !(job == null ? present.queue.admit(call) : present.queue.readmit(job))) {
            synchronized (this) {
                present = residency;
                if (present == null) {
                    awaitLoad(call, job);
                    break;
                }
            }
        }
        if (status.state() == ModelState.COLD) {
            signature();
        }
    }

    /** Loads the files anew. A copy in memory serves until the new one is ready, and goes on if that fails. */
    CompletableFuture<Signature> reload(ModelSource fresh) {
        CompletableFuture<Signature> started;
        synchronized (this) {
            if (load != null) {
                // That load may have read the files before they changed.
                return load.handle((signature, failure) -> fresh).thenCompose(this::reload);
            }
            started = beginLoad();
        }
        return runLoad(fresh, started);
    }

    /** Takes note of the files as they are now: a version in use reloads, and any other goes back to cold. */
    CompletableFuture<?> refresh(ModelSource fresh) {
        synchronized (this) {
            if (residency == null && load == null && fresh.problem() == null) {
                adopt(fresh);
                status = COLD;
                return CompletableFuture.completedFuture(true);
            }
        }
        return reload(fresh);
    }

    /** Refuses calls from now on. Those already in the batch queue still run. */
    void unload(String why) {
        shut(new Status(ModelState.UNLOADED, source.title() + " " + why));
    }

    /** The version has left the repository. */
    void close() {
        gone = true;
        unload("has left the repository");
        meters.close();
    }

    /** Refuses calls for a while, those in the batch queue too, unless the guilty file has been replaced. */
    void quarantine(FileStamp guilty, String why) {
        synchronized (this) {
            if (!status.state().isReady() || file == null || !file.stamp().equals(guilty)) {
                return;
            }
        }
        Status quarantined = quarantined(source, why);
        LOG.error("{}", quarantined.reason());
        shut(quarantined).ifPresent(old -> old.queue.evacuate());
    }

    /** The last copy has died with its worker. */
    void lose(Residency dead) {
        synchronized (this) {
            if (residency != dead) {
                return;
            }
            replace(null);
            status = load == null ? COLD : new Status(ModelState.LOADING, "");
        }
        dead.retire();
        loadIfPinned();
    }

    CompletableFuture<Optional<ModelCopy>> place(ModelSource from, Set<Integer> holders, Placement.Need need) {
        long start = hosting.timers().nanoTime();
        CompletableFuture<Optional<ModelCopy>> placed = from.problem() == null
                ? hosting.placement().place(new Placement.Order(from, warnings, holders, need))
                : CompletableFuture.failedFuture(new ModelException(from.problem()));
        return placed.whenComplete((copy, failure) -> {
            if (failure != null || copy.isPresent()) {
                meters.loadEnded(failure == null, hosting.timers().nanoTime() - start);
            }
        });
    }

    static Throwable unwrap(Throwable failure) {
        return failure instanceof CompletionException ? requireNonNull(failure.getCause()) : failure;
    }

    private Optional<Residency> shut(Status closed) {
        Optional<Residency> old;
        List<LoadWaiters.Waiter> refused;
        synchronized (this) {
            status = closed;
            old = replace(null);
            refused = waiters.takeAll();
        }
        refused.forEach(waiter -> waiter.call().fail(closed.refusal()));
        old.ifPresent(Residency::retire);
        return old;
    }

    /** Also sets the alarm that ends it. */
    private Status quarantined(ModelSource from, String why) {
        Status quarantined = new Status(
                ModelState.QUARANTINED,
                from.title() + " is quarantined for " + QUARANTINE.toMinutes() + " minutes, because " + why);
        hosting.timers().after(QUARANTINE.toNanos(), () -> release(quarantined));
        return quarantined;
    }

    @SuppressWarnings("ReferenceEquality") // a later quarantine can have the same words
    private void release(Status quarantined) {
        synchronized (this) {
            if (status != quarantined) {
                return;
            }
            status = COLD;
        }
        loadIfPinned();
    }

    private void loadIfPinned() {
        if (source.settings().pinned()) {
            signature();
        }
    }

    private void adopt(ModelSource fresh) {
        source = fresh;
        meters.follow(fresh);
    }

    private void awaitLoad(Call call, @Nullable Job job) {
        checkReady();
        if (job == null && waiters.depth() >= source.settings().maxQueue()) {
            meters.arrived(waiters.depth());
            throw BatchQueue.full(source.title(), source.settings());
        }
        waiters.add(call, job, hosting.timers().nanoTime());
    }

    private CompletableFuture<Signature> beginLoad() {
        if (residency == null) {
            status = new Status(ModelState.LOADING, "");
        }
        CompletableFuture<Signature> started = new CompletableFuture<>();
        load = started;
        return started;
    }

    private CompletableFuture<Signature> runLoad(ModelSource from, CompletableFuture<Signature> result) {
        place(from, Set.of(), Placement.Need.REQUIRED).whenComplete((copy, failure) -> {
            if (failure == null) {
                loaded(from, copy.orElseThrow(), result);
            } else {
                failed(from, unwrap(failure), result);
            }
        });
        return result;
    }

    private void loaded(ModelSource from, ModelCopy copy, CompletableFuture<Signature> result) {
        Residency fresh;
        Optional<Residency> retired;
        Status now;
        List<LoadWaiters.Waiter> waiting;
        synchronized (this) {
            load = null;
            boolean changed = file == null || !copy.facts().stamp().equals(file.stamp());
            file = changed ? FileRecord.blank(from.title(), copy.facts().stamp()) : requireNonNull(file);
            fresh = new Residency(this, from, copy, file);
            retired = Optional.of(fresh);
            if (status.state().isReady() || (changed && status.state() == ModelState.QUARANTINED)) {
                adopt(from);
                status = new Status(ModelState.LOADED, "");
                retired = replace(fresh);
            }
            now = status;
            waiting = waiters.takeAll();
        }
        retired.ifPresent(Residency::retire);
        fresh.begin();
        for (LoadWaiters.Waiter waiter : waiting) {
            waiter.call().enter(Stage.DECODE, hosting.timers().nanoTime());
            waiter.call().attempt(() -> submit(waiter.call(), waiter.job()));
        }
        if (now.state() == ModelState.LOADED) {
            result.complete(copy.facts().signature());
        } else {
            result.completeExceptionally(now.refusal());
        }
    }

    private void failed(ModelSource from, Throwable cause, CompletableFuture<Signature> result) {
        Status failure = cause instanceof Loss
                ? quarantined(from, "it keeps taking its worker down as it loads; the last time, " + cause.getMessage())
                : new Status(
                        ModelState.LOAD_FAILED,
                        from.title() + " (" + from.shownPath() + ") failed to load: " + ModelHost.describe(cause));
        LOG.error("{}", failure.reason());
        List<LoadWaiters.Waiter> waiting;
        synchronized (this) {
            load = null;
            if (status.state() == ModelState.LOADING) {
                adopt(from);
                status = failure;
            }
            waiting = waiters.takeAll();
        }
        waiting.forEach(waiter -> waiter.call().fail(failure.refusal()));
        result.completeExceptionally(failure.refusal());
    }

    private Optional<Residency> replace(@Nullable Residency next) {
        Residency old = residency;
        residency = next;
        meters.residencyChanged((next == null ? 0 : 1) - (old == null ? 0 : 1));
        return Optional.ofNullable(old);
    }
}
