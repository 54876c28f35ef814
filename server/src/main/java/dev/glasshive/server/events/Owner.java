package dev.glasshive.server.events;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** A framework, as far as its models and vmodels are concerned: what it has, and where it is told of them. */
public final class Owner {
    private final String id;
    private final Feed feed;
    private final Set<String> models = ConcurrentHashMap.newKeySet();
    private final Set<String> vmodels = ConcurrentHashMap.newKeySet();
    private volatile String name = "";
    private volatile boolean active;

    Owner(String id, Feed feed) {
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

    public Feed feed() {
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

    public void activate(String chosenName) {
        name = chosenName;
        active = true;
    }

    public void deactivate() {
        active = false;
    }
}
