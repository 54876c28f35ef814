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

/** Tears frameworks down, on a call or after their failover timeout, and removes their models and vmodels. */
record Teardowns(Frameworks frameworks, FrameworkResources resources) {
    private static final Logger LOG = LoggerFactory.getLogger(Frameworks.class);
    private static final long RETRY_NANOS = TimeUnit.SECONDS.toNanos(10);

    /**
     * Tears a framework down. {@code accepted} runs once the framework's record is deleted, and {@code ending} ends its
     * stream once its models are removed.
     */
    CompletableFuture<?> tearDown(Framework framework, Runnable accepted, Consumer<Subscription> ending) {
        return CompletableFuture.supplyAsync(
                        () -> {
                            frameworks.table.store().atomically(() -> deleteRecord(frameworks.find(framework.id())));
                            return finishTeardown(framework, accepted, ending);
                        },
                        frameworks.thread)
                .thenCompose(cleared -> cleared);
    }

    /** Starts the framework's failover timeout, if it has one, has no stream, and last subscribed on this node. */
    void awaitFailover(Framework framework) {
        framework.stored.failoverTimeout().ifPresent(timeout -> failOverIn(framework, timeout.toNanos()));
    }

    /** Removes an owner's vmodels and models. The future completes after the first attempt; a failed one is retried. */
    CompletableFuture<?> removeResources(Owner owner) {
        return resources.removeAll(owner).handle((done, failure) -> {
            if (failure == null) {
                frameworks.events.forget(owner);
            } else if (!frameworks.closed) {
                LOG.error(
                        "the models of framework {} have not all gone yet: {}",
                        owner.id(),
                        Refusal.of(failure).getMessage());
                frameworks.after(RETRY_NANOS, () -> removeResources(owner));
            }
            return true;
        });
    }

    private void failOverIn(Framework framework, long nanos) {
        Framework.Connection last = framework.connection;
        if (frameworks.closed || framework.isSubscribed() || !isActiveOnThisNode(framework)) {
            return;
        }
        framework.failover = frameworks.after(nanos, () -> {
            if (!frameworks.closed && framework.owner.isActive() && Objects.equals(framework.connection, last)) {
                failOver(framework);
            }
        });
    }

    private void failOver(Framework framework) {
        try {
            // The check is repeated in the transaction, since the framework may just have subscribed on another node.
            if (frameworks.table.store().atomically(() -> isActiveOnThisNode(framework) && deleteRecord(framework))) {
                finishTeardown(framework, () -> {}, stream -> {});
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

    private boolean isActiveOnThisNode(Framework framework) {
        return framework.owner.isActive() && frameworks.isOnThisNode(framework);
    }

    /**
     * The record is deleted before the models. If the server crashes in between, the next start finds models without an
     * owner and removes them.
     */
    private boolean deleteRecord(Framework framework) {
        frameworks.table.remove(framework.id());
        frameworks.all.remove(framework.id());
        return true;
    }

    private CompletableFuture<?> finishTeardown(Framework framework, Runnable accepted, Consumer<Subscription> ending) {
        framework.failover.cancel();
        accepted.run();
        return removeResources(framework.owner).thenRun(() -> framework.end(ending));
    }
}
