package dev.glasshive.core.model.catalog;

import dev.glasshive.common.Text;
import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.model.ReplicaNotice;
import dev.glasshive.core.model.VersionKey;
import dev.glasshive.core.tenant.event.Event;
import dev.glasshive.core.tenant.event.EventBus;
import dev.glasshive.core.tenant.event.EventType;
import dev.glasshive.core.tenant.event.Owner;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Puts what happens to a version on the event streams of the server and of the version's owner. No method blocks. */
public final class ModelEventPublisher {
    private static final Logger LOG = LoggerFactory.getLogger(ModelVersion.class);

    private final EventBus events;
    private final ClusterPort cluster;

    private record Update(
            String name,
            String version,
            String state,
            @Nullable String reason,
            @Nullable String held,
            @Nullable Boolean reconciled) {}

    private record Failure(
            String name,
            String version,
            String reason,
            @Nullable String node) {}

    private record Eviction(
            String name,
            String version,
            @Nullable Integer worker,
            String reason,
            @Nullable String forModel,
            @Nullable String node) {}

    public ModelEventPublisher(EventBus events, ClusterPort cluster) {
        this.events = events;
        this.cluster = cluster;
    }

    void stateChanged(ModelVersion version, @Nullable Owner owner, ModelStatus status) {
        events.publish(owner, stateOf(version, owner, status, false));
    }

    Event stateOf(ModelVersion version, @Nullable Owner owner, ModelStatus status, boolean reconciled) {
        VersionKey key = version.key();
        return events.event(
                owner,
                EventType.MODEL_UPDATE,
                List.of(key.name()),
                new Update(
                        key.name(),
                        key.version(),
                        Text.lowerCase(status.state()),
                        Text.emptyToNull(status.reason()),
                        Text.emptyToNull(version.scheduled.whyHeld()),
                        reconciled ? true : null));
    }

    void gone(ModelVersion version, @Nullable Owner owner, String state, String reason) {
        VersionKey key = version.key();
        publish(key, owner, EventType.MODEL_UPDATE, new Update(key.name(), key.version(), state, reason, null, null));
    }

    /** Logs and publishes a failure, without notifying other nodes. */
    void broken(ModelVersion version, String reason) {
        LOG.error("{}", reason);
        happened(cluster.nodeId(), version, new ReplicaNotice.Failed(reason, Optional.empty()));
    }

    /** Publishes the notice, and sends it to the other nodes. */
    void happenedHere(ModelVersion version, ReplicaNotice notice) {
        happened(cluster.nodeId(), version, notice);
        cluster.announce(version.key(), notice);
    }

    /** {@code node} is empty outside a cluster. */
    void happened(String node, ModelVersion version, ReplicaNotice notice) {
        VersionKey key = version.key();
        Owner owner = version.entry.snapshot().owner();
        if (notice instanceof ReplicaNotice.Failed failed) {
            publish(
                    key,
                    owner,
                    EventType.FAILURE,
                    new Failure(key.name(), key.version(), failed.reason(), Text.emptyToNull(node)));
        } else if (notice instanceof ReplicaNotice.Evicted evicted) {
            publish(
                    key,
                    owner,
                    EventType.EVICTED,
                    new Eviction(
                            key.name(),
                            key.version(),
                            evicted.worker() < 0 ? null : evicted.worker(),
                            evicted.reason(),
                            Text.emptyToNull(evicted.forModel()),
                            Text.emptyToNull(node)));
        }
    }

    private void publish(VersionKey key, @Nullable Owner owner, EventType type, Record body) {
        events.publish(owner, events.event(owner, type, List.of(key.name()), body));
    }
}
