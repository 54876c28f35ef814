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
 * Frameworks in a cluster. A framework's record names the node on which it last subscribed, and that node carries out its
 * calls and keeps its failover timeout. The leader takes over what a node has left undone.
 */
final class FrameworkHandoff {
    private static final Logger LOG = LoggerFactory.getLogger(FrameworkHandoff.class);
    private static final long SWEEP_NANOS = TimeUnit.SECONDS.toNanos(2);

    private final Frameworks frameworks;
    private final FrameworkRelay stations;
    private final Teardowns teardowns;
    /** Whose models the leader is clearing away. It belongs to the frameworks' thread. */
    private final Set<Owner> clearing = new HashSet<>();

    FrameworkHandoff(Frameworks frameworks, FrameworkRelay stations, Teardowns teardowns) {
        this.frameworks = frameworks;
        this.stations = stations;
        this.teardowns = teardowns;
    }

    void start() {
        frameworks.table.watchOthers(this::take);
        sweepLater();
    }

    /** For a call whose stream is not on this node. */
    CompletableFuture<byte[]> relay(FrameworkCall call, byte[] json, @Nullable String streamId) {
        // The subscription may be newer than this node's copy of the state.
        Supplier<Optional<String>> readNode =
                () -> call.frameworkId().map(frameworks.all::get).map(Framework::node);
        return CompletableFuture.supplyAsync(() -> frameworks.table.store().atomically(readNode), frameworks.thread)
                .thenCompose(home -> home.filter(node -> !node.equals(stations.nodeId()) && stations.isMember(node))
                        .map(node -> stations.relay(node, json, streamId))
                        .orElseGet(() -> frameworks.callHere(call, streamId)));
    }

    /** The store calls this, before it tells of anything that the framework owns. */
    private void take(String id, Optional<JsonFields> stored) {
        if (stored.isEmpty()) {
            Optional.ofNullable(frameworks.all.remove(id)).ifPresent(gone -> {
                gone.owner.deactivate();
                frameworks.thread.execute(() -> gone.end(stream ->
                        stream.fail("the framework has been torn down, by the operator or its failover timeout")));
            });
            return;
        }
        FrameworkRecord membership = FrameworkRecord.decode(stored.get());
        Framework framework = frameworks.all.computeIfAbsent(id, unused -> frameworks.restore(id, membership));
        framework.membership = membership;
        frameworks.thread.execute(() -> {
            framework.failover.cancel();
            if (frameworks.isStationedHere(framework)) {
                teardowns.awaitFailover(framework);
            } else {
                framework
                        .openLink()
                        .ifPresent(link -> link.subscription()
                                .fail("the framework is on the node " + Text.quote(framework.node())
                                        + " now: it has subscribed there, or this node was cut off"));
            }
        });
    }

    private void sweepLater() {
        frameworks.after(SWEEP_NANOS, () -> {
            if (!frameworks.closed) {
                sweepLater();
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
            } else if (stations.leads() && clearing.add(owner)) {
                teardowns
                        .clearAway(owner)
                        .thenRunAsync(
                                () -> clearing.removeIf(
                                        done -> !frameworks.events.owners().contains(done)),
                                frameworks.thread);
            }
        }
        try {
            frameworks.all.values().stream().filter(this::isStranded).forEach(this::adopt);
        } catch (StoreException e) {
            LOG.debug("a failover timeout is taken over later", e);
        }
    }

    private boolean isStranded(Framework framework) {
        FrameworkRecord membership = framework.membership;
        return stations.leads() && membership.failoverTimeout().isPresent() && !stations.isMember(membership.node());
    }

    private void adopt(Framework framework) {
        boolean adopted = frameworks.table.store().atomically(() -> {
            if (!isStranded(framework) || !framework.owner.isActive()) {
                return false;
            }
            FrameworkRecord known = framework.membership;
            frameworks.save(
                    framework,
                    new FrameworkRecord(known.name(), known.secretHash(), known.failoverTimeout(), stations.nodeId()));
            return true;
        });
        if (adopted) {
            teardowns.awaitFailover(framework);
        }
    }
}
