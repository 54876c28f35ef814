package dev.glasshive.scheduler;

import static java.util.Objects.requireNonNull;

import dev.glasshive.scheduler.plugin.BindPlugin;
import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.FilterPlugin;
import dev.glasshive.scheduler.plugin.PostFilterPlugin;
import dev.glasshive.scheduler.plugin.PreEnqueuePlugin;
import dev.glasshive.scheduler.plugin.QueueSortPlugin;
import dev.glasshive.scheduler.plugin.ReservePlugin;
import dev.glasshive.scheduler.plugin.ScorePlugin;
import dev.glasshive.scheduler.plugin.Status;
import dev.glasshive.time.Timers;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletionException;
import java.util.function.Function;

/** Calls the plugins. Every call is timed, and whatever one throws becomes a status. */
final class PluginCaller {
    private static final System.Logger LOG = System.getLogger(PluginCaller.class.getName());

    final List<Profile.Member<FilterPlugin>> filters;
    final List<Profile.Member<PostFilterPlugin>> postFilters;
    final List<Profile.Member<ScorePlugin>> scorers;
    final List<Profile.Member<ReservePlugin>> reservers;
    final List<Profile.Member<BindPlugin>> binders;

    private final List<Profile.Member<PreEnqueuePlugin>> gates;
    private final List<Profile.Member<QueueSortPlugin>> sorters;
    private final SchedulerMetrics metrics;
    private final Timers clock;

    /** Only a plugin's first failure is logged; the rest show in the metrics and the reasons. */
    private final Set<String> logged = new HashSet<>();

    /** The result of the last QueueSort call, which {@link #call} cannot return. */
    private int number;

    PluginCaller(Profile profile, SchedulerMetrics metrics, Timers clock) {
        this.metrics = metrics;
        this.clock = clock;
        gates = profile.members(PreEnqueuePlugin.class);
        sorters = profile.members(QueueSortPlugin.class);
        filters = profile.members(FilterPlugin.class);
        postFilters = profile.members(PostFilterPlugin.class);
        scorers = profile.members(ScorePlugin.class).stream()
                .filter(member -> member.weight() > 0)
                .toList();
        reservers = profile.members(ReservePlugin.class);
        binders = profile.members(BindPlugin.class);
    }

    Optional<Reason> preEnqueue(Demand demand) {
        for (Profile.Member<PreEnqueuePlugin> gate : gates) {
            Status status = call(gate, ExtensionPoint.PRE_ENQUEUE, plugin -> plugin.preEnqueue(demand));
            if (!status.isSuccess()) {
                return Optional.of(new Reason(gate.name(), "", status));
            }
        }
        return Optional.empty();
    }

    /** A plugin that throws counts as finding the two demands equal. */
    int compare(Ticket first, Ticket second, Comparator<Ticket> ties) {
        for (Profile.Member<QueueSortPlugin> sorter : sorters) {
            number = 0;
            call(sorter, ExtensionPoint.QUEUE_SORT, plugin -> {
                number = plugin.compare(first, second);
                return Status.success();
            });
            if (number != 0) {
                return number;
            }
        }
        return ties.compare(first, second);
    }

    <P> Status call(Profile.Member<P> member, ExtensionPoint point, Function<P, Status> call) {
        long start = clock.nanoTime();
        Status status;
        try {
            status = requireNonNull(call.apply(member.plugin()), "it gave no status");
        } catch (Exception | Error e) {
            status = failure(member.name(), e);
        }
        record(member.name(), point, status, start);
        return status;
    }

    Status failure(String plugin, Throwable thrown) {
        Throwable cause =
                thrown instanceof CompletionException && thrown.getCause() != null ? thrown.getCause() : thrown;
        if (logged.add(plugin)) {
            LOG.log(System.Logger.Level.ERROR, "the scheduler plugin " + plugin + " failed", cause);
        }
        return Status.error("the plugin failed with " + cause);
    }

    void record(String plugin, ExtensionPoint point, Status status, long startNanos) {
        metrics.called(plugin, point, status.code(), clock.nanoTime() - startNanos);
    }
}
