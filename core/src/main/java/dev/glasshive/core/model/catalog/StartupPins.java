package dev.glasshive.core.model.catalog;

import dev.glasshive.core.model.ModelState;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** The pinned models that were there at start and have never loaded. They keep the server from being ready. */
public final class StartupPins {
    private final Set<String> names = ConcurrentHashMap.newKeySet();
    private final CompletableFuture<Boolean> none = new CompletableFuture<>();

    public Set<String> names() {
        return names.isEmpty() ? Set.of() : new TreeSet<>(names);
    }

    /** Completes when the last one is no longer awaited. */
    public CompletableFuture<?> none() {
        return none;
    }

    void await(List<ModelEntry> pinned) {
        pinned.forEach(entry -> names.add(entry.name()));
        pinned.forEach(this::review);
    }

    /** Stops waiting for a model that has loaded on some node, has been unloaded or removed, or is no longer pinned. */
    void review(ModelEntry entry) {
        if (names.contains(entry.name())) {
            ModelVersion version = entry.defaultVersion();
            ModelState state = version.status().state();
            boolean settled = state == ModelState.LOADED
                    || state == ModelState.UNLOADED
                    || !version.snapshot().isPinned();
            if (settled && names.remove(entry.name()) && names.isEmpty()) {
                none.complete(true);
            }
        }
    }
}
