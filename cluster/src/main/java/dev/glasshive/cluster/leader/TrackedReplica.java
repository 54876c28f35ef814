package dev.glasshive.cluster.leader;

import dev.glasshive.cluster.wire.HeldReplica;
import dev.glasshive.cluster.wire.Key;
import dev.glasshive.cluster.wire.ReplicaCommand;
import dev.glasshive.cluster.wire.ReplicaRecord;
import dev.glasshive.cluster.wire.ReplicaUsage;
import dev.glasshive.core.model.placement.PlacementHistory;
import dev.glasshive.scheduler.Occupant;
import dev.glasshive.scheduler.Reservation;
import dev.glasshive.scheduler.plugin.Model;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The leader's record of one replica, from its placement or its first report until it has gone. */
final class TrackedReplica implements Occupant {
    private static final ReplicaRecord LOADING = ReplicaRecord.getDefaultInstance();

    final TrackedModel model;
    final TrackedNode node;
    /** Completes when the load has ended, with true if it has succeeded. */
    final CompletableFuture<Boolean> loadEnded = new CompletableFuture<>();

    long bytes;
    float pressure;

    private final LeaderController controller;
    private final Reservation reservation;
    /** The record that etcd has, or is about to get. */
    private @Nullable ReplicaRecord record;

    private long lastUsedNanos;
    private boolean busy;
    /** Whether callers may be sent here: etcd has stored the placement, or the node has reported the replica. */
    private boolean announced;

    TrackedReplica(TrackedModel model, TrackedNode node, Reservation reservation, @Nullable ReplicaRecord recorded) {
        this.model = model;
        this.node = node;
        this.controller = model.controller;
        this.reservation = reservation;
        this.record = recorded;
        this.lastUsedNanos = controller.timers.nanoTime();
        resize(reservation.bytes());
        node.replicas.put(key(), this);
        model.replicas.add(this);
    }

    boolean isLoaded() {
        return record != null && record.getState() == ReplicaRecord.State.LOADED;
    }

    boolean isAnnounced() {
        return announced;
    }

    /** A loaded replica still serves if its node is only impaired. */
    boolean takesRequests() {
        return node.isUsable() || (isLoaded() && !node.silent && !node.leaving);
    }

    /** Writes to etcd before it commands the node, so that a leader that has been replaced starts no load. */
    void load() {
        record = LOADING;
        controller
                .effects
                .record(node.id, key(), Optional.of(LOADING))
                .whenComplete((stored, failure) -> controller.post(() -> {
                    if (!isCurrent()) {
                        return;
                    }
                    if (failure != null && !announced) {
                        controller.abandonAll();
                        erase();
                        return;
                    }
                    announced = true;
                    command(ReplicaCommand.newBuilder().setAction(ReplicaCommand.Action.LOAD), this::erase);
                    model.changed();
                }));
    }

    void update(HeldReplica held) {
        ReplicaRecord reported = held.getRecord();
        announced = true;
        if (!reported.equals(record)) {
            record = reported;
            controller.effects.record(node.id, key(), Optional.of(reported));
        }
        if (isLoaded() || model.facts.getBytes() == 0) {
            model.facts = held.getFacts();
        }
        if (reported.getState() != ReplicaRecord.State.LOADING) {
            resize(held.getFacts().getBytes());
            reservation.settle(bytes, this);
            loadEnded.complete(isLoaded());
        }
        model.changed();
    }

    void update(ReplicaUsage usage, long now) {
        lastUsedNanos = now - usage.getIdleNanos();
        model.uses.record(lastUsedNanos);
        busy = usage.getBusy();
        pressure = usage.getPressure();
        if (pressure >= 1) {
            controller.balancer.watch(model);
        }
    }

    /** Tells the node to free the replica. This does not count as an eviction. */
    void release(String why) {
        drop(ReplicaCommand.newBuilder()
                .setAction(ReplicaCommand.Action.RELEASE)
                .setReason(why));
    }

    /** Forgets a replica that its node does not have. */
    void erase() {
        if (isCurrent()) {
            detach();
            free();
        }
    }

    void free() {
        reservation.freed();
        loadEnded.complete(false);
    }

    @Override
    public long lastUsedNanos() {
        return lastUsedNanos;
    }

    @Override
    public long reuseNanos() {
        return model.uses.intervalNanos();
    }

    @Override
    public boolean isInUse() {
        return busy;
    }

    @Override
    public boolean isSpare() {
        return model.replicas.indexOf(this) >= model.facts.getReplicas();
    }

    @Override
    public void evict(Optional<Model> forWhom, String plugin) {
        drop(ReplicaCommand.newBuilder()
                .setAction(ReplicaCommand.Action.EVICT)
                .setReason(PlacementHistory.reasonForEvicting(forWhom, plugin))
                .setForModel(forWhom.map(Model::name).orElse("")));
    }

    private void drop(ReplicaCommand.Builder command) {
        if (!isCurrent()) {
            return;
        }
        node.releasing.put(key(), this);
        Runnable forget = () -> {
            if (node.releasing.remove(key(), this)) {
                node.wantsFull = true;
                free();
            }
        };
        detach().whenComplete((deleted, failure) -> controller.post(() -> {
            if (failure != null) {
                forget.run();
            } else if (equals(node.releasing.get(key()))) {
                command(command, forget);
            }
        }));
    }

    private CompletableFuture<?> detach() {
        node.replicas.remove(key());
        model.replicas.remove(this);
        node.bytes -= bytes;
        CompletableFuture<?> deleted = controller.closed
                ? new CompletableFuture<>()
                : controller.effects.record(node.id, key(), Optional.empty());
        model.changed();
        return deleted;
    }

    private void command(ReplicaCommand.Builder command, Runnable onFailure) {
        controller.effects.command(node.id, command.setKey(key()).build()).exceptionally(failure -> {
            controller.post(() -> {
                node.suspect();
                node.wantsFull = true;
                onFailure.run();
            });
            return null;
        });
    }

    private void resize(long newBytes) {
        node.bytes += newBytes - bytes;
        bytes = newBytes;
    }

    private boolean isCurrent() {
        return equals(node.replicas.get(key()));
    }

    private Key key() {
        return model.facts.getKey();
    }
}
