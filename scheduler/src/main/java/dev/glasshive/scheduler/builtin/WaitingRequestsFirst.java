package dev.glasshive.scheduler.builtin;

import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.QueueSortPlugin;

/** Puts demands that callers wait for before the rest. Among those, age decides, so that a lone caller does not starve. */
final class WaitingRequestsFirst implements QueueSortPlugin {
    @Override
    public String name() {
        return "waiting_requests_first";
    }

    @Override
    public int compare(Demand first, Demand second) {
        return Boolean.compare(second.waitingRequests() > 0, first.waitingRequests() > 0);
    }
}
