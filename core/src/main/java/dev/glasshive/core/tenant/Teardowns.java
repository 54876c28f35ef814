package dev.glasshive.core.tenant;

import dev.glasshive.common.Text;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.state.StoreException;
import dev.glasshive.core.tenant.event.Owner;
import dev.glasshive.core.tenant.event.Subscription;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Ends frameworks, on a call or when their failover timeout has passed, and clears away what they have owned. */
final class Teardowns {
    private static final Logger LOG = LoggerFactory.getLogger(Frameworks.class);
    private static final long RETRY_NANOS = TimeUnit.SECONDS.toNanos(10);

    private final Frameworks frameworks;
    private final FrameworkResources holdings;

    Teardowns(Frameworks frameworks, FrameworkResources holdings) {
        this.frameworks = frameworks;
        this.holdings = holdings;
    }

    /** {@code accepted} runs once its record has gone, and {@code ending} ends its stream once its models have. */
    CompletableFuture<?> tearDown(Framework framework, Runnable accepted, Consumer<Subscription> ending) {
        return CompletableFuture.supplyAsync(
                        () -> {
                            frameworks.table.store().atomically(() -> erase(frameworks.find(framework.id())));
                            return dismiss(framework, accepted, ending);
                        },
                        frameworks.thread)
                .thenCompose(cleared -> cleared);
    }

    /** Starts its failover timeout, if it has one, has no stream, and last subscribed on this node. */
    void awaitFailover(Framework framework) {
        framework.membership.failoverTimeout().ifPresent(timeout -> failOverIn(framework, timeout.toNanos()));
    }

    /** Completes after the first attempt, and tries again if that fails. */
    CompletableFuture<?> clearAway(Owner owner) {
        return holdings.giveUp(owner).handle((done, failure) -> {
            if (failure == null) {
                frameworks.events.forget(owner);
            } else if (!frameworks.closed) {
                LOG.error(
                        "the models of framework {} have not all gone yet: {}",
                        owner.id(),
                        Refusal.of(failure).getMessage());
                frameworks.after(RETRY_NANOS, () -> clearAway(owner));
            }
            return true;
        });
    }

    private void failOverIn(Framework framework, long nanos) {
        Framework.Link last = framework.link;
        if (frameworks.closed || framework.isSubscribed() || !isOursToEnd(framework)) {
            return;
        }
        framework.failover = frameworks.after(nanos, () -> {
            if (!frameworks.closed && framework.owner.isActive() && Objects.equals(framework.link, last)) {
                failOver(framework);
            }
        });
    }

    private void failOver(Framework framework) {
        try {
            // It may have subscribed on another node a moment ago.
            if (frameworks.table.store().atomically(() -> isOursToEnd(framework) && erase(framework))) {
                dismiss(framework, () -> {}, stream -> {});
                LOG.warn(
                        "framework {} ({}) is torn down: its failover timeout has passed",
                        Text.quote(framework.name()),
                        framework.id());
            }
        } catch (StoreException e) {
            LOG.error("{}", e.getMessage());
            failOverIn(framework, RETRY_NANOS);
        }
    }

    private boolean isOursToEnd(Framework framework) {
        return framework.owner.isActive() && frameworks.isStationedHere(framework);
    }

    /** Its record goes first. Whatever a crash then leaves has no owner, and is cleared away at the next start. */
    private boolean erase(Framework framework) {
        frameworks.table.remove(framework.id());
        frameworks.all.remove(framework.id());
        return true;
    }

    private CompletableFuture<?> dismiss(Framework framework, Runnable accepted, Consumer<Subscription> ending) {
        framework.failover.cancel();
        accepted.run();
        return clearAway(framework.owner).thenRun(() -> framework.end(ending));
    }
}
