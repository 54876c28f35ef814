package dev.glasshive.core.tenant;

import dev.glasshive.common.Secrets;
import dev.glasshive.core.tenant.event.EventSink;
import dev.glasshive.core.tenant.event.Owner;
import dev.glasshive.core.tenant.event.Subscription;
import dev.glasshive.time.Timers;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One framework, connected or not. Only the frameworks' thread changes it, except that the store's watch also updates
 * {@link #stored}.
 */
public final class Framework {
    final Owner owner;
    volatile FrameworkRecord stored;
    /** The latest connection, which may have closed. */
    volatile @Nullable Connection connection;

    volatile Timers.Alarm failover = () -> {};

    private final FrameworkMetrics.Meters meters;

    /** An event stream, with the id that the framework's calls must carry while the stream is open. */
    record Connection(String id, Subscription subscription, EventSink sink) {
        boolean hasId(@Nullable String offered) {
            return offered != null && Secrets.match(offered, Secrets.hash(id));
        }

        boolean isOpen() {
            return !sink.closed().isDone();
        }
    }

    Framework(Owner owner, FrameworkRecord stored, FrameworkMetrics metrics) {
        this.owner = owner;
        this.stored = stored;
        owner.activate(stored.name());
        this.meters = metrics.open(this);
    }

    public String id() {
        return owner.id();
    }

    public String name() {
        return stored.name();
    }

    /** Returns the node on which the framework last subscribed, which is empty outside a cluster. */
    public String node() {
        return stored.node();
    }

    public int modelCount() {
        return owner.models().size();
    }

    public int vmodelCount() {
        return owner.vmodels().size();
    }

    public FrameworkMetrics.Meters meters() {
        return meters;
    }

    public boolean isSubscribed() {
        return openConnection().isPresent();
    }

    public long backlog() {
        Connection last = connection;
        return last == null ? 0 : last.subscription.backlog();
    }

    /** Ends the framework's stream, if it has one, and then closes its metric series. */
    void end(Consumer<Subscription> ending) {
        failover.cancel();
        Optional<Connection> open = openConnection();
        open.ifPresent(last -> ending.accept(last.subscription));
        open.<CompletableFuture<?>>map(last -> last.sink.closed())
                .orElse(CompletableFuture.completedFuture(true))
                .thenRun(meters::close);
    }

    /** Ends the framework's stream with an ERROR, if it has one. */
    void failStream(String message) {
        openConnection().ifPresent(open -> open.subscription.fail(message));
    }

    Optional<Connection> openConnection() {
        return Optional.ofNullable(connection).filter(Connection::isOpen);
    }
}
