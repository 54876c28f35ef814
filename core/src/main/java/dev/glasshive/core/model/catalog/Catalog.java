package dev.glasshive.core.model.catalog;

import dev.glasshive.common.Text;
import dev.glasshive.core.execution.queue.BatchQueue;
import dev.glasshive.core.model.ModelState;
import dev.glasshive.core.model.VersionKey;
import dev.glasshive.core.model.lifecycle.ModelEvent;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.metrics.ModelMetrics;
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
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds a model by the name and version that a caller sends. A {@link Registrar} fills it. No method blocks. */
public final class Catalog {
    final Map<String, ModelEntry> models = new ConcurrentHashMap<>();

    /** The models that another node has registered, until this node has read their files. */
    private final Map<String, CompletableFuture<?>> arriving = new ConcurrentHashMap<>();

    /** Ends a step that concerns such a model, so that it does not wait for the files with a lock held. */
    private static final class StillArriving extends RuntimeException {
        private static final long serialVersionUID = 1;
        final transient CompletableFuture<?> arrival;

        StillArriving(CompletableFuture<?> arrival) {
            super(null, null, false, false);
            this.arrival = arrival;
        }
    }

    /** Starts a change, and starts it again once the model has arrived, if {@link #checkArrived} has ended it. */
    public static <T> CompletableFuture<T> retryOnArrival(Supplier<CompletableFuture<T>> change) {
        return change.get()
                .exceptionallyCompose(failure -> failure.getCause() instanceof StillArriving wait
                        ? wait.arrival.thenCompose(arrived -> retryOnArrival(change))
                        : CompletableFuture.failedFuture(failure));
    }

    /** A change calls this for each name that it decides by, so that it takes every earlier registration into account. */
    public void checkArrived(String name) {
        CompletableFuture<?> arrival = arriving.get(name);
        if (arrival != null && !has(name)) {
            throw new StillArriving(arrival);
        }
    }

    void expect(String name, CompletableFuture<?> registration) {
        CompletableFuture<Boolean> arrival = new CompletableFuture<>();
        arriving.put(name, arrival);
        registration.whenComplete((result, failure) -> {
            arriving.remove(name, arrival);
            arrival.complete(true);
        });
    }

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
        return lookUp(reference.key()).isPresent();
    }

    /** As {@link #find}, without a refusal. */
    public Optional<ModelVersion> lookUp(VersionKey key) {
        return Optional.ofNullable(models.get(key.name())).map(entry -> versionOf(entry, key.version()));
    }

    public Optional<ModelEntry> lookUpModel(String name) {
        return Optional.ofNullable(models.get(name));
    }

    public ModelEntry entry(String name) {
        ModelEntry entry = models.get(name);
        if (entry == null) {
            throw new Refusal(Outcome.NOT_FOUND, "there is no model " + Text.quote(name));
        }
        return entry;
    }

    /** An empty {@code label} means the default version. */
    public ModelVersion find(String name, String label) {
        ModelEntry exact = models.get(name);
        ModelEntry entry = exact == null ? entry(normalised(name)) : exact;
        ModelVersion version = versionOf(entry, label);
        if (version == null) {
            throw new Refusal(
                    Outcome.NOT_FOUND,
                    "model " + Text.quote(name) + " has no version " + Text.quote(label) + "; it has "
                            + entry.labels());
        }
        return version;
    }

    public ModelVersion find(VModelReferences.Reference reference) {
        return find(reference.model(), reference.versionText());
    }

    /** Empty if the version has gone. */
    public Optional<ModelMetrics.Meters> metersOf(String name, String label) {
        return lookUp(new VersionKey(name, label)).map(ModelVersion::meters);
    }

    public void forEach(Consumer<ModelVersion> action) {
        versions().forEach(action);
    }

    public long countFailed() {
        return versions()
                .filter(version -> version.status().state() == ModelState.LOAD_FAILED)
                .count();
    }

    /** The last use of the loaded version that has been idle for longest. */
    public Optional<Long> oldestUseNanos() {
        return versions()
                .flatMap(version -> version.queue().stream())
                .map(BatchQueue::lastUsedNanos)
                .min((a, b) -> Long.signum(a - b));
    }

    /** An event for each version, if the model is still this owner's. */
    public List<Event> presentState(String name, Owner owner) {
        ModelEntry entry = models.get(name);
        return entry == null || !owner.equals(entry.snapshot().owner())
                ? List.of()
                : entry.versions().stream()
                        .map(version ->
                                entry.shared.effects().publisher.stateOf(version, owner, version.status(), true))
                        .toList();
    }

    /** Every version of every model, by name and then version. */
    public List<ModelVersion> all() {
        return new TreeMap<>(models)
                .values().stream().flatMap(entry -> entry.versions().stream()).toList();
    }

    /** Frees every model. */
    public void close() {
        models.values().forEach(entry -> entry.apply(new ModelEvent.Unloaded("is not served: the server has stopped")));
    }

    /** The files of a model's versions that may lie outside its folder, as far as they are known. */
    List<Path> dataFilesOf(String name) {
        ModelEntry entry = models.get(name);
        List<Path> files = new ArrayList<>(0);
        if (entry != null) {
            for (ModelVersion version : entry.versions()) {
                files.add(version.source().file());
                files.addAll(version.scheduled.footprint.dataFiles());
            }
        }
        return files;
    }

    /** A label also matches another spelling of its number, such as {@code v2} for {@code 2}. */
    private static @Nullable ModelVersion versionOf(ModelEntry entry, String label) {
        if (label.isEmpty()) {
            return entry.defaultVersion();
        }
        List<ModelVersion> versions = entry.versions();
        for (ModelVersion version : versions) {
            if (version.key().version().equals(label)) {
                return version;
            }
        }
        OptionalLong number = Repository.parseVersion(label);
        return versions.stream()
                .filter(version -> number.isPresent()
                        && number.equals(Repository.parseVersion(version.key().version())))
                .findFirst()
                .orElse(null);
    }

    private Stream<ModelVersion> versions() {
        return models.values().stream().flatMap(entry -> entry.versions().stream());
    }

    /** macOS stores an accent as a character of its own, which looks the same and compares as different. */
    private String normalised(String name) {
        return Stream.of(Normalizer.Form.NFC, Normalizer.Form.NFD)
                .map(form -> Normalizer.normalize(name, form))
                .filter(models::containsKey)
                .findFirst()
                .orElse(name);
    }
}
