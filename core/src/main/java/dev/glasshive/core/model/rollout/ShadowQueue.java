package dev.glasshive.core.model.rollout;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.request.BufferBudget;
import dev.glasshive.core.request.Call;
import dev.glasshive.core.request.CallCopy;
import dev.glasshive.core.request.CallObserver;
import dev.glasshive.core.request.Calls;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.request.ShadowCall;
import dev.glasshive.inference.Tensor;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Sends the copies of one rollout to its new side, one at a time and only after their callers have been answered. A copy is
 * dropped rather than take a slot that a caller waits for, or buffers that one may need.
 */
final class ShadowQueue implements CallObserver {
    private static final int MAX_WAITING = 64;

    // A shadow that hangs holds a slot, so it gets this many times the old side's run, and at least the minimum.
    private static final int TIMEOUT_FACTOR = 20;
    private static final Duration MIN_TIMEOUT = Duration.ofSeconds(5);

    private final Shared shared;
    private final Supplier<Optional<ModelVersion>> target;
    private final Tally tally;

    /** The first is the one that runs. */
    @GuardedBy("this")
    private final Deque<Waiting> waiting = new ArrayDeque<>();

    /**
     * What all shadows use.
     *
     * @param callersWait whether any request waits for a compute slot
     */
    record Shared(Calls calls, BooleanSupplier callersWait, Executor thread, RolloutMetrics metrics) {}

    private record Waiting(
            CallCopy copy, Tally.Result old, @Nullable String id, BufferBudget.Lease lease) {}

    /** {@code target} is empty once the phase has ended, and while the new side is not in memory. */
    ShadowQueue(Shared shared, Supplier<Optional<ModelVersion>> target, Tally tally) {
        this.shared = shared;
        this.target = target;
        this.tally = tally;
    }

    /** A request that the old side could not decode, or did not try, would say nothing about the new one. */
    @Override
    public void ended(Call call, @Nullable CallCopy copy) {
        if (call.outcome() != Outcome.OK && call.outcome() != Outcome.RUNTIME_ERROR) {
            return;
        }
        if (copy == null) {
            shed();
            return;
        }
        BufferBudget buffers = shared.calls.budget();
        Waiting next = new Waiting(copy, Tally.Result.of(call, true), call.id(), buffers.lease());
        try {
            if (CallCopy.fits(copy.bytes(), buffers)) {
                next.lease.take(copy.bytes());
                if (offer(next)) {
                    return;
                }
            }
        } catch (Refusal noRoom) {
            // It is shed like any other that finds no room.
        }
        next.lease.close();
        shed();
    }

    private synchronized boolean offer(Waiting next) {
        if (waiting.size() >= MAX_WAITING) {
            return false;
        }
        waiting.addLast(next);
        if (waiting.size() == 1) {
            shared.thread.execute(() -> send(next));
        }
        return true;
    }

    private void send(Waiting next) {
        Optional<ModelVersion> version = target.get();
        if (version.isEmpty() || shared.callersWait.getAsBoolean() || shared.calls.isDraining()) {
            version.ifPresent(unused -> shed());
            finish(next);
            return;
        }
        Duration timeout = Duration.ofNanos(Math.max(MIN_TIMEOUT.toNanos(), TIMEOUT_FACTOR * next.old.nanos()));
        ShadowCall shadow = new ShadowCall(shared.calls, next.copy, timeout, shared.thread);
        Call call = shadow.call();
        shadow.result()
                .thenAcceptAsync(outputs -> compare(next, Tally.Result.of(call, true), outputs), shared.thread)
                .whenComplete((compared, failure) -> finish(next));
        call.attempt(() -> {
            call.attribute(
                    version.get().meters().attribution(),
                    version.get().source().settings().timeout());
            version.get().submit(call);
        });
    }

    private void compare(Waiting pair, Tally.Result fresh, Optional<List<Tensor>> outputs) {
        if (fresh.outcome() == Outcome.REJECTED || fresh.outcome() == Outcome.UNPLACEABLE) {
            shed();
            return;
        }
        List<Tensor> old = pair.copy.outputs();
        boolean hung = fresh.outcome() == Outcome.DEADLINE && fresh.nanos() >= MIN_TIMEOUT.toNanos() / 2;
        // A run that does not end costs its worker as much as a crash does.
        Tally.Result judged = hung ? new Tally.Result(Outcome.WORKER_LOST, fresh.error(), fresh.nanos(), true) : fresh;
        ShadowResult result = fresh.outcome() == pair.old.outcome() ? ShadowResult.AGREED : ShadowResult.DISAGREED;
        if (old != null && outputs.isPresent()) {
            Optional<String> mismatch = AnswerComparison.mismatch(old, outputs.get());
            if (mismatch.isPresent()) {
                judged = new Tally.Result(Outcome.RUNTIME_ERROR, "it " + mismatch.get(), fresh.nanos(), true);
            } else {
                Agreement agreement = AnswerComparison.of(old, outputs.get(), pair.id);
                tally.add(agreement);
                result = agreement.disagreeingRows() == 0 ? ShadowResult.AGREED : ShadowResult.DISAGREED;
            }
        }
        tally.addOld(pair.old);
        tally.addNew(judged);
        shared.metrics.shadowed(judged.outcome() == Outcome.OK ? result : ShadowResult.FAILED);
    }

    private void shed() {
        tally.add(Agreement.ONE_SHED);
        shared.metrics.shadowed(ShadowResult.SHED);
    }

    private synchronized void finish(Waiting done) {
        done.lease.close();
        waiting.removeFirst();
        Waiting next = waiting.peekFirst();
        if (next != null) {
            shared.thread.execute(() -> send(next));
        }
    }
}
