package dev.glasshive.core.observe.incident;

import dev.glasshive.core.observe.diagnosis.Cause;
import dev.glasshive.core.observe.history.ModelStats;
import org.jspecify.annotations.Nullable;

/** A stretch of time in which too many requests of one model or vmodel come to harm, whoever is at fault. */
final class Regression {
    final ModelStats stats;
    final HarmTracker harm;

    /** Whether it is measured against the model's own past, which the history keeps for an hour. */
    final boolean againstPast;

    /** What the model's own figures say; null until they name a cause. */
    @Nullable
    Cause symptom;

    /** Whether the model's own inputs were blamed for a worker's death, in the requests that {@link #symptom} rests on. */
    boolean crashesWorkers;

    /** Whether its median has risen so little that sharing the cores with a busy model could explain it. */
    boolean mild;

    /** The requests in its queue, which count as affected while none ends. */
    int waiting;

    /** Whether the version that it was blamed on has gone. Any harm that goes on is then a new regression. */
    boolean superseded;

    int diagnosedSecond = Integer.MIN_VALUE;

    Regression(ModelStats stats, HarmTracker harm, boolean againstPast) {
        this.stats = stats;
        this.harm = harm;
        this.againstPast = againstPast;
    }

    String name() {
        return stats.key().name();
    }

    boolean isOfVModel() {
        return stats.key().isVModel();
    }
}
