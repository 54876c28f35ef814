package dev.glasshive.scheduler.builtin;

import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.FilterPlugin;
import dev.glasshive.scheduler.plugin.Host;
import dev.glasshive.scheduler.plugin.Memory;
import dev.glasshive.scheduler.plugin.Status;

/** Keeps the replicas within their budget. */
final class MemoryFit implements FilterPlugin {
    private static final Status FULL = Status.unschedulable("the memory budget is used up");

    @Override
    public String name() {
        return BuiltInPlugins.MEMORY_FIT;
    }

    @Override
    public Status filter(Demand demand, Host host) {
        Memory memory = host.memory();
        if (demand.bytes() > memory.capacityBytes()) {
            return Status.unresolvable("it needs " + Sizes.describe(demand.bytes()) + ", and --memory is "
                    + Sizes.describe(memory.capacityBytes()));
        }
        return memory.shortfall(demand.bytes()) > 0 ? FULL : Status.success();
    }
}
