package dev.glasshive.scheduler;

import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.Host;
import dev.glasshive.scheduler.plugin.Memory;
import dev.glasshive.scheduler.plugin.PostFilterPlugin;
import dev.glasshive.scheduler.plugin.Resident;
import dev.glasshive.scheduler.plugin.Status;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Evicts the copies that were used longest ago: never a pinned one, and one in use only for a demand that would starve. */
final class LruPreemption implements PostFilterPlugin {
    /** After this, a busy copy gets no new requests, and goes when it has finished those that it has. */
    static final Duration PATIENCE = Duration.ofSeconds(1);

    @Override
    public String name() {
        return Profile.PREEMPTION;
    }

    @Override
    public Status postFilter(Demand demand, List<Host> hosts, Consumer<Resident> victims) {
        Status best = Status.unresolvable("evicting would not help");
        for (Memory memory : hosts.stream().map(Host::memory).distinct().toList()) {
            List<Resident> chosen = new ArrayList<>();
            Status status = choose(demand, memory, chosen);
            if (status.isSuccess()) {
                chosen.forEach(victims);
                return status;
            }
            best = best.code() == Status.Code.WAIT ? best : status;
        }
        return best;
    }

    private static Status choose(Demand demand, Memory memory, List<Resident> chosen) {
        long missing = memory.shortfall(demand.bytes());
        if (missing == 0) {
            return Status.waiting("it is not memory that is missing");
        }
        List<Resident> busy = new ArrayList<>();
        long kept = 0;
        for (Resident resident : memory.leastRecentlyUsed()) {
            if (resident.model().isPinned()
                    || (demand.need() != Demand.Need.FIRST && resident.model().equals(demand.model()))) {
                kept += resident.bytes();
            } else if (resident.isInUse()) {
                busy.add(resident);
            } else {
                missing = take(resident, missing, chosen);
            }
            if (missing <= 0) {
                return Status.success();
            }
        }
        if (kept > 0 && memory.shortfall(demand.bytes()) > memory.committedBytes() - kept) {
            return Status.unresolvable("it needs " + Sizes.describe(demand.bytes())
                    + ", and copies that must stay, such as pinned ones, hold " + Sizes.describe(kept)
                    + " of --memory, which is " + Sizes.describe(memory.capacityBytes()));
        }
        Duration patienceLeft = PATIENCE.minus(demand.age());
        String reason = "the models that could make room are in use or still loading";
        if (patienceLeft.compareTo(Duration.ZERO) > 0) {
            return Status.waiting(reason, patienceLeft);
        }
        // A further copy is not worth another model's only one.
        for (int i = 0; demand.need() == Demand.Need.FIRST && i < busy.size() && missing > 0; i++) {
            missing = take(busy.get(i), missing, chosen);
        }
        return missing <= 0 ? Status.success() : Status.waiting(reason);
    }

    private static long take(Resident victim, long missing, List<Resident> chosen) {
        chosen.add(victim);
        return missing - victim.bytes();
    }
}
