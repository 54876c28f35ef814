package dev.glasshive.scheduler;

import static java.util.Objects.requireNonNull;

import dev.glasshive.scheduler.plugin.BindPlugin;
import dev.glasshive.scheduler.plugin.Demand;
import dev.glasshive.scheduler.plugin.Host;
import dev.glasshive.scheduler.plugin.Status;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;

/** Has the model loaded, once the copies that were evicted for it have really gone. */
final class LoadBinder implements BindPlugin {
    static final String NAME = "load";

    @Override
    public String name() {
        return NAME;
    }

    @Override
    public CompletionStage<Status> bind(Demand demand, Host host) {
        Ticket ticket = (Ticket) demand;
        Reservation copy = requireNonNull(ticket.copy);
        CompletableFuture<Reservation> room = new CompletableFuture<>();
        CompletableFuture<Status> loaded = room.thenCompose(ticket.workload::load);
        copy.host.pool.awaitRoom(copy, () -> {
            copy.host.loading++;
            loaded.whenComplete((status, failure) -> copy.host.scheduler.change(() -> copy.host.loading--));
            room.complete(copy);
        });
        copy.host.pool.startLoads();
        return loaded;
    }
}
