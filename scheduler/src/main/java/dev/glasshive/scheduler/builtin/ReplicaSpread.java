package dev.glasshive.scheduler.builtin;

import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.FilterPlugin;
import dev.glasshive.scheduler.plugin.Host;
import dev.glasshive.scheduler.plugin.ScorePlugin;
import dev.glasshive.scheduler.plugin.Status;

/** Gives a model's replicas different hosts, and evens out the number of replicas among the hosts. */
final class ReplicaSpread implements FilterPlugin, ScorePlugin {
    private static final Status HELD = Status.waiting("the host has a copy already");
    private static final Status NO_BETTER = Status.waiting("the copy would be no better off on the host");
    private static final Status BUSY = Status.waiting("the host has no free compute slot");

    /** The score falls by about 5 for each doubling, so it tells hosts apart at ten replicas and at ten thousand. */
    private static final double POINTS_PER_LOG = 7;

    @Override
    public String name() {
        return "replica_spread";
    }

    @Override
    public Status filter(Demand demand, Host host) {
        if (demand.need() != Demand.Need.FIRST && host.holds(demand.model())) {
            return HELD;
        }
        if (!demand.accepts(host)) {
            return NO_BETTER;
        }
        return demand.need() == Demand.Need.BACKLOG && host.load() >= 1 ? BUSY : Status.success();
    }

    @Override
    public int score(Demand demand, Host host) {
        return Math.max(0, MAX_SCORE - (int) Math.round(POINTS_PER_LOG * Math.log1p(host.copies())));
    }
}
