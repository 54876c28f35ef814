package dev.glasshive.server.catalog;

import dev.glasshive.inference.Outcome;
import dev.glasshive.server.events.Event;
import dev.glasshive.server.events.Owner;
import dev.glasshive.server.repository.Repository;
import dev.glasshive.server.request.Refusal;
import dev.glasshive.server.support.Text;
import dev.glasshive.server.telemetry.Attribution;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/** Finds a model by the name and version that a caller sends. A {@link Registrar} fills it. No method blocks. */
public final class Catalog {
    final Map<String, ModelEntry> models = new ConcurrentHashMap<>();

    public int modelCount() {
        return models.size();
    }

    /** A live view, in no order. */
    public Collection<ModelEntry> entries() {
        return Collections.unmodifiableCollection(models.values());
    }

    public boolean has(String name) {
        return models.containsKey(name);
    }

    public ModelEntry entry(String name) {
        ModelEntry entry = models.get(name);
        if (entry == null) {
            throw new Refusal(Outcome.NOT_FOUND, "there is no model " + Text.quote(name));
        }
        return entry;
    }

    /** An empty {@code version} means the highest. */
    public ModelVersion find(String name, String version) {
        NavigableMap<Long, ModelVersion> versions = entry(name).versions;
        if (version.isEmpty()) {
            return versions.lastEntry().getValue();
        }
        ModelVersion found = versions.get(Repository.parseVersion(version).orElse(-1));
        if (found == null) {
            throw new Refusal(
                    Outcome.NOT_FOUND,
                    "model " + Text.quote(name) + " has no version " + Text.quote(version) + "; it has "
                            + versions.keySet());
        }
        return found;
    }

    public ModelVersion find(Claims.Reference reference) {
        return find(reference.model(), reference.versionText());
    }

    /** Empty if there is no such version any more. */
    public Optional<Attribution> attributionOf(String name, String version) {
        return Optional.ofNullable(models.get(name))
                .map(entry ->
                        entry.versions.get(Repository.parseVersion(version).orElse(-1)))
                .map(found -> found.meters.attribution());
    }

    public void forEach(Consumer<ModelVersion> action) {
        models.values().forEach(entry -> entry.versions.values().forEach(action));
    }

    /** An event for each version, if the model is still this owner's. */
    public List<Event> presentState(String name, Owner owner) {
        ModelEntry entry = models.get(name);
        return entry == null || !owner.equals(entry.owner)
                ? List.of()
                : entry.versions().stream()
                        .map(version -> version.events.state(true))
                        .toList();
    }

    /** Every version of every model, by name and then version. */
    public List<ModelVersion> all() {
        return new TreeMap<>(models)
                .values().stream()
                        .flatMap(entry -> entry.versions.values().stream())
                        .toList();
    }

    /** The external data of a model's versions, as far as it is known. */
    List<Path> dataFilesOf(String name) {
        ModelEntry entry = models.get(name);
        List<Path> files = new ArrayList<>(0);
        if (entry != null) {
            entry.versions.values().forEach(version -> files.addAll(version.placeable.footprint.dataFiles()));
        }
        return files;
    }

    /** Frees every model. */
    public void close() {
        forEach(version -> version.unload("is not served: the server has stopped"));
    }
}
