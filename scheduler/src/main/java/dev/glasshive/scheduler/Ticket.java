package dev.glasshive.scheduler;

import static java.util.Objects.requireNonNull;

import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.Host;
import dev.glasshive.scheduler.plugin.Model;
import dev.glasshive.scheduler.plugin.Resident;
import dev.glasshive.time.Timers;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One demand, from its submission until it is placed or refused. */
public final class Ticket implements Demand {
    final Workload workload;
    final long sequence;

    final SchedulingQueue.LaneKey lane;

    /** Its place among the demands that the QueueSort plugins find equal. */
    long turn;

    int waitingRequests;
    int errors;
    String lastGateReason = "";

    Timers.Alarm alarm = () -> {};

    /** Null while it is being attempted. */
    volatile @Nullable QueuePart part;

    volatile List<Reason> reasons = List.of();
    volatile boolean refused;

    private final Scheduler scheduler;
    private final long madeNanos;
    private @Nullable FairTurns turns;

    Ticket(Scheduler scheduler, Workload workload, long sequence) {
        this.scheduler = scheduler;
        this.workload = workload;
        this.sequence = sequence;
        this.lane = new SchedulingQueue.LaneKey(workload.hostGroup(), workload.isSlow());
        this.madeNanos = scheduler.timers.nanoTime();
    }

    /** Call this once. */
    public void submit() {
        scheduler.submit(this);
    }

    /** Where the demand waits; empty while it is being attempted or loaded, and once it has ended. */
    public Optional<QueuePart> part() {
        return Optional.ofNullable(part);
    }

    public boolean isRefused() {
        return refused;
    }

    /** The plugins' objections at the last attempt. */
    public List<Reason> reasons() {
        return reasons;
    }

    /** Sorts the demand again, because requests have begun to wait for it. */
    public void nudge() {
        scheduler.post(() -> scheduler.queue.readmit(this));
    }

    /** Refuses the demand if it still waits. */
    public void withdraw(String why) {
        scheduler.post(() -> {
            if (part != null) {
                scheduler.queue.refuse(this, why);
            }
        });
    }

    @Override
    public Model model() {
        return workload.model();
    }

    @Override
    public Need need() {
        return workload.need();
    }

    @Override
    public long bytes() {
        return workload.bytes();
    }

    @Override
    public int waitingRequests() {
        return waitingRequests;
    }

    @Override
    public Duration age() {
        return Duration.ofNanos(scheduler.timers.nanoTime() - madeNanos);
    }

    @Override
    public Duration reuseInterval() {
        return workload.reuseInterval();
    }

    @Override
    public boolean accepts(Host host) {
        return workload.accepts(host);
    }

    @Override
    public Stream<Resident> frameworkReplicas() {
        return scheduler.pools.stream().flatMap(pool -> pool.committedTo(model().framework()));
    }

    /** A demand that returns to the same queue keeps its turn. */
    void takeTurn(FairTurns ofQueue) {
        if (!ofQueue.equals(turns)) {
            turns = ofQueue;
            turn = ofQueue.next(FairTurns.Flow.of(model(), reuseInterval()));
        }
    }

    void serveTurn() {
        requireNonNull(turns).serve(turn);
    }
}
