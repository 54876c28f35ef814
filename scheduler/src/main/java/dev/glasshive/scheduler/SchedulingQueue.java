package dev.glasshive.scheduler;

import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.Status;
import dev.glasshive.time.Backoff;
import java.time.Duration;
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
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The demands that wait. Each has at most one entry, and leaves a part only on an event or an alarm of its own. */
final class SchedulingQueue {
    static final Duration LONGEST_WAIT = Duration.ofMinutes(10);
    private static final Duration FIRST_BACKOFF = Duration.ofMillis(100);
    private static final Duration LONGEST_BACKOFF = Duration.ofMinutes(5);
    static final int MAX_ERRORS = 8;

    private final Scheduler scheduler;
    private final PluginCaller plugins;
    private final SchedulerMetrics metrics;
    /** By host group, so that a group that is busy with loads holds up no other. */
    private final Map<String, Queue<Ticket>> active = new HashMap<>();

    private final Map<QueuePart, Set<Ticket>> parked = new EnumMap<>(QueuePart.class);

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

    void wake(QueuePart part) {
        List.copyOf(parkedIn(part)).forEach(this::readmit);
    }

    /** Takes the first of the active demands whose host group passes the test. */
    @Nullable
    Ticket poll(Predicate<String> isGroupReady) {
        // Groups come and go with the pools of workers.
        active.values().removeIf(Queue::isEmpty);
        Ticket next = null;
        for (Map.Entry<String, Queue<Ticket>> group : active.entrySet()) {
            Ticket head = group.getValue().peek();
            if (head != null
                    && isGroupReady.test(group.getKey())
                    && (next == null || plugins.compare(head, next) < 0)) {
                next = head;
            }
        }
        if (next != null) {
            activeWith(next).remove();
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
        return part == QueuePart.ACTIVE ? activeWith(ticket) : parkedIn(part);
    }

    private Queue<Ticket> activeWith(Ticket ticket) {
        return active.computeIfAbsent(ticket.workload.hostGroup(), unused -> new PriorityQueue<>(plugins::compare));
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
