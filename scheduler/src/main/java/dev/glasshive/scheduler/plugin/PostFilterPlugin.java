package dev.glasshive.scheduler.plugin;

import java.util.List;
import java.util.function.Consumer;

/** Chooses what to evict when no host passes. The first plugin that succeeds, or says to wait, decides. */
public interface PostFilterPlugin extends Plugin {
    /**
     * Makes room on one of the hosts, each of which a filter found {@link Status#unschedulable}. To leave the choice to
     * the next plugin, return {@code Status.unresolvable("")}.
     *
     * @param victims takes the replicas to evict, none of them pinned. They go only if the result is a success
     */
    Status postFilter(Demand demand, List<Host> hosts, Consumer<Resident> victims);
}
