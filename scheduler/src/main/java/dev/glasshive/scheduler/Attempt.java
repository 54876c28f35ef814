package dev.glasshive.scheduler;

import static java.util.Objects.requireNonNull;

import dev.glasshive.scheduler.builtin.BuiltInPlugins;
import dev.glasshive.scheduler.plugin.FilterPlugin;
import dev.glasshive.scheduler.plugin.Host;
import dev.glasshive.scheduler.plugin.PostFilterPlugin;
import dev.glasshive.scheduler.plugin.ReservePlugin;
import dev.glasshive.scheduler.plugin.Resident;
import dev.glasshive.scheduler.plugin.ScorePlugin;
import dev.glasshive.scheduler.plugin.Status;
import dev.glasshive.time.Timers;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * One try at placing one demand: filter, evict if need be, score, reserve and bind.
 *
 * <p>Reserving the memory and loading the model are the scheduler's own steps, and follow those of the plugins. Metrics
 * and reasons show them as the plugins {@code memory_fit} and {@code load}.
 */
final class Attempt {
    static final String LOAD = "load";

    /** Filtering stops once this many hosts have passed, and the best of them is taken. */
    static final int ENOUGH_HOSTS = 32;

    static final long LONGEST_BIND_NANOS = TimeUnit.MINUTES.toNanos(1);

    private static final Status HOST_BUSY = Status.waiting("the host is busy with other loads");

    private final Scheduler scheduler;
    private final PluginCaller plugins;
    private final Ticket ticket;
    private final List<HostState> hosts;
    private final List<Reason> reasons = new ArrayList<>(0);
    private final List<Host> needingEviction = new ArrayList<>(0);
    private final Deque<Profile.Member<ReservePlugin>> reserved = new ArrayDeque<>(2);
    private boolean waitingMayHelp;
    private long score;

    Attempt(Scheduler scheduler, Ticket ticket) {
        this.scheduler = scheduler;
        this.plugins = scheduler.plugins;
        this.ticket = ticket;
        this.hosts = scheduler.hostsIn(ticket.workload.hostGroup());
    }

    void run() {
        List<HostState> feasible = filter();
        if (feasible.isEmpty() && !needingEviction.isEmpty() && !hasFailed() && makeRoom()) {
            feasible = filter();
            waitingMayHelp |= !needingEviction.isEmpty();
        }
        HostState host = hasFailed() ? null : best(feasible);
        if (host == null) {
            fail(
                    hasFailed() ? Status.Code.ERROR : waitingMayHelp ? Status.Code.WAIT : Status.Code.UNRESOLVABLE,
                    QueuePart.UNSCHEDULABLE);
            return;
        }
        reasons.clear();
        for (Profile.Member<ReservePlugin> reserver : plugins.reservers) {
            Status status = plugins.call(reserver, ExtensionPoint.RESERVE, plugin -> plugin.reserve(ticket, host));
            if (!status.isSuccess()) {
                undo(host, new Reason(reserver.name(), host.id(), status), QueuePart.UNSCHEDULABLE);
                return;
            }
            reserved.push(reserver);
        }
        long start = scheduler.timers.nanoTime();
        Reservation room = host.reserve(ticket.model(), ticket.bytes(), ticket.sequence, ticket.reuseInterval());
        ticket.serveTurn();
        plugins.record(BuiltInPlugins.MEMORY_FIT, ExtensionPoint.RESERVE, Status.success(), start);
        ticket.reasons = List.of();
        bind(room, 0);
    }

    private List<HostState> filter() {
        reasons.clear();
        needingEviction.clear();
        waitingMayHelp = false;

        List<HostState> feasible = new ArrayList<>();
        int first = hosts.size() > ENOUGH_HOSTS ? (int) (ticket.sequence * ENOUGH_HOSTS % hosts.size()) : 0;
        for (int i = 0; i < hosts.size() && feasible.size() < ENOUGH_HOSTS; i++) {
            HostState host = hosts.get((first + i) % hosts.size());
            if (needingEviction.size() >= ENOUGH_HOSTS && host.pool.shortfall(ticket.bytes()) > 0) {
                // There are enough hosts to evict from, so only a host with free memory is still of interest.
                continue;
            }
            Status.Code code = filter(host);
            if (!host.canLoad(ticket.lane) && (code == Status.Code.SUCCESS || code == Status.Code.UNSCHEDULABLE)) {
                reasons.add(new Reason(LOAD, host.id(), HOST_BUSY));
                code = Status.Code.WAIT;
            }
            switch (code) {
                case SUCCESS -> feasible.add(host);
                case UNSCHEDULABLE -> needingEviction.add(host);
                default -> waitingMayHelp |= code == Status.Code.WAIT && isWorthWaitingFor(host);
            }
        }
        return feasible;
    }

    /** A draining worker comes back. A draining node may not, so it is waited for only if all nodes are draining. */
    private boolean isWorthWaitingFor(HostState host) {
        return !(host.isNode() && host.isDraining()) || hosts.stream().allMatch(HostState::isDraining);
    }

    /** Runs the remaining filters even after one asks for an eviction, since a later one may rule the host out. */
    private Status.Code filter(HostState host) {
        Status.Code result = Status.Code.SUCCESS;
        for (Profile.Member<FilterPlugin> filter : plugins.filters) {
            Status status = plugins.call(filter, ExtensionPoint.FILTER, plugin -> plugin.filter(ticket, host));
            if (!status.isSuccess()) {
                reasons.add(new Reason(filter.name(), host.id(), status));
                result = status.code();
                if (result != Status.Code.UNSCHEDULABLE) {
                    break;
                }
            }
        }
        return result;
    }

    private boolean makeRoom() {
        for (Profile.Member<PostFilterPlugin> chooser : plugins.postFilters) {
            Set<Reservation> victims = new LinkedHashSet<>();
            Status status = plugins.call(
                    chooser,
                    ExtensionPoint.POST_FILTER,
                    plugin -> plugin.postFilter(
                            ticket, List.copyOf(needingEviction), victim -> victims.add(checkVictim(victim))));
            if (status.isSuccess()) {
                victims.forEach(victim -> victim.host.pool.evict(victim, Optional.of(ticket.model()), chooser.name()));
                return true;
            }
            if (!status.reason().isEmpty() || status.code() == Status.Code.ERROR) {
                reasons.add(0, new Reason(chooser.name(), "", status));
            }
            waitingMayHelp |= status.code() != Status.Code.UNRESOLVABLE;
            if (status.code() == Status.Code.ERROR || status.code() == Status.Code.WAIT) {
                break;
            }
        }
        return false;
    }

    private static Reservation checkVictim(Resident victim) {
        if (victim instanceof Reservation replica
                && replica.state == Reservation.State.RESIDENT
                && !replica.isPinned()) {
            return replica;
        }
        throw new IllegalArgumentException("a victim must be loaded, and not pinned");
    }

    private @Nullable HostState best(List<HostState> feasible) {
        HostState best = null;
        long highest = -1;
        for (HostState host : feasible) {
            score = 0;
            for (Profile.Member<ScorePlugin> scorer : plugins.scorers) {
                Status status = plugins.call(
                        scorer, ExtensionPoint.SCORE, plugin -> addScore(plugin.score(ticket, host), scorer.weight()));
                if (!status.isSuccess()) {
                    reasons.add(0, new Reason(scorer.name(), host.id(), status));
                    return null;
                }
            }
            if (score > highest) {
                highest = score;
                best = host;
            }
        }
        return best;
    }

    private Status addScore(int points, int weight) {
        if (points < 0 || points > ScorePlugin.MAX_SCORE) {
            return Status.error("the score " + points + " is not from 0 to " + ScorePlugin.MAX_SCORE);
        }
        score += (long) points * weight;
        return Status.success();
    }

    /** Runs the bind plugin at this index, or the load if there is none left. */
    private void bind(Reservation room, int index) {
        HostState host = room.host;
        boolean isLoad = index == plugins.binders.size();
        String name = isLoad ? LOAD : plugins.binders.get(index).name();
        long start = scheduler.timers.nanoTime();
        CompletableFuture<Status> answer = new CompletableFuture<>();
        // The load has a longer limit of its own.
        Timers.Alarm alarm = isLoad
                ? () -> {}
                : scheduler.timers.after(
                        LONGEST_BIND_NANOS, () -> answer.complete(Status.error("it took more than a minute")));
        CompletableFuture.completedFuture(ticket)
                .thenCompose(demand -> isLoad
                        ? host.startLoad(room, demand)
                        : plugins.binders.get(index).plugin().bind(demand, host))
                .thenApply(status -> answer.complete(requireNonNull(status, "it gave no status")))
                .exceptionally(answer::completeExceptionally);
        answer.whenComplete((given, thrown) -> scheduler.change(() -> {
            alarm.cancel();
            Status status = thrown == null ? given : plugins.failure(name, thrown);
            plugins.record(name, ExtensionPoint.BIND, status, start);
            if (!status.isSuccess()) {
                long released = scheduler.timers.nanoTime();
                host.pool.move(room, Reservation.State.FREED, room.bytes);
                plugins.record(BuiltInPlugins.MEMORY_FIT, ExtensionPoint.UNRESERVE, Status.success(), released);
                // The demand backs off, since the event that it would wait for may have passed during the bind.
                undo(host, new Reason(name, host.id(), status), QueuePart.BACKOFF);
            } else if (isLoad) {
                scheduler.metrics.attempted(Status.Code.SUCCESS);
                scheduler.ended();
            } else {
                bind(room, index + 1);
            }
        }));
    }

    private void undo(HostState host, Reason reason, QueuePart part) {
        for (Profile.Member<ReservePlugin> reserver : reserved) {
            plugins.call(reserver, ExtensionPoint.UNRESERVE, plugin -> {
                plugin.unreserve(ticket, host);
                return Status.success();
            });
        }
        reasons.add(reason);
        fail(reason.status().code(), part);
    }

    private boolean hasFailed() {
        return reasons.stream().anyMatch(reason -> reason.status().code() == Status.Code.ERROR);
    }

    private void fail(Status.Code code, QueuePart part) {
        scheduler.metrics.attempted(code);
        scheduler.queue.requeueOrRefuse(ticket, List.copyOf(reasons), code, part);
    }
}
