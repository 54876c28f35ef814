package dev.glasshive.core.observe.diagnosis;

import dev.glasshive.common.Units;
import dev.glasshive.common.Values;
import dev.glasshive.core.observe.history.ModelOccurrence;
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
 * @param slow the requests that make the model slow, if it is slow
 * @param causes in order of falling weight
 */
public record Diagnosis(Verdict verdict, String summary, Optional<WindowStats.Slice> slow, List<Cause> causes) {
    /** The diagnosis in one word. */
    public enum Verdict {
        HEALTHY,
        TOO_FEW_SAMPLES,
        SLOW,
        FAILING
    }

    static Diagnosis of(Evidence evidence, Duration window) {
        WindowStats now = evidence.now();
        Optional<WindowStats.Slice> slow =
                SlownessCauses.slowRequests(now, evidence.stats().recent().before());
        List<Cause> failures = FailureCauses.find(evidence);
        List<Cause> causes = Stream.concat(failures.stream(), SlownessCauses.find(evidence, slow).stream())
                .sorted(Comparator.comparingDouble(Cause::weight).reversed())
                .toList();
        if (!causes.isEmpty()) {
            boolean failing = failures.contains(causes.get(0))
                    && (now.errors() > 0 || !evidence.state().isReady());
            return new Diagnosis(
                    failing ? Verdict.FAILING : Verdict.SLOW, causes.get(0).summary(), slow, causes);
        }
        String seen = Units.count(now.requests(), "request") + " in the last " + Values.formatDuration(window);
        if (now.requests() < SlownessCauses.MIN_REQUESTS) {
            return new Diagnosis(
                    Verdict.TOO_FEW_SAMPLES,
                    "Too few samples to say: " + seen + ", and " + SlownessCauses.MIN_REQUESTS + " are needed.",
                    slow,
                    causes);
        }
        WindowStats.Slice first = now.firstLoads();
        String firstLoad = first.requests() == 0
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
                        + Units.seconds(now.quantileSeconds(0.5)) + "." + firstLoad + losses,
                slow,
                causes);
    }
}
