package dev.glasshive.scheduler.builtin;

import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.Host;
import dev.glasshive.scheduler.plugin.Memory;
import dev.glasshive.scheduler.plugin.PostFilterPlugin;
import dev.glasshive.scheduler.plugin.Resident;
import dev.glasshive.scheduler.plugin.Status;
import java.time.Duration;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** Evicts the replicas whose last use but one is the oldest (LRU-2). It spares pinned ones, and busy ones unless the demand would starve. */
final class LruPreemption implements PostFilterPlugin {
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
                    : new VictimChoice(demand, missing)
                            .choose(
                                    memory.evictionOrder(),
                                    memory.recentLoads(),
                                    kept -> refuseIfNeverFits(demand, memory, kept),
                                    victims);
            if (status.isSuccess()) {
                return status;
            }
            best = best.code() == Status.Code.WAIT ? best : status;
        }
        return best;
    }

    /** Each node has a budget of its own. In this order, the cluster's least used replica is evicted first. */
    private static List<Memory> oldestFirst(List<Host> hosts) {
        List<Memory> budgets = hosts.stream().map(Host::memory).distinct().toList();
        return budgets.size() == 1
                ? budgets
                : VictimChoice.longestFirst(budgets.stream(), memory -> {
                    Iterator<Resident> residents = memory.evictionOrder().iterator();
                    return residents.hasNext() ? residents.next().reuseInterval() : Duration.ZERO;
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
