package dev.glasshive.scheduler.builtin;

import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.Resident;
import dev.glasshive.scheduler.plugin.Status;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.LongFunction;
import java.util.stream.Stream;

/** Chooses the replicas to evict for one attempt of one demand. */
final class VictimChoice {
    /** Once a demand has waited this long, busy replicas are evicted too. They first finish the requests that they have. */
    private static final Duration BUSY_GRACE = Duration.ofSeconds(1);

    /** A replica is steady, as a demand sees it, if it is used this many times as often as the demand's model. */
    private static final int STEADY_FACTOR = 10;

    private final Demand demand;
    private final Duration steadyInterval;
    private final List<Resident> chosen = new ArrayList<>();
    private final List<Resident> busy = new ArrayList<>();
    private final List<Resident> steadyIdle = new ArrayList<>();
    private final List<Resident> steadyBusy = new ArrayList<>();

    /** A replica that an update replaces serves until the update succeeds, so it is evicted only as a last resort. */
    private final List<Resident> predecessors = new ArrayList<>();

    private long missing;
    private long kept;

    VictimChoice(Demand demand, long neededBytes) {
        this.demand = demand;
        this.steadyInterval = Duration.ofNanos(demand.reuseInterval().toNanos() / STEADY_FACTOR);
        this.missing = neededBytes;
    }

    static boolean mustStay(Resident resident, Demand demand) {
        return resident.isPinned()
                || (demand.need() != Demand.Need.FIRST && resident.model().equals(demand.model()));
    }

    /** Sorts by an interval that is read once for each item, since requests go on changing it. */
    static <T> List<T> longestFirst(Stream<T> items, Function<T, Duration> interval) {
        return items.map(item -> Map.entry(item, interval.apply(item)))
                .sorted(Map.Entry.comparingByValue(Comparator.reverseOrder()))
                .map(Map.Entry::getKey)
                .toList();
    }

    /**
     * Passes victims on only if together they free the bytes needed.
     *
     * @param loading the replicas that will soon have loaded, and can then be evicted
     * @param refusal takes the bytes of the replicas that must stay, and gives a status if waiting would not help
     */
    Status choose(
            Iterable<Resident> inEvictionOrder,
            Stream<Resident> loading,
            LongFunction<Optional<Status>> refusal,
            Consumer<Resident> victims) {
        chooseIdle(inEvictionOrder.iterator());
        Duration graceLeft = BUSY_GRACE.minus(demand.age());
        boolean inGrace = graceLeft.compareTo(Duration.ZERO) > 0;
        // Only a model's first replica may evict busy ones.
        boolean takesBusy = !inGrace && demand.need() == Demand.Need.FIRST;
        long soon = missing <= 0 ? 0 : bytesOf(loading.filter(each -> !mustStay(each, demand) && !isSteady(each)));
        // Steady replicas give only what the others cannot give soon, so that rare models take turns in the same room.
        take(steadyIdle, soon + (inGrace || takesBusy ? bytesOf(busy.stream()) : 0));
        boolean spares = missing > 0
                && missing <= soon + bytesOf(busy.stream())
                && !(steadyIdle.isEmpty() && steadyBusy.isEmpty());
        choosePredecessors();
        if (takesBusy) {
            take(busy, 0);
            take(steadyBusy, soon);
        }
        if (missing <= 0) {
            chosen.forEach(victims);
            return Status.success();
        }
        String reason = "the models that could make room are in use or still loading";
        // No event tells when a load has taken too long to be waited for.
        Status wait =
                inGrace || spares ? Status.waiting(reason, inGrace ? graceLeft : BUSY_GRACE) : Status.waiting(reason);
        return refusal.apply(kept).orElse(wait);
    }

    /** Chooses the idle replicas that are not steady, and sorts the others into their lists until those would suffice. */
    private void chooseIdle(Iterator<Resident> all) {
        long steadyIdleBytes = 0;
        while (missing > steadyIdleBytes && all.hasNext()) {
            Resident resident = all.next();
            if (mustStay(resident, demand)) {
                kept += resident.bytes();
            } else if (resident.model().name().equals(demand.model().name())) {
                predecessors.add(resident);
            } else if (resident.isInUse()) {
                (isSteady(resident) ? steadyBusy : busy).add(resident);
            } else if (isSteady(resident)) {
                steadyIdle.add(resident);
                steadyIdleBytes += resident.bytes();
            } else {
                take(resident);
            }
        }
    }

    private void choosePredecessors() {
        long others = bytesOf(Stream.of(busy, steadyBusy, steadyIdle).flatMap(List::stream));
        for (int i = 0; i < predecessors.size() && missing > others; i++) {
            Resident predecessor = predecessors.get(i);
            if (predecessor.isInUse()) {
                busy.add(predecessor);
                others += predecessor.bytes();
            } else {
                take(predecessor);
            }
        }
    }

    /** Moves candidates from the front of the list to the victims, until no more than {@code leftBytes} are missing. */
    private void take(List<Resident> candidates, long leftBytes) {
        int count = 0;
        while (count < candidates.size() && missing > leftBytes) {
            take(candidates.get(count++));
        }
        candidates.subList(0, count).clear();
    }

    private void take(Resident victim) {
        chosen.add(victim);
        missing -= victim.bytes();
    }

    private boolean isSteady(Resident resident) {
        return resident.reuseInterval().compareTo(steadyInterval) < 0;
    }

    private static long bytesOf(Stream<Resident> replicas) {
        return replicas.mapToLong(Resident::bytes).sum();
    }
}
