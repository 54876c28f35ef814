package dev.glasshive.core.tenant;

import dev.glasshive.common.Secrets;
import dev.glasshive.common.Timers;
import dev.glasshive.core.tenant.event.EventSink;
import dev.glasshive.core.tenant.event.Owner;
import dev.glasshive.core.tenant.event.Subscription;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One framework, connected or not. Only the frameworks' thread changes it, but for the membership, which follows the store. */
public final class Framework {
    final Owner owner;
    volatile FrameworkRecord membership;
    /** Its latest, which may have closed. */
    volatile @Nullable Link link;

    volatile Timers.Alarm failover = () -> {};

    private final FrameworkMetrics.Meters meters;

    /** A stream, and the id that calls carry while it is open. */
    record Link(String id, Subscription subscription, EventSink outlet) {
        boolean hasId(@Nullable String offered) {
            return offered != null && Secrets.match(offered, Secrets.hash(id));
        }

        boolean isOpen() {
            return !outlet.closed().isDone();
        }
    }

    Framework(Owner owner, FrameworkRecord membership, FrameworkMetrics metrics) {
        this.owner = owner;
        this.membership = membership;
        owner.activate(membership.name());
        this.meters = metrics.open(this);
    }

    public String id() {
        return owner.id();
    }

    public String name() {
        return membership.name();
    }

    /** Where it last subscribed; empty outside a cluster. */
    public String node() {
        return membership.node();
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
        return openLink().isPresent();
    }

    public long backlog() {
        Link last = link;
        return last == null ? 0 : last.subscription.backlog();
    }

    /** Ends its stream, if it has one, and then its series. */
    void end(Consumer<Subscription> ending) {
        failover.cancel();
        Optional<Link> open = openLink();
        open.ifPresent(last -> ending.accept(last.subscription));
        open.<CompletableFuture<?>>map(last -> last.outlet.closed())
                .orElse(CompletableFuture.completedFuture(true))
                .thenRun(meters::close);
    }

    Optional<Link> openLink() {
        return Optional.ofNullable(link).filter(Link::isOpen);
    }
}
