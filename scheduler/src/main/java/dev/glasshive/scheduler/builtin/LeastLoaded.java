package dev.glasshive.scheduler.builtin;

import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.Host;
import dev.glasshive.scheduler.plugin.ScorePlugin;

/** Prefers the host with the largest share of free compute slots. */
final class LeastLoaded implements ScorePlugin {
    @Override
    public String name() {
        return "least_loaded";
    }

    @Override
    public int score(Demand demand, Host host) {
        return (int) Math.round(MAX_SCORE * (1 - host.load()));
    }
}
