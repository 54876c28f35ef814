package dev.glasshive.scheduler;

import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.Status;
import dev.glasshive.time.Backoff;
import dev.glasshive.time.Timers;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The demands that wait. Each has at most one entry, and leaves a part only on an event or an alarm of its own. */
final class SchedulingQueue {
    static final Duration LONGEST_WAIT = Duration.ofMinutes(10);
    private static final Duration FIRST_BACKOFF = Duration.ofMillis(100);
    private static final Duration LONGEST_BACKOFF = Duration.ofMinutes(5);
    static final int MAX_ERRORS = 8;

    /** An event wakes this many unschedulable demands of each lane, or thousands would be attempted for each freed replica. */
    static final int WOKEN_BY_EVENT = 16;

    /** The others are woken this long after the event. */
    static final Duration SWEEP_DELAY = Duration.ofSeconds(1);

    /** A lane is flooded from when more demands than this are active in it until none is. */
    static final int FLOOD = 256;

    private static final Comparator<Ticket> BY_AGE = Comparator.comparingLong(ticket -> ticket.sequence);
    private static final Comparator<Ticket> BY_TURN =
            Comparator.<Ticket>comparingLong(ticket -> ticket.turn).thenComparing(BY_AGE);

    private final Scheduler scheduler;
    private final PluginCaller plugins;
    private final SchedulerMetrics metrics;
    private final Map<LaneKey, Lane> lanes = new HashMap<>();

    private final Map<QueuePart, Set<Ticket>> parked = new EnumMap<>(QueuePart.class);

    private Timers.@Nullable Alarm sweep;

    /** Demands wait apart by host group and by the kind of their load, so that one which must wait holds up no other kind. */
    record LaneKey(String group, boolean slow) {}

    private final class Lane {
        final FairTurns turns = new FairTurns();
        final Queue<Ticket> active = new PriorityQueue<>((first, second) -> plugins.compare(first, second, BY_TURN));
        final Set<Ticket> unschedulable = new TreeSet<>(BY_TURN);
        boolean flooded;
    }

    SchedulingQueue(Scheduler scheduler, PluginCaller plugins, SchedulerMetrics metrics) {
        this.scheduler = scheduler;
        this.plugins = plugins;
        this.metrics = metrics;
    }

    /** Runs the PreEnqueue plugins for a demand that is not in the queue, and queues or refuses it. */
    void admit(Ticket ticket) {
        ticket.waitingRequests = ticket.workload.waitingRequests();
        Optional<Reason> objection = plugins.preEnqueue(ticket);
        if (objection.isPresent()) {
            Status.Code code = objection.get().status().code();
            requeueOrRefuse(
                    ticket,
                    List.of(objection.get()),
                    code == Status.Code.WAIT && !ticket.workload.mayBeHeld() ? Status.Code.UNRESOLVABLE : code,
                    QueuePart.GATED);
            String reason = Reason.summarise(ticket.reasons);
            if (ticket.part == QueuePart.GATED && !reason.equals(ticket.lastGateReason)) {
                ticket.lastGateReason = reason;
                ticket.workload.held(reason);
            }
        } else {
            enter(ticket, QueuePart.ACTIVE);
        }
    }

    void readmit(Ticket ticket) {
        if (ticket.part != null && ticket.part != QueuePart.BACKOFF) {
            leave(ticket);
            admit(ticket);
        }
    }

    void wakeGated() {
        List.copyOf(parkedIn(QueuePart.GATED)).forEach(this::readmit);
    }

    /** Call this after an event that may let an unschedulable demand through. */
    void wakeUnschedulable() {
        if (sweep == null && lanes.values().stream().anyMatch(lane -> lane.unschedulable.size() > WOKEN_BY_EVENT)) {
            sweep = scheduler.timers.after(
                    SWEEP_DELAY.toNanos(),
                    () -> scheduler.post(() -> {
                        sweep = null;
                        wakeFirst(Integer.MAX_VALUE);
                    }));
        } else if (sweep != null
                && lanes.values().stream().allMatch(lane -> lane.unschedulable.size() <= WOKEN_BY_EVENT)) {
            sweep.cancel();
            sweep = null;
        }
        wakeFirst(WOKEN_BY_EVENT);
    }

    /** Forgets the empty lanes of a group that has lost its last host. Groups come and go with the pools of workers. */
    void dropLanes(Predicate<String> hasHosts) {
        lanes.entrySet()
                .removeIf(lane -> !hasHosts.test(lane.getKey().group)
                        && lane.getValue().active.isEmpty()
                        && lane.getValue().unschedulable.isEmpty());
    }

    boolean isFlooded(LaneKey key) {
        Lane lane = lanes.get(key);
        return lane != null && lane.flooded;
    }

    /** Takes the first of the active demands whose lane passes the test. */
    @Nullable
    Ticket poll(Predicate<LaneKey> isReady) {
        Ticket next = null;
        for (Map.Entry<LaneKey, Lane> lane : lanes.entrySet()) {
            Ticket head = lane.getValue().active.peek();
            lane.getValue().flooded = lane.getValue().active.size() > (lane.getValue().flooded ? 0 : FLOOD);
            // The turns of different lanes cannot be compared.
            if (head != null
                    && isReady.test(lane.getKey())
                    && (next == null || plugins.compare(head, next, BY_AGE) < 0)) {
                next = head;
            }
        }
        if (next != null) {
            laneOf(next).active.remove();
            setPart(next, null);
        }
        return next;
    }

    /** Deals with a demand that did not get through: it backs off, is refused, or waits in {@code part}. */
    void requeueOrRefuse(Ticket ticket, List<Reason> reasons, Status.Code code, QueuePart part) {
        ticket.reasons = reasons;
        ticket.errors += code == Status.Code.ERROR ? 1 : 0;
        long timeLeft = LONGEST_WAIT.minus(ticket.age()).toNanos();
        if (code == Status.Code.UNRESOLVABLE || ticket.need() == Demand.Need.BACKLOG || ticket.errors >= MAX_ERRORS) {
            refuse(ticket, Reason.summarise(reasons));
        } else if (timeLeft <= 0) {
            refuse(ticket, "it has waited for " + LONGEST_WAIT.toMinutes() + " minutes: " + Reason.summarise(reasons));
        } else if (code == Status.Code.ERROR || part == QueuePart.BACKOFF) {
            park(
                    ticket,
                    QueuePart.BACKOFF,
                    Backoff.delayNanos(Math.max(1, ticket.errors), FIRST_BACKOFF, LONGEST_BACKOFF));
        } else {
            Duration asked = reasons.stream()
                    .flatMap(reason -> reason.status().retryAfter().stream())
                    .min(Comparator.naturalOrder())
                    .orElse(LONGEST_WAIT);
            park(ticket, part, asked.compareTo(LONGEST_WAIT) < 0 ? Math.min(timeLeft, asked.toNanos()) : timeLeft);
        }
    }

    void refuse(Ticket ticket, String why) {
        leave(ticket);
        ticket.refused = true;
        scheduler.ended();
        ticket.workload.refused(why);
    }

    private void wakeFirst(int ofEachLane) {
        List<Ticket> woken = new ArrayList<>();
        lanes.values()
                .forEach(lane -> lane.unschedulable.stream().limit(ofEachLane).forEach(woken::add));
        woken.forEach(this::readmit);
    }

    private void park(Ticket ticket, QueuePart part, long nanos) {
        enter(ticket, part);
        ticket.alarm = scheduler.timers.after(
                nanos,
                () -> scheduler.post(() -> {
                    if (ticket.part == part) {
                        leave(ticket);
                        admit(ticket);
                    }
                }));
    }

    private void enter(Ticket ticket, QueuePart part) {
        members(part, ticket).add(ticket);
        setPart(ticket, part);
    }

    private void leave(Ticket ticket) {
        QueuePart part = ticket.part;
        if (part != null) {
            members(part, ticket).remove(ticket);
            ticket.alarm.cancel();
            setPart(ticket, null);
        }
    }

    private Collection<Ticket> members(QueuePart part, Ticket ticket) {
        return switch (part) {
            case ACTIVE -> laneOf(ticket).active;
            case UNSCHEDULABLE -> laneOf(ticket).unschedulable;
            case BACKOFF, GATED -> parkedIn(part);
        };
    }

    private Lane laneOf(Ticket ticket) {
        Lane lane = lanes.computeIfAbsent(ticket.lane, unused -> new Lane());
        ticket.takeTurn(lane.turns);
        return lane;
    }

    private Set<Ticket> parkedIn(QueuePart part) {
        return parked.computeIfAbsent(part, unused -> new LinkedHashSet<>());
    }

    private void setPart(Ticket ticket, @Nullable QueuePart next) {
        metrics.moved(ticket.part, next);
        // A gated demand is not counted as open, since a replica that falls idle cannot help it.
        scheduler.open.addAndGet((ticket.part == QueuePart.GATED ? 1 : 0) - (next == QueuePart.GATED ? 1 : 0));
        ticket.part = next;
    }
}
