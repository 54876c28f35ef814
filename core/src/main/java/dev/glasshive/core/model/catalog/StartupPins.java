package dev.glasshive.core.model.catalog;

import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** The pinned models that were there at start and have never loaded. They keep the server from being ready. */
public final class StartupPins {
    private final Set<String> names = ConcurrentHashMap.newKeySet();
    private final CompletableFuture<Boolean> none = new CompletableFuture<>();

    StartupPins() {}

    public Set<String> names() {
        return names.isEmpty() ? Set.of() : new TreeSet<>(names);
    }

    /** Completes when the last has gone. */
    public CompletableFuture<?> none() {
        return none;
    }

    void await(List<ModelEntry> pinned) {
        for (ModelEntry entry : pinned) {
            names.add(entry.name());
            entry.onLoad = () -> {
                if (entry.highest().status().state() == ModelState.LOADED) {
                    release(entry.name());
                }
            };
            entry.onLoad.run();
        }
    }

    /** It has loaded, or is no longer a pinned model that should. */
    void release(String name) {
        if (names.remove(name) && names.isEmpty()) {
            none.complete(true);
        }
    }
}
