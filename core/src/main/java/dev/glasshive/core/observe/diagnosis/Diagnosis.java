package dev.glasshive.core.observe.diagnosis;

import dev.glasshive.common.Text;
import dev.glasshive.common.Units;
import dev.glasshive.common.Values;
import dev.glasshive.core.observe.diagnosis.Cause.Kind;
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
        Optional<WindowStats.Slice> slow = SlownessCauses.slowRequests(evidence);
        List<Cause> failures = FailureCauses.find(evidence);
        List<Cause> causes = Stream.concat(failures.stream(), SlownessCauses.find(evidence, slow).stream())
                .sorted(Comparator.comparingDouble(Cause::weight).reversed())
                .toList();
        if (!causes.isEmpty()) {
            Cause symptom = causes.get(0);
            boolean failing = failures.contains(symptom)
                    && (now.errors() > 0
                            || symptom.kind() == Kind.NON_FINITE_OUTPUTS
                            || !evidence.state().isReady());
            Diagnosis found = new Diagnosis(failing ? Verdict.FAILING : Verdict.SLOW, symptom.summary(), slow, causes);
            Diagnosis placed =
                    StepCause.behind(symptom, evidence).map(found::explainedBy).orElse(found);
            return ChangeCauses.behind(symptom, evidence).map(placed::ledBy).orElse(placed);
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
                (evidence.objective().isSet() ? "Nothing is wrong, and it meets its objective: " : "Nothing is wrong: ")
                        + seen + ", with " + Units.count(now.errors(), "error") + " and a median of "
                        + Units.seconds(now.quantileSeconds(0.5)) + "." + firstLoad + losses,
                slow,
                causes);
    }

    /** Puts an ongoing incident's cause first, where it says more than the model's own figures can. */
    public Diagnosis during(Incident incident, String model) {
        Cause cause = incident.cause();
        Optional<Cause> first = causes.stream().findFirst();
        if (model.equals(incident.model()) && cause.kind() != Kind.QUOTA) {
            Cause own = first.filter(found -> found.kind() == cause.kind()).orElse(cause);
            return ledBy(own.withVictims(incident.victims(), incident.victimCount()));
        }
        if (!incident.victims().contains(model)
                || first.filter(Cause::mayComeFromOthers).isEmpty()) {
            return this;
        }
        String culprit = incident.model();
        if (culprit == null || cause.kind() == Kind.QUOTA) {
            return first.get().kind() == cause.kind() ? this : ledBy(cause);
        }
        return first.get().models().contains(culprit)
                ? this
                : ledBy(new Cause(
                        Kind.NEIGHBOUR,
                        first.get().weight(),
                        "Its requests are held up by its neighbour " + Text.quote(culprit) + ".",
                        "Of " + Text.quote(culprit) + ": " + cause.summary() + " " + cause.evidence(),
                        "`glasshive incidents` says what to do about " + Text.quote(culprit) + ".",
                        List.of(culprit)));
    }

    /** The causes of slowness go, since their advice is for the member and not for the pipeline. */
    private Diagnosis explainedBy(Cause step) {
        return new Diagnosis(
                        verdict,
                        summary,
                        slow,
                        causes.stream()
                                .filter(cause -> !cause.mayComeFromOthers() || cause.kind() == Kind.DEADLINES)
                                .toList())
                .ledBy(step);
    }

    private Diagnosis ledBy(Cause first) {
        List<Cause> all = Stream.concat(Stream.of(first), causes.stream().filter(cause -> cause.kind() != first.kind()))
                .toList();
        return new Diagnosis(verdict, first.summary(), slow, all);
    }
}
