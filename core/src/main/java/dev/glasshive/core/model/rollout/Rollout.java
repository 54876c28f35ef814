package dev.glasshive.core.model.rollout;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.Text;
import dev.glasshive.common.Units;
import dev.glasshive.core.config.RolloutPlan;
import dev.glasshive.core.model.VersionKey;
import dev.glasshive.core.model.vmodel.VModelTrial;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A rollout as it is stored. Each change gives another. The names of the components, here and in the records that it holds,
 * are those of the stored JSON, and never change.
 *
 * @param from the old side. It equals {@code to} in the record of a model that has only served so far
 * @param attempt tells this attempt from another with the same sides: the digest of a new version's files, or the id of a
 *     vmodel's change
 * @param plan null for a vmodel's target that is only shadowed
 * @param shadowPercent the share of the requests that are copied in the state {@code shadow}
 * @param step the index of the plan's step, in the state {@code canary}
 * @param phases the figures of the phases that have ended, in order
 * @param barred the digests of a model's versions that were rolled back, by label
 */
record Rollout(
        boolean ofVmodel,
        Side from,
        Side to,
        String attempt,
        @Nullable RolloutPlan plan,
        int shadowPercent,
        RolloutState state,
        int step,
        String reason,
        long sinceMillis,
        List<Phase> phases,
        Map<String, String> barred) {
    static final int ALL = 100;

    /** Versions that have left the repository are forgotten first, so this many are seldom reached. */
    private static final int MAX_BARRED = 64;

    /** A model, and the label of one of its versions or else an empty text for its default one. */
    record Side(String model, String version) {
        VersionKey key() {
            return new VersionKey(model, version);
        }
    }

    /** The record of a model that has no rollout yet, which says what the first one will start from. */
    static Rollout serving(Side side, Map<String, String> barred) {
        return new Rollout(false, side, side, "", null, 0, RolloutState.PROMOTED, 0, "", 0, List.of(), barred);
    }

    static Rollout ofVModel(Side from, Side to, VModelTrial trial, long now) {
        RolloutPlan plan = trial.plan();
        return new Rollout(
                true,
                from,
                to,
                trial.id(),
                plan,
                trial.shadowPercent(),
                firstState(plan),
                0,
                "",
                now,
                List.of(),
                Map.of());
    }

    /**
     * Starts a model's next rollout. The {@code skipped} versions lie between its sides. They have not been judged, so they
     * are barred with no digest: they never serve in place of another, but can still get a rollout.
     */
    Rollout next(Side old, Side target, List<String> skipped, String digest, RolloutPlan newPlan, long now) {
        Map<String, String> others = new LinkedHashMap<>(barred);
        skipped.forEach(label -> others.putIfAbsent(label, ""));
        others.remove(target.version);
        return new Rollout(
                false, old, target, digest, newPlan, ALL, firstState(newPlan), 0, "", now, List.of(), others);
    }

    Side serving() {
        return state == RolloutState.PROMOTED ? to : from;
    }

    boolean hasBegun() {
        return !from.equals(to);
    }

    /** The share of the callers' requests that the new side answers. */
    int percent() {
        return switch (state) {
            case CANARY -> requireNonNull(plan).steps().get(step);
            case PROMOTED -> ALL;
            case SHADOW, ROLLED_BACK -> 0;
        };
    }

    /** Ends the present phase, and goes to the next step or, after the last, to the promotion. */
    Rollout advanced(Phase ended) {
        int next = state == RolloutState.SHADOW ? 0 : step + 1;
        if (next < requireNonNull(plan).steps().size()) {
            return with(RolloutState.CANARY, next, "", ended, barred);
        }
        long requests = ended.to().requests()
                + phases.stream().mapToLong(phase -> phase.to().requests()).sum();
        return promoted(
                ended,
                Text.capitalised(titleOf(to)) + " did no worse than " + titleOf(from) + " in "
                        + Units.count(requests, "request") + ".");
    }

    Rollout promoted(@Nullable Phase ended, String why) {
        Map<String, String> others = new LinkedHashMap<>(barred);
        others.remove(to.version);
        return with(RolloutState.PROMOTED, step, why, ended, others);
    }

    Rollout rolledBack(@Nullable Phase ended, String why) {
        Map<String, String> more = new LinkedHashMap<>();
        barred.entrySet().stream()
                .skip(Math.max(0, barred.size() + 1L - MAX_BARRED))
                .forEach(entry -> more.put(entry.getKey(), entry.getValue()));
        if (!ofVmodel) {
            more.put(to.version, attempt);
        }
        return with(RolloutState.ROLLED_BACK, step, why, ended, more);
    }

    /** Names a side in a sentence. */
    String titleOf(Side side) {
        String version = side.version.isEmpty() ? "" : "version " + side.version;
        return ofVmodel ? (Text.quote(side.model) + " " + version).strip() : version;
    }

    /** Names a side in a field of a reply. */
    String labelOf(Side side) {
        return !ofVmodel ? side.version : side.version.isEmpty() ? side.model : side.model + "/" + side.version;
    }

    private static RolloutState firstState(@Nullable RolloutPlan plan) {
        return plan == null || plan.shadow() > 0 || plan.steps().isEmpty() ? RolloutState.SHADOW : RolloutState.CANARY;
    }

    private Rollout with(
            RolloutState next, int nextStep, String why, @Nullable Phase ended, Map<String, String> nowBarred) {
        List<Phase> all =
                Stream.concat(phases.stream(), Stream.ofNullable(ended)).toList();
        return new Rollout(
                ofVmodel, from, to, attempt, plan, shadowPercent, next, nextStep, why, sinceMillis, all, nowBarred);
    }
}
