package dev.glasshive.core.model.catalog;

import dev.glasshive.cluster.wire.Notice;
import dev.glasshive.common.Json;
import dev.glasshive.common.Text;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.tenant.event.Event;
import dev.glasshive.core.tenant.event.EventType;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Tells a version's owner, and whoever follows the server, what happens to it. No method blocks. */
final class ModelEvents {
    private static final Logger LOG = LoggerFactory.getLogger(ModelVersion.class);

    private final ModelVersion version;
    /** A version that is to become the default loads before callers can reach it, and only its failure is news then. */
    private volatile boolean registered;
    /** The state that its audience knows. */
    private volatile ModelStatus told = ModelStatus.COLD;

    ModelEvents(ModelVersion version) {
        this.version = version;
    }

    /** Callers can reach it from now on. It is no {@code news} if it was there when the server started. */
    void registered(boolean news) {
        told = version.status();
        registered = true;
        if (news) {
            stateChanged();
        }
    }

    /** Under the version's lock, so that the last event has the last state. */
    void stateChanged() {
        synchronized (version) {
            told = version.status();
            if (registered) {
                publish(state(false));
            }
        }
    }

    void stateMayHaveChanged() {
        if (!version.status().equals(told)) {
            stateChanged();
        }
    }

    /** The model is no longer this owner's, or nobody's at all. */
    void gone(String state, String reason) {
        if (registered) {
            publish(event(EventType.MODEL_UPDATE, json -> {
                json.writeStringField("state", state);
                json.writeStringField("reason", reason);
            }));
        }
    }

    void unregistered(String reason) {
        gone("unregistered", reason);
        registered = false;
    }

    /** By its files, which every node sees for itself. */
    void plainlyBroken(ModelStatus failure) {
        LOG.error("{}", failure.reason());
        failed(node(), failure.reason());
    }

    void failedHere(ModelStatus failure) {
        plainlyBroken(failure);
        announce(Notice.newBuilder()
                .setKind(Notice.Kind.FAILED)
                .setReason(failure.reason())
                .setState(version.own.equals(failure) ? failure.state().name() : ""));
    }

    void held(String reason) {
        failed(node(), reason);
        announce(Notice.newBuilder().setKind(Notice.Kind.FAILED).setReason(reason));
    }

    void evictedHere(int worker, String reason, String forModel) {
        evicted(node(), worker, reason, forModel);
        announce(Notice.newBuilder()
                .setKind(Notice.Kind.EVICTED)
                .setWorker(worker)
                .setReason(reason)
                .setForModel(forModel));
    }

    /** {@code node} is empty outside a cluster. */
    void failed(String node, String reason) {
        publish(event(EventType.FAILURE, json -> {
            json.writeStringField("reason", reason);
            Json.unlessEmpty(json, "node", node);
        }));
    }

    void evicted(String node, int worker, String reason, String forModel) {
        publish(event(EventType.EVICTED, json -> {
            json.writeNumberField("worker", worker);
            json.writeStringField("reason", reason);
            Json.unlessEmpty(json, "for_model", forModel);
            Json.unlessEmpty(json, "node", node);
        }));
    }

    Event state(boolean reconciled) {
        ModelStatus status = version.status();
        return event(EventType.MODEL_UPDATE, json -> {
            json.writeStringField("state", Text.lowerCase(status.state()));
            Json.unlessEmpty(json, "reason", status.reason());
            Json.unlessEmpty(json, "held", version.placeable.hold());
            if (reconciled) {
                json.writeBooleanField("reconciled", true);
            }
        });
    }

    private String node() {
        return version.hosting.fleet().nodeId();
    }

    void announce(Notice.Builder notice) {
        version.hosting.fleet().announce(notice.setKey(version.key()).build());
    }

    private void publish(Event event) {
        version.hosting.events().publish(version.entry.owner, event);
    }

    private Event event(EventType type, Json.Content fields) {
        ModelSource source = version.source();
        return version.hosting.events().event(version.entry.owner, type, List.of(source.name()), json -> {
            json.writeStringField("name", source.name());
            json.writeStringField("version", source.versionName());
            fields.writeTo(json);
        });
    }
}
