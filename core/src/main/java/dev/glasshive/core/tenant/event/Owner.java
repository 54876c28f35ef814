package dev.glasshive.core.tenant.event;

import dev.glasshive.common.Text;
import dev.glasshive.core.request.Refusal;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** A framework, as far as its models and vmodels are concerned: what it has, and where it is told of them. */
public final class Owner {
    private final String id;
    private final EventLog feed;
    private final Set<String> models = ConcurrentHashMap.newKeySet();
    private final Set<String> vmodels = ConcurrentHashMap.newKeySet();
    private volatile String name = "";
    private volatile boolean active;

    Owner(String id, EventLog feed) {
        this.id = id;
        this.feed = feed;
    }

    public String id() {
        return id;
    }

    /** Empty for one whose teardown a restart has cut short. */
    public String name() {
        return name;
    }

    public EventLog feed() {
        return feed;
    }

    /** Their names. Whoever keeps the models keeps this too. */
    public Set<String> models() {
        return models;
    }

    public Set<String> vmodels() {
        return vmodels;
    }

    /** Whether it may get anything new. */
    public boolean isActive() {
        return active;
    }

    /** Throws a {@link Refusal} unless it is. */
    public void checkActive() {
        if (!active) {
            throw Refusal.forbidden("the framework has been torn down");
        }
    }

    /** Throws a {@link Refusal} unless it is the {@code actual} owner of a model or vmodel, which is null for the operator. */
    public void checkOwns(String kind, String itsName, @Nullable Owner actual) {
        if (!equals(actual)) {
            throw Refusal.forbidden(kind + " " + Text.quote(itsName) + " belongs to "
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
