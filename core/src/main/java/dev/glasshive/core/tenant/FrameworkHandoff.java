package dev.glasshive.core.tenant;

import dev.glasshive.common.Text;
import dev.glasshive.core.request.JsonFields;
import dev.glasshive.core.state.StoreException;
import dev.glasshive.core.tenant.event.Owner;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Coordinates frameworks across a cluster. A framework's record names the node on which it last subscribed. That node
 * executes the framework's calls and runs its failover timeout. The leader takes over what a lost node has left undone.
 */
final class FrameworkHandoff {
    private static final Logger LOG = LoggerFactory.getLogger(FrameworkHandoff.class);
    private static final long SWEEP_NANOS = TimeUnit.SECONDS.toNanos(2);

    private final Frameworks frameworks;
    private final FrameworkRelay cluster;
    private final Teardowns teardowns;
    /** The owners whose models the leader is removing. Only the frameworks' thread uses this set. */
    private final Set<Owner> clearing = new HashSet<>();

    FrameworkHandoff(Frameworks frameworks, FrameworkRelay cluster, Teardowns teardowns) {
        this.frameworks = frameworks;
        this.cluster = cluster;
        this.teardowns = teardowns;
    }

    void start() {
        frameworks.table.watchOthers(this::onStoreChange);
        scheduleSweep();
    }

    /** Sends a call to the node that has the framework's stream, or executes it here if no other node has. */
    CompletableFuture<byte[]> relay(FrameworkCall call, byte[] json, @Nullable String streamId) {
        // The read is a transaction, because the subscription may be newer than what this node has seen of the store.
        Supplier<Optional<String>> readNode =
                () -> call.frameworkId().map(frameworks.all::get).map(Framework::node);
        return CompletableFuture.supplyAsync(() -> frameworks.table.store().atomically(readNode), frameworks.thread)
                .thenCompose(home -> home.filter(node -> !node.equals(cluster.nodeId()) && cluster.isMember(node))
                        .map(node -> cluster.relay(node, json, streamId))
                        .orElseGet(() -> frameworks.callHere(call, streamId)));
    }

    /** Applies another node's change to a record. The store reports it before any model that the framework owns. */
    private void onStoreChange(String id, Optional<JsonFields> json) {
        if (json.isEmpty()) {
            Optional.ofNullable(frameworks.all.remove(id)).ifPresent(gone -> {
                gone.owner.deactivate();
                frameworks.thread.execute(() -> gone.end(stream ->
                        stream.fail("the framework has been torn down, by the operator or its failover timeout")));
            });
            return;
        }
        FrameworkRecord stored = FrameworkRecord.decode(json.get());
        Framework framework = frameworks.all.computeIfAbsent(id, unused -> frameworks.restore(id, stored));
        framework.stored = stored;
        frameworks.thread.execute(() -> {
            framework.failover.cancel();
            if (frameworks.isOnThisNode(framework)) {
                teardowns.awaitFailover(framework);
            } else {
                framework.failStream("the framework is on the node " + Text.quote(framework.node())
                        + " now: it has subscribed there, or this node was cut off");
            }
        });
    }

    private void scheduleSweep() {
        frameworks.after(SWEEP_NANOS, () -> {
            if (!frameworks.closed) {
                scheduleSweep();
                sweep();
            }
        });
    }

    private void sweep() {
        for (Owner owner : frameworks.events.owners()) {
            if (owner.isActive() || frameworks.table.has(owner.id())) {
                continue;
            }
            if (owner.models().isEmpty() && owner.vmodels().isEmpty()) {
                clearing.remove(owner);
                frameworks.events.forget(owner);
            } else if (cluster.leads() && clearing.add(owner)) {
                teardowns
                        .removeResources(owner)
                        .thenRunAsync(
                                () -> clearing.removeIf(
                                        done -> !frameworks.events.owners().contains(done)),
                                frameworks.thread);
            }
        }
        try {
            frameworks.all.values().stream().filter(this::hasLostItsNode).forEach(this::adopt);
        } catch (StoreException e) {
            LOG.debug("a failover timeout is taken over later", e);
        }
    }

    private boolean hasLostItsNode(Framework framework) {
        FrameworkRecord stored = framework.stored;
        return cluster.leads() && stored.failoverTimeout().isPresent() && !cluster.isMember(stored.node());
    }

    private void adopt(Framework framework) {
        boolean adopted = frameworks.table.store().atomically(() -> {
            if (!hasLostItsNode(framework) || !framework.owner.isActive()) {
                return false;
            }
            frameworks.save(framework, framework.stored.withNode(cluster.nodeId()));
            return true;
        });
        if (adopted) {
            teardowns.awaitFailover(framework);
        }
    }
}
