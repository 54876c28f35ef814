package dev.glasshive.core.model.rollout;

import dev.glasshive.common.Text;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A rollout as replies and events show it.
 *
 * @param percent the share of the callers' requests that the new side answers
 */
public record RolloutView(
        String name,
        String state,
        String from,
        String to,
        int percent,
        String reason,
        String since,
        Comparison comparison) {
    /**
     * @param shadow both sides' figures for the copied requests, whose times are those of the runs alone
     * @param canary their figures since the requests have been split
     * @param disagreement the share of the compared rows that disagree
     */
    record Comparison(
            Sides shadow,
            Sides canary,
            long comparedRows,
            long disagreeingRows,
            double disagreement,
            double meanDifference,
            double maxDifference,
            List<String> differingIds,
            long shed) {}

    record Sides(Figures from, Figures to) {
        static Sides of(Phase phase) {
            return new Sides(Figures.of(phase.from()), Figures.of(phase.to()));
        }
    }

    record Figures(
            long requests,
            long errors,
            long nonFiniteRequests,
            @Nullable Double p50Seconds,
            @Nullable Double p99Seconds) {
        static Figures of(SideFigures side) {
            boolean timed = side.timed() > 0;
            return new Figures(
                    side.requests(),
                    side.errors(),
                    side.nonFinite(),
                    timed ? side.quantileSeconds(0.5) : null,
                    timed ? side.quantileSeconds(0.99) : null);
        }
    }

    /** {@code present} is null for a rollout that has ended, and where the present phase is to be left out. */
    static RolloutView of(String name, Rollout rollout, @Nullable Phase present, String reason) {
        List<Phase> phases = Stream.concat(rollout.phases().stream(), Stream.ofNullable(present))
                .toList();
        Phase shadow = Phase.sum(phases, true);
        Agreement answers = shadow.answers();
        return new RolloutView(
                name,
                Text.lowerCase(rollout.state()),
                rollout.labelOf(rollout.from()),
                rollout.labelOf(rollout.to()),
                rollout.percent(),
                reason,
                Instant.ofEpochSecond(rollout.sinceMillis() / 1000).toString(),
                new Comparison(
                        Sides.of(shadow),
                        Sides.of(Phase.sum(phases, false)),
                        answers.rows(),
                        answers.disagreeingRows(),
                        answers.disagreement(),
                        answers.differenceSum() / (double) Math.max(1, answers.values()),
                        answers.maxDifference(),
                        answers.ids(),
                        answers.shed()));
    }
}
