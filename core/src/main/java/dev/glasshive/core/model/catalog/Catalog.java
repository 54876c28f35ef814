package dev.glasshive.core.model.catalog;

import dev.glasshive.cluster.wire.Key;
import dev.glasshive.common.Text;
import dev.glasshive.core.model.VersionKey;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.metrics.Attribution;
import dev.glasshive.core.repository.Repository;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.tenant.event.Event;
import dev.glasshive.core.tenant.event.Owner;
import java.nio.file.Path;
import java.text.Normalizer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Stream;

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

    public boolean has(VModelReferences.Reference reference) {
        return lookUp(reference.model(), reference.versionText()).isPresent();
    }

    /** As {@link #find}, without a refusal. */
    Optional<ModelVersion> lookUp(String name, String version) {
        try {
            return has(name) ? Optional.of(find(name, version)) : Optional.empty();
        } catch (Refusal absent) {
            return Optional.empty();
        }
    }

    public Optional<ModelVersion> lookUp(Key key) {
        return lookUp(key.getName(), key.getVersion());
    }

    public Optional<ModelVersion> lookUp(VersionKey key) {
        return lookUp(key.name(), key.version());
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
        ModelEntry entry = models.get(name);
        NavigableMap<Long, ModelVersion> versions = (entry == null ? entry(spelledOtherwise(name)) : entry).versions;
        if (version.isEmpty()) {
            return versions.lastEntry().getValue();
        }
        OptionalLong number = Repository.parseVersion(version);
        for (ModelVersion each : versions.descendingMap().values()) {
            if (each.source().versionName().equals(version)) {
                return each;
            }
        }
        return versions.values().stream()
                .filter(each -> number.isPresent()
                        && number.equals(Repository.parseVersion(each.source().versionName())))
                .findFirst()
                .orElseThrow(() -> new Refusal(
                        Outcome.NOT_FOUND,
                        "model " + Text.quote(name) + " has no version " + Text.quote(version) + "; it has "
                                + versions.values().stream()
                                        .map(each -> each.source().versionName())
                                        .toList()));
    }

    public ModelVersion find(VModelReferences.Reference reference) {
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
        versions().forEach(action);
    }

    public long countFailed() {
        return versions()
                .filter(version -> version.status().state() == ModelState.LOAD_FAILED)
                .count();
    }

    /** When the loaded version that has gone unused for longest was last used. */
    public Optional<Long> oldestUseNanos() {
        return versions().flatMap(version -> version.lastUsedNanos().stream()).min((a, b) -> Long.signum(a - b));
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

    /** The files of a model's versions that may lie outside its folder, as far as they are known. */
    List<Path> dataFilesOf(String name) {
        ModelEntry entry = models.get(name);
        List<Path> files = new ArrayList<>(0);
        if (entry != null) {
            for (ModelVersion version : entry.versions.values()) {
                files.add(version.source().file());
                files.addAll(version.placeable.footprint.dataFiles());
            }
        }
        return files;
    }

    /** Frees every model. */
    public void close() {
        forEach(version -> version.unload("is not served: the server has stopped"));
    }

    private Stream<ModelVersion> versions() {
        return models.values().stream().flatMap(entry -> entry.versions.values().stream());
    }

    /** macOS writes an accent as a character of its own, and nobody can see the difference. */
    private String spelledOtherwise(String name) {
        return Stream.of(Normalizer.Form.NFC, Normalizer.Form.NFD)
                .map(form -> Normalizer.normalize(name, form))
                .filter(models::containsKey)
                .findFirst()
                .orElse(name);
    }
}
