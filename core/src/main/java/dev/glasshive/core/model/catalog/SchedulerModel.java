package dev.glasshive.core.model.catalog;

import dev.glasshive.core.model.ModelState;
import dev.glasshive.core.model.lifecycle.VersionSnapshot;
import dev.glasshive.core.model.placement.MemoryFootprint;
import dev.glasshive.core.model.placement.Placement;
import dev.glasshive.scheduler.QueuePart;
import dev.glasshive.scheduler.Reason;
import dev.glasshive.scheduler.Ticket;
import dev.glasshive.scheduler.plugin.Model;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A version as the scheduler's plugins see it, with the replicas that it has asked the scheduler for. */
final class SchedulerModel implements Model {
    final MemoryFootprint footprint = new MemoryFootprint();

    /** Those that are neither loaded nor refused yet. */
    final List<Placement.Placing> pending = new CopyOnWriteArrayList<>();

    /** The demand that was last refused, unless a replica has loaded since. */
    volatile @Nullable Ticket refused;

    private final ModelVersion version;

    SchedulerModel(ModelVersion version) {
        this.version = version;
    }

    @Override
    public String name() {
        return version.key().name();
    }

    @Override
    public long version() {
        return version.source().version();
    }

    @Override
    public String versionLabel() {
        return version.key().version();
    }

    @Override
    public String framework() {
        return version.entry.framework();
    }

    @Override
    public String type() {
        return version.snapshot().nextSource().settings().type();
    }

    @Override
    public boolean isPinned() {
        return version.snapshot().isProtectedFromEviction();
    }

    /** An update passes the gate, since it loads other files than the guilty ones. */
    @Override
    public Optional<String> quarantine() {
        VersionSnapshot now = version.snapshot();
        return now.status().state() == ModelState.QUARANTINED && !now.isUpdating()
                ? Optional.of(now.status().reason())
                : Optional.empty();
    }

    List<Ticket> tickets() {
        return pending.stream().flatMap(placing -> placing.ticket().stream()).toList();
    }

    /** Why a load waits at the scheduler's gate; empty if none does. */
    String whyHeld() {
        return Reason.summarise(tickets().stream()
                .filter(ticket -> ticket.part().equals(Optional.of(QueuePart.GATED)))
                .flatMap(ticket -> ticket.reasons().stream())
                .toList());
    }

    List<Ticket> unplaced() {
        List<Ticket> waiting = tickets();
        return waiting.isEmpty() ? Stream.ofNullable(refused).toList() : waiting;
    }
}
