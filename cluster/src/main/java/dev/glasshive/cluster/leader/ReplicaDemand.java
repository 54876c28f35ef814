package dev.glasshive.cluster.leader;

import dev.glasshive.cluster.wire.Key;
import dev.glasshive.cluster.wire.PlaceReply;
import dev.glasshive.common.Backoff;
import dev.glasshive.common.Text;
import dev.glasshive.scheduler.Reservation;
import dev.glasshive.scheduler.Ticket;
import dev.glasshive.scheduler.Workload;
import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.Host;
import dev.glasshive.scheduler.plugin.Model;
import dev.glasshive.scheduler.plugin.Status;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** The wish for one copy, while the scheduler has it. */
final class ReplicaDemand implements Workload {
    private final TrackedModel model;
    private final LeaderController director;
    private final Demand.Need need;
    private final @Nullable Move move;
    private final Ticket ticket;

    /** The new copy is to be on that node, and to take the place of this one. */
    record Move(TrackedReplica from, TrackedNode to) {}

    private ReplicaDemand(TrackedModel model, Demand.Need need, @Nullable Move move) {
        this.model = model;
        this.director = model.director;
        this.need = need;
        this.move = move;
        this.ticket = director.scheduler.ticket(this);
    }

    static void place(TrackedModel model, Demand.Need need, @Nullable Move move) {
        ReplicaDemand order = new ReplicaDemand(model, need, move);
        model.order = order;
        order.ticket.submit();
    }

    void withdraw() {
        ticket.withdraw("it is no longer wanted");
    }

    @Override
    public Model model() {
        return model;
    }

    @Override
    public Demand.Need need() {
        return need;
    }

    @Override
    public long bytes() {
        return model.facts.getBytes();
    }

    @Override
    public int waitingRequests() {
        return model.askerCount();
    }

    /** A node's requests would wait without a word of why. */
    @Override
    public boolean mayBeHeld() {
        return false;
    }

    @Override
    public boolean accepts(Host host) {
        if (move != null && !(move.to.host.equals(host) && host.memory().shortfall(bytes()) == 0)) {
            return false;
        }
        TrackedNode node = director.nodes.get(host.id());
        Key key = model.facts.getKey();
        return equals(model.order)
                && node != null
                && !model.failedOn.contains(node.id)
                && !node.copies.containsKey(key)
                && !node.going.containsKey(key);
    }

    @Override
    public CompletionStage<Status> load(Reservation room) {
        TrackedNode node = director.nodes.get(room.host().id());
        if (!equals(model.order)) {
            return CompletableFuture.completedFuture(Status.unresolvable("it is no longer wanted"));
        }
        if (node == null
                || !node.host.equals(room.host())
                || !node.isUsable()
                || node.copies.containsKey(model.facts.getKey())) {
            return CompletableFuture.completedFuture(Status.waiting("the node has changed meanwhile"));
        }
        model.order = null;
        TrackedReplica copy = new TrackedReplica(model, node, room, null);
        copy.load();
        return copy.settled.thenApply(loaded -> {
            model.pause =
                    loaded || need == Demand.Need.FIRST ? null : Backoff.after(model.pause, director.timers.nanoTime());
            if (loaded && move != null) {
                director.post(() -> move.from.release("it has moved to the node " + Text.quote(node.id)));
            }
            return loaded ? Status.success() : Status.unresolvable("the load failed");
        });
    }

    @Override
    public void refused(String reason) {
        if (!equals(model.order)) {
            return;
        }
        model.order = null;
        if (need == Demand.Need.FIRST) {
            model.answer(PlaceReply.newBuilder().setUnplaceable(reason).build());
        } else if (need == Demand.Need.REPLICA || move != null) {
            model.pause = Backoff.after(model.pause, director.timers.nanoTime());
        }
        model.changed();
    }
}
