package dev.glasshive.core.observe.diagnosis;

import dev.glasshive.common.Units;
import dev.glasshive.core.model.ModelState;
import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.diagnosis.Cause.Kind;
import dev.glasshive.core.observe.history.Disruption;
import dev.glasshive.core.observe.history.Harm;
import dev.glasshive.core.observe.history.ModelOccurrence;
import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.core.observe.history.WindowStats;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Finds out why a model's requests fail, or would fail if any came. */
final class FailureCauses {
    /** The weight of a state in which every request fails. It puts that cause before all others. */
    private static final double UNAVAILABLE_WEIGHT = 100;
    /** One failed request weighs as much as this many slow ones. */
    private static final double FAILURE_WEIGHT = 10;

    /** Deadlines and full queues are effects of slowness, so a low weight lists the slowness before them. */
    private static final double EFFECT_WEIGHT = 0.1;

    private final Evidence evidence;
    private final WindowStats now;
    private final List<Cause> causes = new ArrayList<>();

    private FailureCauses(Evidence evidence) {
        this.evidence = evidence;
        this.now = evidence.now();
    }

    static List<Cause> find(Evidence evidence) {
        FailureCauses finder = new FailureCauses(evidence);
        finder.checkLoads();
        finder.checkCrashes();
        // Failures that the model's objective allows for are no fault.
        if (evidence.objective().success().isEmpty() || evidence.harm().failsTooOften()) {
            finder.checkRequests();
        }
        finder.checkOutputs();
        return finder.causes;
    }

    private void checkLoads() {
        if (ModelStatus.tellsOfDownload(
                reasonFor(ModelState.LOAD_FAILED).orElse(evidence.lastError(Outcome.LOAD_FAILED)))) {
            checkState(
                    Kind.DOWNLOAD,
                    ModelState.LOAD_FAILED,
                    Outcome.LOAD_FAILED,
                    "Its files cannot be downloaded.",
                    "Its files could not be downloaded for a while.",
                    Cause.DOWNLOAD_ADVICE);
        } else {
            checkState(
                    Kind.LOAD_FAILED,
                    ModelState.LOAD_FAILED,
                    Outcome.LOAD_FAILED,
                    "It fails to load.",
                    "It failed to load for a while.",
                    "Mend the file or its model.yaml; it is tried again when they change.");
        }
        checkState(
                Kind.UNPLACEABLE,
                ModelState.UNPLACEABLE,
                Outcome.UNPLACEABLE,
                "The scheduler has no place for it.",
                "The scheduler had no place for it for a while.",
                "Raise --memory or its framework's quota, unpin other models, or correct memory in its model.yaml.");
        if (!evidence.schedulerObjection().isEmpty()) {
            boolean lost = evidence.subject().model().stats().lastDisruption() == Disruption.CRASH;
            causes.add(new Cause(
                    lost ? Kind.WORKER_CRASHES : Kind.UNPLACEABLE,
                    UNAVAILABLE_WEIGHT,
                    lost
                            ? "Its worker died, and its load waits for another."
                            : "Its load waits, because the scheduler has no place for it now.",
                    Units.count(evidence.stats().gauges().waiting(), "request") + " waiting. The plugins say: "
                            + evidence.schedulerObjection(),
                    lost
                            ? "`glasshive status` shows how the worker ended, and when it starts again."
                            : "If this lasts, raise --memory or its framework's quota, or unpin other models."));
        }
        if (evidence.state() == ModelState.UNLOADED) {
            causes.add(new Cause(
                    Kind.UNLOADED,
                    UNAVAILABLE_WEIGHT,
                    "It has been unloaded, and refuses all requests.",
                    evidence.outOf(now.requests(Outcome.REJECTED)) + " got that refusal.",
                    "POST /v2/repository/models/NAME/load brings it back."));
        }
    }

    private void checkState(Kind kind, ModelState state, Outcome outcome, String present, String past, String advice) {
        Optional<String> reason = reasonFor(state);
        long refused = now.requests(outcome);
        if (evidence.state() == state || refused > 0) {
            causes.add(new Cause(
                    kind,
                    evidence.state() == state ? UNAVAILABLE_WEIGHT : FAILURE_WEIGHT * evidence.shareOf(refused),
                    reason.isPresent() ? present : past,
                    (refused == 0 ? "" : evidence.outOf(refused) + " got that refusal. ")
                            + reason.orElse(evidence.lastError(outcome).strip()),
                    advice));
        }
    }

    private void checkCrashes() {
        long blamed = now.requests(Outcome.WORKER_LOST);
        long refused = blamed + now.requests(Outcome.QUARANTINED);
        long losses = now.count(ModelOccurrence.LOSS);
        Optional<String> quarantine = reasonFor(ModelState.QUARANTINED);
        String died = "Its worker died " + Units.count(losses, "time") + ".";
        if (quarantine.isPresent() || refused > 0) {
            double share = Math.max(0.1, evidence.shareOf(refused));
            String why = quarantine.map(reason -> " " + reason).orElse(evidence.lastError(Outcome.WORKER_LOST));
            causes.add(new Cause(
                    Kind.WORKER_CRASHES,
                    evidence.state() == ModelState.QUARANTINED ? UNAVAILABLE_WEIGHT : FAILURE_WEIGHT * share,
                    quarantine.isPresent()
                            ? "It is quarantined, because it keeps crashing its worker."
                            : "Some of its inputs crash its worker.",
                    died + " " + evidence.outOf(refused) + " failed for that." + why,
                    "Find the inputs by their ids, and refuse them in the caller or mend the "
                            + (evidence.isPython() ? "code" : "graph") + ". More " + evidence.workersFlag()
                            + " shield the other models."));
        } else if (losses > 0 && now.slices().get(0).secondsIn(Stage.LOAD_WAIT) > 0) {
            String lastLoss = evidence.lastLoss().orElse("the cause was not kept");
            causes.add(new Cause(
                    Kind.WORKER_CRASHES,
                    Math.max(0.5, evidence.shareOf(now.count(ModelOccurrence.COLD_REQUEST))),
                    "Its worker died, and its requests had to wait for another.",
                    died + " None of its own inputs was blamed. The last time, " + lastLoss + ".",
                    "`glasshive top --by errors` shows a model whose inputs crash workers. With "
                            + evidence.workersFlag() + " 2 and replicas: 2 it would go on serving."));
        }
    }

    private void checkRequests() {
        checkOutcome(
                Kind.INVALID_REQUESTS,
                Outcome.INVALID,
                "Callers send it requests that it cannot take.",
                "were invalid",
                "Compare the callers' requests with GET /v2/models/NAME. --access-log shows who sends them.");
        checkOutcome(
                Kind.RUNTIME_ERRORS,
                Outcome.RUNTIME_ERROR,
                "The model itself fails on some inputs.",
                "failed in the runtime",
                "Find the inputs by their ids, and check them against what the model was trained on.");
        checkOutcome(
                Kind.DEADLINES,
                Outcome.DEADLINE,
                "Its requests run out of time.",
                "passed their deadline",
                "Deal with what makes it slow, or raise the callers' deadline or its timeout.");
        checkRejections();
    }

    private void checkOutputs() {
        long count = now.count(ModelOccurrence.NON_FINITE);
        if (isNotable(count)) {
            causes.add(
                    new Cause(
                            Kind.NON_FINITE_OUTPUTS,
                            FAILURE_WEIGHT * evidence.shareOf(count),
                            "Its outputs hold NaN or infinity.",
                            counted(count, "got such an answer, without an error"),
                            "Check its weights, and whether its callers send NaN or values far from those that it was trained on."));
        }
    }

    /** Rejections for the model's rate are a cause of their own, since no core and no longer queue would end them. */
    private void checkRejections() {
        long rejected = now.requests(Outcome.REJECTED);
        long overRate = Math.min(rejected, now.count(ModelOccurrence.OVER_RATE));
        if (isNotable(overRate)) {
            String setting = evidence.leading()
                    .settings()
                    .limits()
                    .maxRate()
                    .map(rate -> " Its max_rate is " + Units.rate(rate) + ".")
                    .orElse(" It has no max_rate any more.");
            causes.add(new Cause(
                    Kind.REJECTED,
                    FAILURE_WEIGHT * evidence.shareOf(overRate),
                    "It gets more requests than its max_rate allows.",
                    counted(overRate, "were rejected for that") + setting + evidence.lastRejectedCallers(),
                    "Raise max_rate in its model.yaml, or have its callers send less. A max_rate in --callers keeps"
                            + " one caller from using it up."));
        }
        long others = rejected - overRate;
        if (evidence.state() != ModelState.UNLOADED && isNotable(others)) {
            // A pipeline has no queue, so this is a member's refusal and no effect of its own slowness.
            double weight = evidence.leading().isPipeline() ? FAILURE_WEIGHT : EFFECT_WEIGHT;
            causes.add(
                    new Cause(
                            Kind.REJECTED,
                            weight * evidence.shareOf(others),
                            "The server turns its requests away.",
                            // Otherwise the last error may be one for the rate.
                            counted(others, "were rejected")
                                    + (overRate == 0 ? evidence.lastError(Outcome.REJECTED) : ""),
                            "If its queue is full, deal with what makes it slow, or raise max_queue. If the buffers are, raise --max-buffered."));
        }
    }

    private void checkOutcome(Kind kind, Outcome outcome, String summary, String verb, String advice) {
        long count = now.requests(outcome);
        if (isNotable(count)) {
            double weight = kind == Kind.DEADLINES ? EFFECT_WEIGHT : FAILURE_WEIGHT;
            causes.add(new Cause(
                    kind,
                    weight * evidence.shareOf(count),
                    summary,
                    counted(count, verb) + evidence.lastError(outcome),
                    advice));
        }
    }

    private boolean isNotable(long count) {
        return Harm.isNotable(count, now.requests())
                || (count > 0
                        && evidence.objective().success().isPresent()
                        && evidence.harm().failsTooOften());
    }

    private String counted(long count, String verb) {
        return evidence.outOf(count) + " "
                + (count == 1 ? verb.replace("were", "was").replace("their", "its") : verb) + ".";
    }

    private Optional<String> reasonFor(ModelState state) {
        return evidence.statuses().stream()
                .filter(status -> status.state() == state)
                .findFirst()
                .map(ModelStatus::reason);
    }
}
