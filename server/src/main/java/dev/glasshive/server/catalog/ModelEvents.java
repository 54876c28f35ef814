package dev.glasshive.server.catalog;

import dev.glasshive.scheduler.plugin.Model;
import dev.glasshive.server.events.Event;
import dev.glasshive.server.events.EventType;
import dev.glasshive.server.repository.ModelSource;
import dev.glasshive.server.support.Json;
import dev.glasshive.server.support.Text;
import java.util.List;
import java.util.Optional;

/** Tells a version's owner, and whoever follows the server, what happens to it. No method blocks. */
final class ModelEvents {
    private final ModelVersion version;
    /** A version that is to become the default loads before callers can reach it, and only its failure is news then. */
    private volatile boolean registered;

    ModelEvents(ModelVersion version) {
        this.version = version;
    }

    /** Callers can reach it from now on. It is no {@code news} if it was there when the server started. */
    void registered(boolean news) {
        registered = true;
        if (news) {
            stateChanged();
        }
    }

    /** Under the version's lock, so that the last event has the last state. */
    void stateChanged() {
        synchronized (version) {
            if (registered) {
                publish(state(false));
            }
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

    void failed(String reason) {
        publish(event(EventType.FAILURE, json -> json.writeStringField("reason", reason)));
    }

    void evicted(int worker, String reason, Optional<Model> forWhom) {
        publish(event(EventType.EVICTED, json -> {
            json.writeNumberField("worker", worker);
            json.writeStringField("reason", reason);
            if (forWhom.isPresent()) {
                json.writeStringField("for_model", forWhom.get().name());
            }
        }));
    }

    Event state(boolean reconciled) {
        ModelStatus status = version.status();
        return event(EventType.MODEL_UPDATE, json -> {
            json.writeStringField("state", Text.lowerCase(status.state()));
            if (!status.reason().isEmpty()) {
                json.writeStringField("reason", status.reason());
            }
            String hold = version.placeable.hold();
            if (!hold.isEmpty()) {
                json.writeStringField("held", hold);
            }
            if (reconciled) {
                json.writeBooleanField("reconciled", true);
            }
        });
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
