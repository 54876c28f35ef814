package dev.glasshive.core.model.placement;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.Text;
import dev.glasshive.core.observe.history.Disruption;
import dev.glasshive.metrics.Clock;
import dev.glasshive.scheduler.builtin.FrameworkQuota;
import dev.glasshive.scheduler.plugin.Model;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The last things that happened to one model's replicas, of all its versions. Thread-safe. */
public final class PlacementHistory {
    /** Part of the reason for evicting a model that leaks. */
    static final String OWN_GROWTH = "its own runs had kept";

    public static final int MAX_EVENTS = 32;

    private static final String WITHIN_QUOTA = " within the memory quota of its framework";
    private static final int LONGEST_REASON = 400;

    private final Clock clock;

    @GuardedBy("this")
    private @Nullable Deque<Event> events;

    /** What happened. */
    public enum Kind {
        DOWNLOADING,
        DOWNLOADED,
        PLACED,
        LOADED,
        LOAD_FAILED,
        UNPLACEABLE,
        EVICTED,
        /** Freed on purpose, but not for room. */
        UNLOADED,
        /** Gone with its worker. */
        LOST,
        QUARANTINED
    }

    /**
     * One entry.
     *
     * @param worker negative if the entry is not about a worker
     * @param forModel the model that needed the room; empty if none did
     */
    public record Event(long epochMillis, Kind kind, String version, int worker, String reason, String forModel) {}

    public PlacementHistory(Clock clock) {
        this.clock = clock;
    }

    /** The parameters are as for {@link Occupant#evict}. */
    public static String reasonForEvicting(Optional<Model> forWhom, String plugin) {
        return forWhom.map(other -> "room was needed for version " + other.versionLabel() + " of "
                        + Text.quote(other.name()) + (plugin.equals(FrameworkQuota.NAME) ? WITHIN_QUOTA : ""))
                .orElse("the models took more memory than expected");
    }

    /** Tells the kinds of eviction apart by their reasons, which are all that other nodes learn of them. */
    public static Disruption disruptionOf(String reason) {
        if (reason.contains(WITHIN_QUOTA)) {
            return Disruption.QUOTA;
        }
        return reason.contains(OWN_GROWTH) && !reason.startsWith("room") ? Disruption.LEAK : Disruption.MEMORY;
    }

    public synchronized void add(Kind kind, String version, int worker, String reason, String forModel) {
        if (events == null) {
            events = new ArrayDeque<>(2);
        } else if (events.size() == MAX_EVENTS) {
            events.removeFirst();
        }
        events.addLast(
                new Event(clock.epochMillis(), kind, version, worker, Text.shorten(reason, LONGEST_REASON), forModel));
    }

    /** The oldest first. */
    public synchronized List<Event> events() {
        return events == null ? List.of() : List.copyOf(events);
    }
}
