package dev.glasshive.core.observe.diagnosis;

import dev.glasshive.common.Units;
import dev.glasshive.common.Values;
import dev.glasshive.core.observe.history.ModelOccurrence;
import dev.glasshive.core.observe.history.ModelStats;
import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.core.observe.history.WindowStats;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What is wrong with one model, if anything.
 *
 * @param slow the requests that make it slow, if it is
 * @param causes the weightiest first
 */
public record Diagnosis(
        Verdict verdict,
        String summary,
        ModelStats.Review review,
        Optional<WindowStats.Slice> slow,
        List<Cause> causes,
        ClusterModelStats file) {
    /** The short answer. */
    public enum Verdict {
        HEALTHY,
        TOO_FEW_SAMPLES,
        SLOW,
        FAILING
    }

    static Diagnosis of(Evidence evidence, ClusterModelStats file, Duration window) {
        ModelStats.Review review = evidence.review();
        Optional<WindowStats.Slice> slow = SlownessCauses.slowRequests(review.now(), review.before());
        List<Cause> failures = FailureCauses.find(evidence);
        List<Cause> causes = Stream.concat(failures.stream(), SlownessCauses.find(evidence, slow).stream())
                .sorted(Comparator.comparingDouble(Cause::weight).reversed())
                .toList();
        if (!causes.isEmpty()) {
            boolean failing = failures.contains(causes.get(0))
                    && (review.now().errors() > 0 || !evidence.state().isReady());
            return new Diagnosis(
                    failing ? Verdict.FAILING : Verdict.SLOW, causes.get(0).summary(), review, slow, causes, file);
        }
        WindowStats now = review.now();
        String seen = Units.count(now.requests(), "request") + " in the last " + Values.formatDuration(window);
        if (now.requests() < SlownessCauses.LEAST_REQUESTS) {
            return new Diagnosis(
                    Verdict.TOO_FEW_SAMPLES,
                    "Too few samples to say: " + seen + ", and " + SlownessCauses.LEAST_REQUESTS + " are needed.",
                    review,
                    slow,
                    causes,
                    file);
        }
        WindowStats.Slice first = now.firstLoads();
        String aside = first.requests() == 0
                ? ""
                : " Its first load held up " + Units.count(first.requests(), "request") + ", by "
                        + Units.seconds(first.secondsIn(Stage.LOAD_WAIT) / (double) first.requests()) + ".";
        String losses = now.count(ModelOccurrence.LOSS) == 0
                ? ""
                : " Its worker died " + Units.count(now.count(ModelOccurrence.LOSS), "time")
                        + ", which held up no request.";
        return new Diagnosis(
                Verdict.HEALTHY,
                "Nothing is wrong: " + seen + ", with " + Units.count(now.errors(), "error") + " and a median of "
                        + Units.seconds(now.quantileSeconds(0.5)) + "." + aside + losses,
                review,
                slow,
                causes,
                file);
    }
}
