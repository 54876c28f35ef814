package dev.glasshive.core.model.catalog;

import dev.glasshive.common.Timers;
import dev.glasshive.core.execution.Replica;
import dev.glasshive.core.execution.crash.WorkerLoss;
import dev.glasshive.core.model.placement.MemoryFootprint;
import dev.glasshive.core.model.placement.Placement;
import dev.glasshive.core.model.placement.PlacementHistory;
import dev.glasshive.core.model.placement.Unplaceable;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.scheduler.QueuePart;
import dev.glasshive.scheduler.Reason;
import dev.glasshive.scheduler.Ticket;
import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.Model;
import dev.glasshive.worker.host.ModelHost;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.function.IntSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A version as the scheduler knows it. It orders the version's copies, and keeps account of how that went. */
final class Placeable implements Model {
    final MemoryFootprint footprint = new MemoryFootprint();

    /** An update has its model's turn, so it fails, and is tried again later, where another load would be held. */
    volatile boolean updating;

    private final ModelVersion version;
    /** At most one for a first copy, and one for each residency's next. */
    private final List<Placement.Placing> pending = new CopyOnWriteArrayList<>();

    /** The order that was last refused, unless a copy has loaded since. */
    private volatile @Nullable Ticket refused;

    Placeable(ModelVersion version) {
        this.version = version;
    }

    @Override
    public String name() {
        return version.source().name();
    }

    @Override
    public long version() {
        return version.source().version();
    }

    @Override
    public String framework() {
        return version.entry.framework();
    }

    @Override
    public String type() {
        return version.loads.comingSource().settings().type();
    }

    /** So is one whose file is gone while a vmodel needs it, since it could not come back. */
    @Override
    public boolean isPinned() {
        return (version.loadsUnasked()
                        && version.loads.comingSource().settings().pinned())
                || version.orphaned;
    }

    @Override
    public Optional<String> quarantine() {
        return version.quarantineOfItsFile();
    }

    /** {@code waiting} counts the requests that wait for it. */
    Placement.Placing order(ModelSource from, Demand.Need need, IntSupplier waiting) {
        Timers timers = version.hosting.timers();
        long start = timers.nanoTime();
        Placement.Placing placing = version.hosting
                .placement()
                .place(new Placement.Order(
                        from,
                        this,
                        need,
                        footprint,
                        waiting,
                        version.warnings,
                        version.entry.history(),
                        () -> !updating,
                        reason -> version.events.held("the load of " + from.title() + " is held: " + reason)));
        pending.add(placing);
        return new Accounted(placing, placing.result().whenComplete((placed, failure) -> {
            pending.remove(placing);
            long nanos = timers.nanoTime() - start;
            if (failure == null) {
                noteLoaded(placed.copy(), nanos);
            } else if (!(failure instanceof Unplaceable)) {
                version.meters.loadFailed(nanos);
                note(
                        failure instanceof WorkerLoss
                                ? PlacementHistory.Kind.QUARANTINED
                                : PlacementHistory.Kind.LOAD_FAILED,
                        -1,
                        ModelHost.describe(failure));
            } else if (need != Demand.Need.BACKLOG) {
                refused = placing.ticket().orElse(null);
                note(PlacementHistory.Kind.UNPLACEABLE, -1, String.valueOf(failure.getMessage()));
            }
        }));
    }

    /** Those of its orders that the scheduler has. */
    List<Ticket> tickets() {
        return pending.stream().flatMap(placing -> placing.ticket().stream()).toList();
    }

    /** Why a load waits at the scheduler's gate; empty if none does. */
    String hold() {
        return Reason.summarise(tickets().stream()
                .filter(ticket -> ticket.part().equals(Optional.of(QueuePart.GATED)))
                .flatMap(ticket -> ticket.reasons().stream())
                .toList());
    }

    /** Those, or else the one that it last refused. */
    List<Ticket> unplaced() {
        List<Ticket> waiting = tickets();
        return waiting.isEmpty() ? Stream.ofNullable(refused).toList() : waiting;
    }

    /** {@code worker} is negative if it is not about one. */
    void note(PlacementHistory.Kind kind, int worker, String reason) {
        version.entry.history().add(kind, version(), worker, reason);
    }

    /** An order whose result comes once it has been accounted for. */
    private record Accounted(Placement.Placing placing, CompletableFuture<Placement.Placed> result)
            implements Placement.Placing {
        @Override
        public Optional<Ticket> ticket() {
            return placing.ticket();
        }
    }

    private void noteLoaded(Replica copy, long nanos) {
        refused = null;
        long bytes = copy.facts().bytes();
        version.meters.loadSucceeded(nanos, bytes);
        version.meters.memoryChanged(bytes);
        copy.gone().thenRun(() -> version.meters.memoryChanged(-bytes));
        note(
                PlacementHistory.Kind.LOADED,
                copy.worker().id(),
                "it takes " + bytes + " bytes, and was ready after " + TimeUnit.NANOSECONDS.toMillis(nanos) + " ms");
    }
}
