package dev.glasshive.core.observe.diagnosis;

import dev.glasshive.common.Text;
import dev.glasshive.core.observe.history.HistoryKey;
import dev.glasshive.core.observe.history.Mark;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One fault, with all the harm that it has done.
 *
 * @param key names the culprit. It is the same on all nodes, and no two ongoing incidents of a node share it
 * @param model the culprit or the unknown name; null if the server as a whole is at fault
 * @param until null while the incident goes on
 * @param affectedRequests those of the culprit and of its victims
 * @param victims the other models that suffer, worst first and at most {@link #MAX_VICTIMS}
 * @param victimCount the number of all victims
 */
public record Incident(
        String key,
        @Nullable String model,
        Cause cause,
        Instant since,
        @Nullable Instant until,
        long affectedRequests,
        List<String> victims,
        int victimCount) {
    public static final int MAX_VICTIMS = 100;

    /** Ongoing incidents come first, and then the more harmful. */
    public static final Comparator<Incident> WORST_FIRST = Comparator.comparing(Incident::isOngoing)
            .thenComparingLong(Incident::affectedRequests)
            .thenComparing(Incident::since)
            .reversed();

    public boolean isOngoing() {
        return until == null;
    }

    /** Whether the model, the version or the vmodel is the culprit or a victim. A name that does not exist is neither. */
    public boolean involves(HistoryKey history) {
        boolean isCulprit = history.name().equals(model)
                && cause.kind() != Cause.Kind.UNKNOWN_MODEL
                && (history.version().isEmpty() || history.version().equals(cause.version()));
        return isCulprit || victims.contains(history.name());
    }

    public Mark toMark() {
        String culprit = model == null ? "The server" : Text.quote(model);
        return new Mark(since, until, Mark.Kind.INCIDENT, model, Text.printable(culprit + ": " + cause.summary()));
    }

    public Incident endedAt(Instant end) {
        return new Incident(key, model, cause, since, end, affectedRequests, victims, victimCount);
    }

    /** Joins the incidents that several nodes have seen of one culprit at one time, and sorts the result. */
    public static List<Incident> merge(Collection<List<Incident>> byNode) {
        List<Incident> all = byNode.stream().flatMap(List::stream).toList();
        if (byNode.size() == 1) {
            return all.stream().sorted(WORST_FIRST).toList();
        }
        List<Incident> merged = new ArrayList<>();
        for (Incident next : all.stream()
                .sorted(Comparator.comparing(Incident::key).thenComparing(Incident::since))
                .toList()) {
            int last = merged.size() - 1;
            if (last >= 0 && merged.get(last).lastsUntilStartOf(next)) {
                merged.set(last, merged.get(last).plus(next));
            } else {
                merged.add(next);
            }
        }
        merged.sort(WORST_FIRST);
        return merged;
    }

    private boolean lastsUntilStartOf(Incident later) {
        return key.equals(later.key) && (until == null || !until.isBefore(later.since));
    }

    private Incident plus(Incident later) {
        Incident larger = later.affectedRequests > affectedRequests ? later : this;
        Set<String> names = new LinkedHashSet<>(larger.victims);
        names.addAll(victims);
        names.addAll(later.victims);
        Instant end = until == null || later.until == null ? null : until.isAfter(later.until) ? until : later.until;
        return new Incident(
                key,
                larger.model,
                larger.cause,
                since,
                end,
                affectedRequests + later.affectedRequests,
                names.stream().limit(MAX_VICTIMS).toList(),
                Math.max(names.size(), Math.max(victimCount, later.victimCount)));
    }
}
