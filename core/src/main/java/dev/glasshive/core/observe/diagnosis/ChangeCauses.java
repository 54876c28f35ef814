package dev.glasshive.core.observe.diagnosis;

import dev.glasshive.common.Text;
import dev.glasshive.common.Units;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.diagnosis.Cause.Kind;
import dev.glasshive.core.observe.history.ModelOccurrence;
import dev.glasshive.core.observe.history.ModelStats;
import dev.glasshive.core.observe.history.VersionHistory;
import dev.glasshive.core.observe.history.WindowStats;
import dev.glasshive.core.repository.Repository;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;

/** Looks for the change that came just before a model's symptoms: a new version, a vmodel's switch, or more traffic. */
final class ChangeCauses {
    private static final int MIN_REQUESTS = 3;

    /** A version's median must be this much longer than its predecessor's, besides being twice as long. */
    private static final double MIN_SLOWDOWN_SECONDS = 0.001;

    /** At a lower rate, a model cannot be the reason why the server is short of CPU. */
    private static final double HEAVY_RATE = 200;

    private final Evidence evidence;
    private final Cause symptom;

    private ChangeCauses(Evidence evidence, Cause symptom) {
        this.evidence = evidence;
        this.symptom = symptom;
    }

    /** {@code symptom} is the model's weightiest cause so far, which the change would explain. */
    static Optional<Cause> behind(Cause symptom, Evidence evidence) {
        ChangeCauses finder = new ChangeCauses(evidence, symptom);
        return finder.findVersion().or(finder::findSurge);
    }

    private Optional<Cause> findVersion() {
        List<VersionHistory> versions = evidence.stats().recent().versions();
        for (int i = versions.size() - 1; i > 0; i--) {
            VersionHistory version = versions.get(i);
            if (!evidence.isAbout(version) || version.now().requests() < MIN_REQUESTS) {
                continue;
            }
            for (int j = i - 1; j >= 0; j--) {
                VersionHistory earlier = versions.get(j);
                Optional<String> fault = earlier.hour().requests() >= MIN_REQUESTS && !isHigher(earlier, version)
                        ? faultOf(version, earlier)
                        : Optional.empty();
                if (fault.isPresent()) {
                    return Optional.of(versionCause(version, earlier, fault.get()));
                }
            }
        }
        return Optional.empty();
    }

    /** Says what the version does that the earlier one did not, if it has done so from its first requests on. */
    private Optional<String> faultOf(VersionHistory version, VersionHistory earlier) {
        return switch (symptom.kind()) {
            case NON_FINITE_OUTPUTS ->
                ifMoreOften(
                        version, earlier, stats -> stats.count(ModelOccurrence.NON_FINITE), "returns NaN or infinity");
            case INVALID_REQUESTS ->
                ifMoreOften(version, earlier, outcomes(Outcome.INVALID), "takes other inputs than its callers send");
            case RUNTIME_ERRORS -> ifMoreOften(version, earlier, outcomes(Outcome.RUNTIME_ERROR), "fails");
            case LOAD_FAILED -> ifMoreOften(version, earlier, outcomes(Outcome.LOAD_FAILED), "fails to load");
            case WORKER_CRASHES ->
                ifMoreOften(version, earlier, outcomes(Outcome.WORKER_LOST, Outcome.QUARANTINED), "crashes its worker");
            case COMPUTE, BACKLOG, BATCH_DELAY, LARGE_PAYLOADS, DEADLINES ->
                Optional.of("is slower")
                        .filter(fault ->
                                isSlower(version.now(), earlier.hour()) && isSlower(version.opening(), earlier.hour()));
            default -> Optional.empty();
        };
    }

    private static Optional<String> ifMoreOften(
            VersionHistory version, VersionHistory earlier, ToLongFunction<WindowStats> count, String fault) {
        double now = share(version.now(), count);
        double before = share(earlier.hour(), count);
        boolean moreOften = now >= before + 0.02 && (now >= 3 * before || now >= before + 0.4);
        return Optional.of(fault).filter(found -> moreOften && share(version.opening(), count) >= now / 4);
    }

    private boolean isSlower(WindowStats version, WindowStats earlier) {
        if (evidence.objective().latency().isPresent()) {
            ToLongFunction<WindowStats> late =
                    stats -> stats.count(ModelOccurrence.OVER_OBJECTIVE) + stats.requests(Outcome.DEADLINE);
            double budget = evidence.objective().slowBudget();
            if (share(version, late) > Math.max(budget, 3 * share(earlier, late))) {
                return true;
            }
        }
        double before = earlier.warmQuantileSeconds(0.5);
        return version.warmQuantileSeconds(0.5) >= Math.max(2 * before, before + MIN_SLOWDOWN_SECONDS);
    }

    private Cause versionCause(VersionHistory version, VersionHistory earlier, String fault) {
        String title = titleOf(version, earlier);
        String since = evidence.timeOf()
                .apply(version.firstSecond())
                .truncatedTo(ChronoUnit.SECONDS)
                .toString();
        boolean gone = version.model().isEmpty()
                && evidence.subject().model().versions().stream()
                        .noneMatch(present -> present.key().version().equals(version.version()));
        String way = gone
                ? "Nothing: that version has since been removed."
                : !version.model().isEmpty() && !version.model().equals(earlier.model())
                        ? "Go back with `glasshive vmodel rollback "
                                + Text.printable(evidence.key().name()) + "`."
                        : earlier.replaced()
                                ? "Put its earlier file back."
                                : "Remove the folder of version " + version.version() + ", so that version "
                                        + earlier.version() + " serves again.";
        return new Cause(
                symptom.kind() == Kind.NON_FINITE_OUTPUTS ? symptom.kind() : Kind.NEW_VERSION,
                symptom.weight(),
                Text.capitalised(title) + " " + fault + ", since " + since + ".",
                figures(title, version.now()) + " " + figures(titleOf(earlier, version), earlier.hour()) + " "
                        + symptom.evidence(),
                way,
                version.model().isEmpty() ? List.of() : List.of(version.model()),
                version.version());
    }

    private Optional<Cause> findSurge() {
        // The time for which the server was down would pass for a time without traffic.
        List<ModelStats.Span> sinceStart = evidence.stats().recent().spans().stream()
                .filter(span -> span.lastSecond() >= 0)
                .toList();
        return TrafficStep.find(sinceStart, evidence.fromSecond())
                .filter(step -> step.costsTheSame() && !step.beganHarmlessly(HEAVY_RATE) && explains(step))
                .map(step -> step.toCause(
                        symptom.weight(), evidence.timeOf().apply(step.firstSecond()), symptom.evidence()));
    }

    private boolean explains(TrafficStep step) {
        boolean slower = step.before().requests() > 0
                && step.after().warmQuantileSeconds(0.5) >= 2 * step.before().warmQuantileSeconds(0.5);
        return switch (symptom.kind()) {
            case BACKLOG, REJECTED, DEADLINES -> true;
            // Merged runs take longer, and a model that fills the slots also waits for the others' turns.
            case COMPUTE, NEIGHBOUR -> slower && step.slotsUsed() >= 0.25;
            case OVERHEAD -> step.rateAfter() >= HEAVY_RATE;
            default -> false;
        };
    }

    /** An old version that is first called after a new one is no release. */
    private static boolean isHigher(VersionHistory first, VersionHistory second) {
        OptionalLong number = Repository.parseVersion(first.version());
        OptionalLong other = Repository.parseVersion(second.version());
        return first.model().equals(second.model())
                && number.isPresent()
                && other.isPresent()
                && number.getAsLong() > other.getAsLong();
    }

    private static String titleOf(VersionHistory version, VersionHistory other) {
        String title = "version " + version.version()
                + (version.model().isEmpty() ? "" : " of " + Text.quote(version.model()));
        return version.label().equals(other.label())
                ? "the " + (version.replaced() ? "earlier" : "new") + " file of " + title
                : title;
    }

    private static String figures(String title, WindowStats stats) {
        long nonFinite = stats.count(ModelOccurrence.NON_FINITE);
        return Text.capitalised(title) + ": " + Units.count(stats.requests(), "request") + ", "
                + Units.count(stats.errors(), "error")
                + (nonFinite == 0 ? "" : ", " + Units.count(nonFinite) + " not finite") + ", a median of "
                + Units.seconds(stats.warmQuantileSeconds(0.5)) + ".";
    }

    private static ToLongFunction<WindowStats> outcomes(Outcome... outcomes) {
        return stats -> Stream.of(outcomes).mapToLong(stats::requests).sum();
    }

    private static double share(WindowStats stats, ToLongFunction<WindowStats> count) {
        return (double) count.applyAsLong(stats) / (double) Math.max(1, stats.requests());
    }
}
