package dev.glasshive.core.observe.incident;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.Text;
import dev.glasshive.common.Units;
import dev.glasshive.core.observe.diagnosis.Cause;
import dev.glasshive.core.observe.diagnosis.Incident;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The incidents of this node that go on, and the latest that have ended. Thread-safe. */
public final class IncidentLog {
    public static final int MAX_ENDED = 1000;

    /** Any caller can make up names, and those must not push the other incidents out. */
    private static final int MAX_UNKNOWN_NAMES = 100;

    private static final Logger LOG = LoggerFactory.getLogger(IncidentLog.class);

    /** In the order in which they ended. */
    @GuardedBy("this")
    private final Deque<Incident> ended = new ArrayDeque<>();

    @GuardedBy("this")
    private List<Incident> ongoing = List.of();

    /** Returns the incidents that go on, or that ended at that time or later. */
    public synchronized List<Incident> since(Instant time) {
        return Stream.concat(
                        ongoing.stream(),
                        ended.stream()
                                .filter(incident -> !Objects.requireNonNull(incident.until())
                                        .isBefore(time)))
                .sorted(Incident.WORST_FIRST)
                .toList();
    }

    /** Adds the incidents of earlier runs, which have all ended. */
    public synchronized void restore(List<Incident> earlier) {
        List<Incident> newestFirst = earlier.stream()
                .sorted(Comparator.comparing((Incident incident) -> Objects.requireNonNull(incident.until()))
                        .reversed())
                .limit(MAX_ENDED - ended.size())
                .toList();
        for (Incident incident : newestFirst) {
            ended.addFirst(incident);
        }
    }

    /** Takes the result of a scan. */
    void update(List<Incident> nowOngoing, List<Incident> newlyEnded) {
        Set<String> known;
        synchronized (this) {
            known = ongoing.stream().map(Incident::key).collect(Collectors.toSet());
            ongoing = nowOngoing;
            ended.addAll(newlyEnded);
            List<Incident> typos = ended.stream()
                    .filter(incident -> incident.cause().kind() == Cause.Kind.UNKNOWN_MODEL)
                    .toList();
            ended.removeAll(typos.subList(0, Math.max(0, typos.size() - MAX_UNKNOWN_NAMES)));
            while (ended.size() > MAX_ENDED) {
                ended.removeFirst();
            }
        }
        nowOngoing.stream()
                .filter(incident -> !known.contains(incident.key()))
                .forEach(incident -> LOG.info(
                        "incident of {}: {}",
                        titleOf(incident),
                        Text.printable(incident.cause().summary())));
        newlyEnded.forEach(incident -> LOG.info(
                "the incident of {} has ended, after {}",
                titleOf(incident),
                Units.count(incident.affectedRequests(), "affected request")));
    }

    private static String titleOf(Incident incident) {
        return incident.model() == null ? "the server" : Text.quote(incident.model());
    }
}
