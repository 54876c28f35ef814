package dev.glasshive.core.tenant.event;

import dev.glasshive.common.Text;
import dev.glasshive.core.request.Refusal;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** A framework as its models and vmodels see it: the names that it owns, and the log that their events go to. */
public final class Owner {
    private final String id;
    private final EventLog log;
    private final Set<String> models = ConcurrentHashMap.newKeySet();
    private final Set<String> vmodels = ConcurrentHashMap.newKeySet();
    private volatile String name = "";
    private volatile boolean active;

    Owner(String id, EventLog log) {
        this.id = id;
        this.log = log;
    }

    public String id() {
        return id;
    }

    /** Returns the framework's name, which is empty if a restart interrupted its teardown. */
    public String name() {
        return name;
    }

    public EventLog log() {
        return log;
    }

    /** Returns the names of the owner's models. The code that registers models keeps this set up to date. */
    public Set<String> models() {
        return models;
    }

    public Set<String> vmodels() {
        return vmodels;
    }

    /** Returns whether the owner may get new models and vmodels, which it may not once its teardown has begun. */
    public boolean isActive() {
        return active;
    }

    /** Throws a {@link Refusal} unless the owner is active. */
    public void checkActive() {
        if (!active) {
            throw Refusal.forbidden("the framework has been torn down");
        }
    }

    /** Throws a {@link Refusal} unless this is the {@code actual} owner, where null stands for the operator. */
    public void checkOwns(String kind, String subject, @Nullable Owner actual) {
        if (!equals(actual)) {
            throw Refusal.forbidden(kind + " " + Text.quote(subject) + " belongs to "
                    + (actual == null ? "the operator" : "another framework"));
        }
    }

    public void activate(String chosenName) {
        name = chosenName;
        active = true;
    }

    public void deactivate() {
        active = false;
    }
}
