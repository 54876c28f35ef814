package dev.glasshive.scheduler.builtin;

import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.Host;
import dev.glasshive.scheduler.plugin.Memory;
import dev.glasshive.scheduler.plugin.PostFilterPlugin;
import dev.glasshive.scheduler.plugin.Resident;
import dev.glasshive.scheduler.plugin.Status;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.LongFunction;
import java.util.stream.Stream;

/** Evicts the least recently used replicas. It spares pinned ones, and busy ones unless the demand would starve. */
final class LruPreemption implements PostFilterPlugin {
    /**
     * Once a demand has waited this long, busy replicas are evicted too. They first finish the requests that they have.
     */
    static final Duration BUSY_GRACE = Duration.ofSeconds(1);

    /** Orders times of the scheduler's clock, which may overflow, from the earliest. An absent time comes last. */
    private static final Comparator<OptionalLong> EARLIEST_FIRST = (a, b) -> a.isPresent() && b.isPresent()
            ? Long.signum(a.getAsLong() - b.getAsLong())
            : Boolean.compare(a.isEmpty(), b.isEmpty());

    @Override
    public String name() {
        return BuiltInPlugins.LRU_PREEMPTION;
    }

    @Override
    public Status postFilter(Demand demand, List<Host> hosts, Consumer<Resident> victims) {
        Status best = Status.unresolvable("evicting would not help");
        for (Memory memory : oldestFirst(hosts)) {
            long missing = memory.shortfall(demand.bytes());
            Status status = missing == 0
                    ? Status.waiting("it is not memory that is missing")
                    : choose(
                            demand,
                            memory.leastRecentlyUsed(),
                            missing,
                            kept -> refuseIfNeverFits(demand, memory, kept),
                            victims);
            if (status.isSuccess()) {
                return status;
            }
            best = best.code() == Status.Code.WAIT ? best : status;
        }
        return best;
    }

    static boolean mustStay(Resident resident, Demand demand) {
        return resident.isPinned()
                || (demand.need() != Demand.Need.FIRST && resident.model().equals(demand.model()));
    }

    /**
     * Passes victims on only if together they free the bytes needed.
     *
     * @param refusal takes the bytes of the replicas that must stay, and gives a status if waiting would not help
     */
    static Status choose(
            Demand demand,
            Iterable<Resident> oldestFirst,
            long needed,
            LongFunction<Optional<Status>> refusal,
            Consumer<Resident> victims) {
        List<Resident> chosen = new ArrayList<>();
        List<Resident> busy = new ArrayList<>();
        // A replica that an update replaces serves until the update succeeds, so it is evicted only as a last resort.
        List<Resident> predecessors = new ArrayList<>();
        long missing = needed;
        long kept = 0;
        for (Iterator<Resident> all = oldestFirst.iterator(); missing > 0 && all.hasNext(); ) {
            Resident resident = all.next();
            if (mustStay(resident, demand)) {
                kept += resident.bytes();
            } else if (resident.model().name().equals(demand.model().name())) {
                predecessors.add(resident);
            } else if (resident.isInUse()) {
                busy.add(resident);
            } else {
                chosen.add(resident);
                missing -= resident.bytes();
            }
        }
        long busyBytes = busy.stream().mapToLong(Resident::bytes).sum();
        for (int i = 0; i < predecessors.size() && missing > busyBytes; i++) {
            Resident predecessor = predecessors.get(i);
            if (predecessor.isInUse()) {
                busy.add(predecessor);
                busyBytes += predecessor.bytes();
            } else {
                chosen.add(predecessor);
                missing -= predecessor.bytes();
            }
        }
        Duration graceLeft = BUSY_GRACE.minus(demand.age());
        boolean inGrace = graceLeft.compareTo(Duration.ZERO) > 0;
        // Only a model's first replica may evict busy ones.
        for (int i = 0; !inGrace && demand.need() == Demand.Need.FIRST && i < busy.size() && missing > 0; i++) {
            chosen.add(busy.get(i));
            missing -= busy.get(i).bytes();
        }
        if (missing <= 0) {
            chosen.forEach(victims);
            return Status.success();
        }
        String reason = "the models that could make room are in use or still loading";
        return refusal.apply(kept).orElse(inGrace ? Status.waiting(reason, graceLeft) : Status.waiting(reason));
    }

    /** Sorts by a time that is read once for each item, since requests go on changing it. */
    static <T> List<T> sortByTime(Stream<T> items, Function<T, OptionalLong> time) {
        return items.map(item -> Map.entry(item, time.apply(item)))
                .sorted(Map.Entry.comparingByValue(EARLIEST_FIRST))
                .map(Map.Entry::getKey)
                .toList();
    }

    /** Each node has a budget of its own. In this order, the cluster's least recently used replica is evicted first. */
    private static List<Memory> oldestFirst(List<Host> hosts) {
        List<Memory> budgets = hosts.stream().map(Host::memory).distinct().toList();
        return budgets.size() == 1
                ? budgets
                : sortByTime(budgets.stream(), memory -> {
                    Iterator<Resident> residents = memory.leastRecentlyUsed().iterator();
                    return residents.hasNext() ? residents.next().lastUsedNanos() : OptionalLong.empty();
                });
    }

    private static Optional<Status> refuseIfNeverFits(Demand demand, Memory memory, long kept) {
        if (kept + demand.bytes() <= memory.capacityBytes()) {
            return Optional.empty();
        }
        return Optional.of(Status.unresolvable(
                "it needs " + Sizes.describe(demand.bytes()) + ", and copies that must stay, such as pinned ones, hold "
                        + Sizes.describe(kept) + " of --memory, which is " + Sizes.describe(memory.capacityBytes())));
    }
}
