package dev.glasshive.core.model.placement;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.glasshive.core.execution.LoadReturned;
import dev.glasshive.core.execution.LoadSpec;
import dev.glasshive.core.execution.Replica;
import dev.glasshive.core.execution.Worker;
import dev.glasshive.core.execution.crash.CrashSuspectState;
import dev.glasshive.core.execution.crash.WorkerLoss;
import dev.glasshive.core.model.Unplaceable;
import dev.glasshive.core.repository.source.Downloads;
import dev.glasshive.inference.ModelException;
import dev.glasshive.scheduler.FairTurns;
import dev.glasshive.scheduler.HostState;
import dev.glasshive.scheduler.Occupant;
import dev.glasshive.scheduler.Profile;
import dev.glasshive.scheduler.Reservation;
import dev.glasshive.scheduler.Ticket;
import dev.glasshive.scheduler.Workload;
import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.Model;
import dev.glasshive.scheduler.plugin.Status;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Carries out one order: estimates its memory, gets room from the scheduler, and loads it on a worker. It starts again if that worker dies. */
final class ReplicaPlacement implements Placement.Placing, Workload {
    private static final int MAX_RESTARTS = 2;

    /** A model of this size is expected to load slowly. */
    private static final long LARGE_BYTES = 64 << 20;

    private final ScheduledPlacement placement;
    private final Placement.Order order;
    private final CrashSuspectState suspectState = new CrashSuspectState();
    private final CompletableFuture<Placement.Placed> result = new CompletableFuture<>();
    private volatile MemoryFootprint.@Nullable Estimate estimate;
    private final AtomicInteger restarts = new AtomicInteger();
    private volatile @Nullable Ticket ticket;
    private volatile String hostGroup = "";
    /** Whether the ticket is given up because the estimate was of other files, or another worker is needed. */
    private volatile boolean stale;
    /** Whether it asks only for the loaded model's size, without the extra room that loading can need. */
    private volatile boolean withoutHeadroom;

    ReplicaPlacement(ScheduledPlacement placement, Placement.Order order) {
        this.placement = placement;
        this.order = order;
        result.whenComplete((placed, failure) -> {
            MemoryFootprint.Estimate estimated = estimate;
            if (failure != null && estimated != null) {
                placement.afterFailedLoad(order, estimated);
            }
        });
    }

    void start() {
        if (placement.downloads.isEmpty()) {
            inspect();
            return;
        }
        placement.downloads.get().fetch(order).whenComplete((files, failure) -> {
            if (failure == null) {
                keepWhileNeeded(files);
                inspect();
            } else {
                result.completeExceptionally(requireNonNullElse(failure.getCause(), failure));
            }
        });
    }

    private void keepWhileNeeded(Downloads.Lease files) {
        result.thenCompose(placed -> {
                    files.loaded(order.source().isPython());
                    return placed.replica().gone();
                })
                .whenComplete((gone, failure) -> files.release());
    }

    private void inspect() {
        placement
                .estimate(
                        order.source(),
                        order.footprint(),
                        order.need() == Demand.Need.FIRST,
                        FairTurns.Flow.of(order.model(), order.reuseInterval()))
                .whenComplete((estimated, failure) -> {
                    if (failure == null) {
                        estimate = estimated;
                        withoutHeadroom = placement.quotaOf(order.model()).isPresent()
                                || estimated.peakBytes() > placement.capacity
                                || estimated.peakBytes() == estimated.size().expected();
                        findHosts(estimated);
                    } else {
                        result.completeExceptionally(failure);
                    }
                });
    }

    private void findHosts(MemoryFootprint.Estimate estimated) {
        placement
                .hostGroupFor(
                        order,
                        estimated,
                        result.thenCompose(placed -> placed.replica().gone()))
                .whenComplete((group, failure) -> {
                    if (failure == null) {
                        hostGroup = group;
                        submit();
                    } else {
                        result.completeExceptionally(requireNonNullElse(failure.getCause(), failure));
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
    public Duration reuseInterval() {
        return order.reuseInterval();
    }

    @Override
    public boolean isSlow() {
        return order.footprint().lastLoadWasSlow
                || requireNonNull(estimate).size().expected() >= LARGE_BYTES;
    }

    @Override
    public String hostGroup() {
        return hostGroup;
    }

    @Override
    public long bytes() {
        MemoryFootprint.Estimate estimated = requireNonNull(estimate);
        return withoutHeadroom ? estimated.size().expected() : estimated.peakBytes();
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
        } else if (!withoutHeadroom && !result.isDone() && evictionCannotHelp()) {
            withoutHeadroom = true;
            submit();
        } else {
            result.completeExceptionally(new Unplaceable(reason));
        }
    }

    @Override
    public CompletionStage<Status> load(Reservation reservation) {
        int id = Integer.parseInt(reservation.host().id());
        Worker worker = placement.worker(id).orElse(null);
        if (worker == null) {
            return CompletableFuture.completedFuture(Status.waiting("the worker has died"));
        }
        order.history()
                .add(
                        PlacementHistory.Kind.PLACED,
                        order.source().versionName(),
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
        long start = placement.timers.nanoTime();
        return worker.load(new LoadSpec(
                        order.source(),
                        runtime(),
                        requireNonNull(estimate).stamp(),
                        requireNonNull(estimate).size(),
                        order.warnings(),
                        suspectState.isolation()))
                .handle((replica, failure) -> {
                    order.footprint().lastLoadWasSlow =
                            placement.timers.nanoTime() - start > HostState.SLOW_LOAD.toNanos();
                    return failure == null ? loaded(replica, reservation) : failed(failure);
                });
    }

    private String runtime() {
        return requireNonNull(estimate).runtime();
    }

    private void submit() {
        Ticket fresh = placement.scheduler.ticket(this);
        ticket = fresh;
        fresh.submit();
    }

    private boolean evictionCannotHelp() {
        return requireNonNull(ticket).reasons().stream()
                .anyMatch(reason -> reason.plugin().equals(Profile.PREEMPTION)
                        && reason.status().code() == Status.Code.UNRESOLVABLE);
    }

    private Status loaded(Replica replica, Reservation reservation) {
        if (!replica.facts().stamp().includes(requireNonNull(estimate).stamp())) {
            // The files changed during the load, so the replica may hold parts of both.
            replica.release();
            if (restarts.incrementAndGet() > MAX_RESTARTS) {
                return failed(new ModelException("its files keep changing while it loads"));
            }
            stale = true;
            return Status.unresolvable("the files have changed");
        }
        long bytes = replica.facts().bytes();
        order.footprint().measured(runtime(), replica.facts(), placement.timers.nanoTime());
        if (bytes > placement.capacity) {
            replica.release();
            return Status.unresolvable(
                    "it took " + bytes + " bytes when it was loaded, and --memory is " + placement.capacity + " bytes");
        }
        long quota = placement.quotaOf(order.model()).orElse(Long.MAX_VALUE);
        if (bytes > quota) {
            replica.release();
            return Status.unresolvable("it took " + bytes
                    + " bytes when it was loaded, and the memory quota of its framework is " + quota + " bytes");
        }
        placement.afterLoad(order, requireNonNull(estimate));
        ReplicaGrowth growth = new ReplicaGrowth(order, reservation);
        replica.gone().thenRun(() -> {
            reservation.freed();
            growth.end();
        });
        Consumer<Occupant> occupy = occupant -> {
            reservation.settle(bytes, occupant);
            replica.watchGrowth(growth::report);
        };
        result.complete(new Placement.Placed(replica, runtime(), occupy, growth::chargedBytes));
        return Status.success();
    }

    private Status failed(Throwable failure) {
        if (failure instanceof LoadReturned) {
            stale = true;
            return Status.unresolvable(String.valueOf(failure.getMessage()));
        }
        if (failure instanceof WorkerLoss loss && !suspectState.isProvenBy(loss)) {
            return Status.waiting(String.valueOf(loss.getMessage()));
        }
        result.completeExceptionally(failure);
        return Status.unresolvable("the load failed");
    }
}
