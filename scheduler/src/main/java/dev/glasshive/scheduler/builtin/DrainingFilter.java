package dev.glasshive.scheduler.builtin;

import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.FilterPlugin;
import dev.glasshive.scheduler.plugin.Host;
import dev.glasshive.scheduler.plugin.Status;

/** Keeps new replicas off a draining host. */
final class DrainingFilter implements FilterPlugin {
    private static final Status DRAINING = Status.waiting("the host has not started, does not answer, or is leaving");

    @Override
    public String name() {
        return "draining";
    }

    @Override
    public Status filter(Demand demand, Host host) {
        return host.isDraining() ? DRAINING : Status.success();
    }
}
