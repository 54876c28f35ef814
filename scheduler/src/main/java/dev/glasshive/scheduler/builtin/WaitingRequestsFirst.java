package dev.glasshive.scheduler.builtin;

import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.QueueSortPlugin;
import java.time.Duration;

/** Puts demands that callers wait for before the rest, and with them those of models in use, such as for a new version. */
final class WaitingRequestsFirst implements QueueSortPlugin {
    private static final Duration IN_USE = Duration.ofSeconds(10);

    @Override
    public String name() {
        return "waiting_requests_first";
    }

    @Override
    public int compare(Demand first, Demand second) {
        return Boolean.compare(isUrgent(second), isUrgent(first));
    }

    private static boolean isUrgent(Demand demand) {
        return demand.waitingRequests() > 0 || demand.reuseInterval().compareTo(IN_USE) < 0;
    }
}
