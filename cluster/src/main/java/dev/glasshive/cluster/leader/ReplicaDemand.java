package dev.glasshive.cluster.leader;

import dev.glasshive.cluster.wire.Key;
import dev.glasshive.cluster.wire.PlaceReply;
import dev.glasshive.common.Text;
import dev.glasshive.scheduler.Reservation;
import dev.glasshive.scheduler.Ticket;
import dev.glasshive.scheduler.Workload;
import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.Host;
import dev.glasshive.scheduler.plugin.Model;
import dev.glasshive.scheduler.plugin.Status;
import dev.glasshive.time.Backoff;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** The demand for one more replica, while it waits in the scheduler. */
final class ReplicaDemand implements Workload {
    private final TrackedModel model;
    private final LeaderController controller;
    private final Demand.Need need;
    private final @Nullable Move move;
    private final Duration reuseInterval;
    private final Ticket ticket;

    /** The new replica must be on the node {@code to}, and replaces the replica {@code from}. */
    record Move(TrackedReplica from, TrackedNode to) {}

    private ReplicaDemand(TrackedModel model, Demand.Need need, @Nullable Move move) {
        this.model = model;
        this.controller = model.controller;
        this.need = need;
        this.move = move;
        this.reuseInterval = model.uses.sinceLastUse(controller.timers.nanoTime());
        this.ticket = controller.scheduler.ticket(this);
    }

    static void place(TrackedModel model, Demand.Need need, @Nullable Move move) {
        ReplicaDemand demand = new ReplicaDemand(model, need, move);
        model.demand = demand;
        demand.ticket.submit();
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
        return model.waiterCount();
    }

    @Override
    public Duration reuseInterval() {
        return reuseInterval;
    }

    /** A held demand would keep another node's requests waiting, and that node could not say why. */
    @Override
    public boolean mayBeHeld() {
        return false;
    }

    @Override
    public boolean accepts(Host host) {
        if (move != null && !(move.to.host.equals(host) && host.memory().shortfall(bytes()) == 0)) {
            return false;
        }
        TrackedNode node = controller.nodes.get(host.id());
        Key key = model.facts.getKey();
        return equals(model.demand)
                && node != null
                && node.mayLoad(model)
                && !node.replicas.containsKey(key)
                && !node.releasing.containsKey(key);
    }

    @Override
    public CompletionStage<Status> load(Reservation reservation) {
        TrackedNode node = controller.nodes.get(reservation.host().id());
        if (!equals(model.demand)) {
            return CompletableFuture.completedFuture(Status.unresolvable("it is no longer wanted"));
        }
        if (node == null
                || !node.host.equals(reservation.host())
                || !node.isUsable()
                || node.replicas.containsKey(model.facts.getKey())) {
            return CompletableFuture.completedFuture(Status.waiting("the node has changed meanwhile"));
        }
        model.demand = null;
        TrackedReplica replica = new TrackedReplica(model, node, reservation, null);
        replica.load();
        return replica.loadEnded.thenApply(loaded -> {
            model.backoff = loaded || need == Demand.Need.FIRST
                    ? null
                    : Backoff.after(model.backoff, controller.timers.nanoTime());
            if (loaded && need == Demand.Need.FIRST) {
                // The replica may be evicted again before its node has reported this use.
                model.uses.record(controller.timers.nanoTime());
            }
            if (loaded && move != null) {
                controller.post(() -> move.from.release("it has moved to the node " + Text.quote(node.id)));
            }
            return loaded ? Status.success() : Status.unresolvable("the load failed");
        });
    }

    @Override
    public void refused(String reason) {
        if (!equals(model.demand)) {
            return;
        }
        model.demand = null;
        if (need == Demand.Need.FIRST) {
            model.answer(PlaceReply.newBuilder().setUnplaceable(reason).build());
        } else if (need == Demand.Need.REPLICA || move != null) {
            model.backoff = Backoff.after(model.backoff, controller.timers.nanoTime());
        }
        model.changed();
    }
}
