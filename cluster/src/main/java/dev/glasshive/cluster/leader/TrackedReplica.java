package dev.glasshive.cluster.leader;

import dev.glasshive.cluster.wire.CopyCommand;
import dev.glasshive.cluster.wire.CopyRecord;
import dev.glasshive.cluster.wire.Holding;
import dev.glasshive.cluster.wire.Key;
import dev.glasshive.cluster.wire.Use;
import dev.glasshive.core.model.placement.PlacementHistory;
import dev.glasshive.scheduler.Occupant;
import dev.glasshive.scheduler.Reservation;
import dev.glasshive.scheduler.plugin.Model;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One node's copy of one version, from the order for it, or the first report of it, until it has gone. */
final class TrackedReplica implements Occupant {
    private static final CopyRecord LOADING = CopyRecord.getDefaultInstance();

    final TrackedModel model;
    final TrackedNode node;
    /** Completes when its load has ended: true if well. */
    final CompletableFuture<Boolean> settled = new CompletableFuture<>();

    long bytes;
    float pressure;

    private final LeaderController director;
    private final Reservation room;
    /** As etcd has it, or is about to. */
    private @Nullable CopyRecord record;

    private long lastUsedNanos;
    private boolean busy;
    /** Whether callers may be sent to it: etcd has taken the leader's word for it, or its node has it. */
    private boolean announced;

    TrackedReplica(TrackedModel model, TrackedNode node, Reservation room, @Nullable CopyRecord recorded) {
        this.model = model;
        this.node = node;
        this.director = model.director;
        this.room = room;
        this.record = recorded;
        this.lastUsedNanos = director.timers.nanoTime();
        resize(room.bytes());
        node.copies.put(key(), this);
        model.copies.add(this);
    }

    boolean isLoaded() {
        return record != null && record.getState() == CopyRecord.State.LOADED;
    }

    boolean isAnnounced() {
        return announced;
    }

    /** One on a node that is impaired still serves, if it is loaded. */
    boolean takesRequests() {
        return node.isUsable() || (isLoaded() && !node.silent && !node.leaving);
    }

    /** etcd first, so that a leader that has been replaced starts nothing. */
    void load() {
        record = LOADING;
        director.effects
                .record(node.id, key(), Optional.of(LOADING))
                .whenComplete((stored, failure) -> director.post(() -> {
                    if (!isCurrent()) {
                        return;
                    }
                    if (failure != null && !announced) {
                        director.giveUpAll();
                        erase();
                        return;
                    }
                    announced = true;
                    command(CopyCommand.newBuilder().setAction(CopyCommand.Action.LOAD), this::erase);
                    model.changed();
                }));
    }

    void take(Holding holding) {
        CopyRecord reported = holding.getRecord();
        announced = true;
        if (!reported.equals(record)) {
            record = reported;
            director.effects.record(node.id, key(), Optional.of(reported));
        }
        if (isLoaded() || model.facts.getBytes() == 0) {
            model.facts = holding.getFacts();
        }
        if (reported.getState() != CopyRecord.State.LOADING) {
            resize(holding.getFacts().getBytes());
            room.settle(bytes, this);
            settled.complete(isLoaded());
        }
        model.changed();
    }

    void take(Use use, long now) {
        lastUsedNanos = now - use.getIdleNanos();
        busy = use.getBusy();
        pressure = use.getPressure();
        if (pressure >= 1) {
            director.balancer.watch(model);
        }
    }

    /** Has its node free it, but not for room. */
    void release(String why) {
        drop(CopyCommand.newBuilder().setAction(CopyCommand.Action.RELEASE).setReason(why));
    }

    /** Its node does not have it. */
    void erase() {
        if (isCurrent()) {
            detach();
            free();
        }
    }

    void free() {
        room.freed();
        settled.complete(false);
    }

    @Override
    public long lastUsedNanos() {
        return lastUsedNanos;
    }

    @Override
    public boolean isInUse() {
        return busy;
    }

    @Override
    public boolean isSpare() {
        return model.copies.indexOf(this) >= model.facts.getReplicas();
    }

    @Override
    public void evict(Optional<Model> forWhom) {
        drop(CopyCommand.newBuilder()
                .setAction(CopyCommand.Action.EVICT)
                .setReason(PlacementHistory.reasonForEvicting(forWhom))
                .setForModel(forWhom.map(Model::name).orElse("")));
    }

    private void drop(CopyCommand.Builder command) {
        if (!isCurrent()) {
            return;
        }
        node.going.put(key(), this);
        Runnable forget = () -> {
            if (node.going.remove(key(), this)) {
                node.wantsWhole = true;
                free();
            }
        };
        detach().whenComplete((deleted, failure) -> director.post(() -> {
            if (failure != null) {
                forget.run();
            } else if (equals(node.going.get(key()))) {
                command(command, forget);
            }
        }));
    }

    private CompletableFuture<?> detach() {
        node.copies.remove(key());
        model.copies.remove(this);
        node.bytes -= bytes;
        CompletableFuture<?> deleted =
                director.closed ? new CompletableFuture<>() : director.effects.record(node.id, key(), Optional.empty());
        model.changed();
        return deleted;
    }

    private void command(CopyCommand.Builder command, Runnable ifLost) {
        director.effects.command(node.id, command.setKey(key()).build()).exceptionally(failure -> {
            director.post(() -> {
                node.suspect();
                node.wantsWhole = true;
                ifLost.run();
            });
            return null;
        });
    }

    private void resize(long now) {
        node.bytes += now - bytes;
        bytes = now;
    }

    private boolean isCurrent() {
        return equals(node.copies.get(key()));
    }

    private Key key() {
        return model.facts.getKey();
    }
}
