package dev.glasshive.scheduler.builtin;

import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.FilterPlugin;
import dev.glasshive.scheduler.plugin.Host;
import dev.glasshive.scheduler.plugin.Memory;
import dev.glasshive.scheduler.plugin.PostFilterPlugin;
import dev.glasshive.scheduler.plugin.PreEnqueuePlugin;
import dev.glasshive.scheduler.plugin.Resident;
import dev.glasshive.scheduler.plugin.Status;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Keeps each framework's replicas within its quota, over all hosts. To make room it evicts only that framework's own.
 */
public final class FrameworkQuota implements PreEnqueuePlugin, FilterPlugin, PostFilterPlugin {
    public static final String NAME = "framework_quota";

    private static final Status USED_UP = Status.unschedulable("its framework's memory quota is used up");
    /** Leaves the choice to the next plugin, without a reason that would distract from that plugin's. */
    private static final Status NOT_THE_QUOTA = Status.unresolvable("");

    private final Function<String, OptionalLong> quotas;

    /** {@code quotas} gives the bytes allowed to the framework of a name. */
    public FrameworkQuota(Function<String, OptionalLong> quotas) {
        this.quotas = quotas;
    }

    @Override
    public String name() {
        return NAME;
    }

    @Override
    public Status preEnqueue(Demand demand) {
        OptionalLong quota = quotas.apply(demand.model().framework());
        if (quota.isEmpty()) {
            return Status.success();
        }
        String need = "it needs " + Sizes.describe(demand.bytes()) + ", and the memory quota of its framework is "
                + Sizes.describe(quota.getAsLong());
        if (demand.bytes() > quota.getAsLong()) {
            return Status.unresolvable(need);
        }
        long kept = demand.frameworkReplicas()
                .filter(replica -> VictimChoice.mustStay(replica, demand))
                .mapToLong(Resident::bytes)
                .sum();
        return kept + demand.bytes() > quota.getAsLong()
                ? Status.waiting(
                        need + ", of which copies that must stay, such as pinned ones, hold " + Sizes.describe(kept))
                : Status.success();
    }

    @Override
    public Status filter(Demand demand, Host host) {
        return shortfall(demand) > 0 ? USED_UP : Status.success();
    }

    @Override
    public Status postFilter(Demand demand, List<Host> hosts, Consumer<Resident> victims) {
        long missing = shortfall(demand);
        if (missing <= 0) {
            return NOT_THE_QUOTA;
        }
        List<Resident> loaded = VictimChoice.longestFirst(
                demand.frameworkReplicas()
                        .filter(replica -> replica.lastUsedNanos().isPresent()),
                Resident::reuseInterval);
        Stream<Resident> loading = hosts.stream()
                .map(Host::memory)
                .distinct()
                .flatMap(Memory::recentLoads)
                .filter(replica ->
                        replica.model().framework().equals(demand.model().framework()));
        return new VictimChoice(demand, missing).choose(loaded, loading, kept -> Optional.empty(), victims);
    }

    private long shortfall(Demand demand) {
        OptionalLong quota = quotas.apply(demand.model().framework());
        return quota.isEmpty()
                ? 0
                : demand.frameworkReplicas().mapToLong(Resident::bytes).sum() + demand.bytes() - quota.getAsLong();
    }
}
