package dev.glasshive.core.model.rollout;

import java.util.List;

/**
 * Both sides' figures over one stretch of time with one split: the shadow, or one step.
 *
 * @param shadow whether both sides had the same requests. Their latency is then that of the runs alone, since a shadow has
 *     no caller and waits for all others
 */
record Phase(boolean shadow, SideFigures from, SideFigures to, Agreement answers) {
    static Phase empty(boolean shadow) {
        return new Phase(shadow, SideFigures.NONE, SideFigures.NONE, Agreement.NONE);
    }

    Phase plus(Phase other) {
        return new Phase(shadow, from.plus(other.from), to.plus(other.to), answers.plus(other.answers));
    }

    /** Adds up the shadow's phases, or the canary's. */
    static Phase sum(List<Phase> phases, boolean shadow) {
        return phases.stream().filter(phase -> phase.shadow == shadow).reduce(empty(shadow), Phase::plus);
    }
}
