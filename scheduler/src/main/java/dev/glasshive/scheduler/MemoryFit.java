package dev.glasshive.scheduler;

import static java.util.Objects.requireNonNull;

import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.FilterPlugin;
import dev.glasshive.scheduler.plugin.Host;
import dev.glasshive.scheduler.plugin.Memory;
import dev.glasshive.scheduler.plugin.ReservePlugin;
import dev.glasshive.scheduler.plugin.Status;

/** Keeps the copies within their budget. */
final class MemoryFit implements FilterPlugin, ReservePlugin {
    private static final Status FULL = Status.unschedulable("the memory budget is used up");

    @Override
    public String name() {
        return "memory_fit";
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

    @Override
    public Status reserve(Demand demand, Host host) {
        Ticket ticket = (Ticket) demand;
        Reservation copy = new Reservation(demand.model(), (HostState) host, demand.bytes(), ticket.sequence);
        ticket.copy = copy;
        copy.host.pool.reserve(copy);
        return Status.success();
    }

    @Override
    public void unreserve(Demand demand, Host host) {
        Reservation copy = requireNonNull(((Ticket) demand).copy);
        copy.host.pool.move(copy, Reservation.State.FREED, copy.bytes);
    }
}
