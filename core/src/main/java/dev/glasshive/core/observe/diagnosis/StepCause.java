package dev.glasshive.core.observe.diagnosis;

import dev.glasshive.common.Units;
import dev.glasshive.core.config.PipelineGraph;
import dev.glasshive.core.config.PipelineGraph.Step;
import dev.glasshive.core.observe.history.StepStats;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** Finds the step behind a pipeline's slowness or failures. */
final class StepCause {
    private StepCause() {}

    /** Returns empty if the model is no pipeline, or the symptom is its own or its callers'. */
    static Optional<Cause> behind(Cause symptom, Evidence evidence) {
        List<Step> steps = evidence.leading()
                .settings()
                .pipeline()
                .map(PipelineGraph::steps)
                .orElse(List.of());
        List<StepStats.Sums> sums = evidence.stats().steps(steps.size());
        if (!evidence.state().isReady()
                || symptom.isAnyOf(
                        Cause.Kind.INVALID_REQUESTS, Cause.Kind.NON_FINITE_OUTPUTS, Cause.Kind.LARGE_PAYLOADS)) {
            return Optional.empty();
        }
        boolean fails = !symptom.mayComeFromOthers() || symptom.kind() == Cause.Kind.DOWNLOAD;
        Function<Step, Double> blame = step -> fails
                ? sums.get(step.number() - 1).errors()
                : sums.get(step.number() - 1).weight();
        return steps.stream()
                .max(Comparator.comparing(blame))
                .filter(step -> blame.apply(step) > 0)
                .map(step -> {
                    StepStats.Sums own = sums.get(step.number() - 1);
                    String measured = fails
                            ? Units.count(own.errors()) + " of the step's " + Units.count(own.requests(), "call")
                                    + " failed. " + symptom.evidence()
                            : "It has "
                                    + Units.percent(own.weight()
                                            / sums.stream()
                                                    .mapToDouble(StepStats.Sums::weight)
                                                    .sum())
                                    + " of the time that the slower requests waited for steps, and takes "
                                    + Units.seconds(own.seconds() / (double) own.requests()) + " on average.";
                    return new Cause(
                            Cause.Kind.STEP,
                            symptom.weight(),
                            "Its " + step.title() + (fails ? " fails." : " has the time."),
                            measured,
                            "`glasshive explain " + step.model() + "` says why.",
                            List.of(step.model()));
                });
    }
}
