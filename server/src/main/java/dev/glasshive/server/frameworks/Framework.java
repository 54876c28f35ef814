package dev.glasshive.server.frameworks;

import dev.glasshive.server.events.Outlet;
import dev.glasshive.server.events.Owner;
import dev.glasshive.server.events.Subscription;
import dev.glasshive.server.support.Timers;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One framework, connected or not. Only the frameworks' thread changes it. */
public final class Framework {
    final Owner owner;
    volatile Membership membership;
    /** Its latest, which may have closed. */
    volatile @Nullable Link link;

    Timers.Alarm failover = () -> {};

    private final FrameworkMetrics.Meters meters;

    /** A stream, and the id that calls carry while it is open. */
    record Link(String id, Subscription subscription, Outlet outlet) {
        boolean isOpen() {
            return !outlet.closed().isDone();
        }
    }

    Framework(Owner owner, Membership membership, FrameworkMetrics metrics) {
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

    Optional<Link> openLink() {
        return Optional.ofNullable(link).filter(Link::isOpen);
    }
}
