package dev.glasshive.core.model.placement;

import static java.util.Objects.requireNonNull;

import dev.glasshive.core.execution.LoadSpec;
import dev.glasshive.core.execution.Replica;
import dev.glasshive.core.execution.Worker;
import dev.glasshive.core.execution.crash.CrashSuspectState;
import dev.glasshive.core.execution.crash.WorkerLoss;
import dev.glasshive.core.model.Unplaceable;
import dev.glasshive.inference.ModelException;
import dev.glasshive.scheduler.Profile;
import dev.glasshive.scheduler.Reservation;
import dev.glasshive.scheduler.Ticket;
import dev.glasshive.scheduler.Workload;
import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.Model;
import dev.glasshive.scheduler.plugin.Status;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** One order's way from its estimate, through the scheduler, to a worker; and again, if that worker dies meanwhile. */
final class ReplicaPlacement implements Placement.Placing, Workload {
    private static final int MAX_RESTARTS = 2;

    private final ScheduledPlacement placement;
    private final Placement.Order order;
    private final CrashSuspectState suspicion = new CrashSuspectState();
    private final CompletableFuture<Placement.Placed> result = new CompletableFuture<>();
    private volatile MemoryFootprint.@Nullable Estimate estimate;
    private final AtomicInteger restarts = new AtomicInteger();
    private volatile @Nullable Ticket ticket;
    /** Whether the ticket is given up because the estimate was of other files. */
    private volatile boolean stale;
    /** Whether it asks for no room beyond what the model is expected to take. */
    private volatile boolean modest;

    ReplicaPlacement(ScheduledPlacement placement, Placement.Order order) {
        this.placement = placement;
        this.order = order;
    }

    void start() {
        placement.estimate(order.source(), order.footprint()).whenComplete((made, failure) -> {
            if (failure == null) {
                estimate = made;
                modest = placement.quotaOf(order.model()).isPresent()
                        || made.peakBytes() > placement.capacity
                        || made.peakBytes() == made.size().expected();
                submit();
            } else {
                result.completeExceptionally(failure);
            }
        });
    }

    @Override
    public CompletableFuture<Placement.Placed> result() {
        return result;
    }

    @Override
    public Optional<Ticket> ticket() {
        return Optional.ofNullable(ticket);
    }

    @Override
    public Model model() {
        return order.model();
    }

    @Override
    public Demand.Need need() {
        return order.need();
    }

    @Override
    public long bytes() {
        MemoryFootprint.Estimate made = requireNonNull(estimate);
        return modest ? made.size().expected() : made.peakBytes();
    }

    @Override
    public int waitingRequests() {
        return order.waiting().getAsInt();
    }

    @Override
    public boolean mayBeHeld() {
        return order.mayBeHeld().getAsBoolean();
    }

    @Override
    public void held(String reason) {
        order.held().accept(reason);
    }

    @Override
    public void refused(String reason) {
        if (stale) {
            stale = false;
            start();
        } else if (!modest && !result.isDone() && isBeyondHelp()) {
            modest = true;
            submit();
        } else {
            result.completeExceptionally(new Unplaceable(reason));
        }
    }

    @Override
    public CompletionStage<Status> load(Reservation room) {
        int id = Integer.parseInt(room.host().id());
        Worker worker = placement.worker(id).orElse(null);
        if (worker == null) {
            return CompletableFuture.completedFuture(Status.waiting("the worker has died"));
        }
        order.history()
                .add(
                        PlacementHistory.Kind.PLACED,
                        order.source().version(),
                        id,
                        switch (order.need()) {
                            case FIRST ->
                                waitingRequests() > 0
                                        ? "requests wait for it"
                                        : "it is pinned, has changed, or was asked for";
                            case REPLICA -> "it has fewer copies than its replicas";
                            case BACKLOG -> "its requests keep waiting for a slot";
                        },
                        "");
        return worker.load(new LoadSpec(
                        order.source(), requireNonNull(estimate).size(), order.warnings(), suspicion.isolation()))
                .handle((copy, failure) -> failure == null ? loaded(copy, room) : failed(failure));
    }

    private void submit() {
        Ticket fresh = placement.scheduler.ticket(this);
        ticket = fresh;
        fresh.submit();
    }

    private boolean isBeyondHelp() {
        return requireNonNull(ticket).reasons().stream()
                .anyMatch(reason -> reason.plugin().equals(Profile.PREEMPTION)
                        && reason.status().code() == Status.Code.UNRESOLVABLE);
    }

    private Status loaded(Replica copy, Reservation room) {
        if (!copy.facts().stamp().includes(requireNonNull(estimate).stamp())) {
            // It may be part of one file and part of another.
            copy.release();
            if (restarts.incrementAndGet() > MAX_RESTARTS) {
                return failed(new ModelException("its files keep changing while it loads"));
            }
            stale = true;
            return Status.unresolvable("the files have changed");
        }
        long bytes = copy.facts().bytes();
        order.footprint().measured(copy.facts(), placement.timers.nanoTime());
        if (bytes > placement.capacity) {
            copy.release();
            return Status.unresolvable(
                    "it took " + bytes + " bytes when it was loaded, and --memory is " + placement.capacity + " bytes");
        }
        long quota = placement.quotaOf(order.model()).orElse(Long.MAX_VALUE);
        if (bytes > quota) {
            copy.release();
            return Status.unresolvable("it took " + bytes
                    + " bytes when it was loaded, and the memory quota of its framework is " + quota + " bytes");
        }
        copy.gone().thenRun(room::freed);
        result.complete(new Placement.Placed(copy, occupant -> room.settle(bytes, occupant)));
        return Status.success();
    }

    private Status failed(Throwable failure) {
        if (failure instanceof WorkerLoss loss && !suspicion.isProvenBy(loss)) {
            return Status.waiting(String.valueOf(loss.getMessage()));
        }
        result.completeExceptionally(failure);
        return Status.unresolvable("the load failed");
    }
}
