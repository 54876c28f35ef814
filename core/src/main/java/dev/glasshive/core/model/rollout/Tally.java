package dev.glasshive.core.model.rollout;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.core.observe.history.Timeline;
import dev.glasshive.core.observe.history.WindowStats;
import dev.glasshive.core.request.Call;

/** This node's figures of a rollout's present phase. Thread-safe. */
final class Tally {
    private final boolean shadow;
    private final long needed;
    private final Runnable onNews;

    @GuardedBy("this")
    private final SideFigures.Counter from = new SideFigures.Counter();

    @GuardedBy("this")
    private final SideFigures.Counter to = new SideFigures.Counter();

    @GuardedBy("this")
    private Agreement answers = Agreement.NONE;

    /** How a call has ended, without the call, which holds its connection. */
    record Result(Outcome outcome, String error, long nanos, boolean finite) {
        /**
         * A shadow is timed by its run alone. Three times say nothing about a version: a wait for a load is due to the
         * memory, the batch delay to a small share, and the transport to the node that the version was placed on.
         */
        static Result of(Call call, boolean shadow) {
            Timeline timeline = call.timeline();
            long nanos = shadow
                    ? timeline.nanosIn(Stage.COMPUTE)
                    : timeline.hasEntered(Stage.LOAD_WAIT)
                            ? -1
                            : timeline.totalNanos() - timeline.delayNanos() - timeline.nanosIn(Stage.TRANSPORT);
            return new Result(call.outcome(), call.error(), nanos, !call.hasNonFiniteOutputs());
        }
    }

    /** {@code onNews} runs when a decision may be due: after a bad request of the new side, and once that has had {@code needed}. */
    Tally(boolean shadow, long needed, Runnable onNews) {
        this.shadow = shadow;
        this.needed = needed;
        this.onNews = onNews;
    }

    synchronized void addOld(Result result) {
        count(from, result);
    }

    void addNew(Result result) {
        boolean news;
        synchronized (this) {
            count(to, result);
            news = result.outcome != Outcome.OK || !result.finite || to.requests() >= needed;
        }
        if (news) {
            onNews.run();
        }
    }

    synchronized void add(Agreement more) {
        answers = answers.plus(more);
    }

    synchronized Phase read() {
        return new Phase(shadow, from.read(), to.read(), answers);
    }

    private static void count(SideFigures.Counter side, Result result) {
        if (result.outcome == Outcome.OK) {
            side.succeeded(result.nanos, result.finite);
        } else if (WindowStats.isFailure(result.outcome)) {
            side.failed(result.error, result.outcome == Outcome.WORKER_LOST);
        }
    }
}
