package dev.glasshive.server.catalog;

import static java.util.Objects.requireNonNull;

import dev.glasshive.inference.Outcome;
import dev.glasshive.server.repository.ModelSource;
import dev.glasshive.server.repository.Repository;
import dev.glasshive.server.request.Refusal;
import dev.glasshive.server.support.Text;
import dev.glasshive.server.telemetry.Attribution;
import dev.glasshive.server.telemetry.ModelTally;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;

/** Finds a model by the name and version that a caller sends, and follows the repository when asked to. */
public final class Catalog {
    private static final int MAX_PENDING_CHANGES = 256;

    private final Repository repository;
    private final Hosting hosting;
    private final Executor background;

    /** Each model's versions; a map is replaced whole and never changed. */
    private final Map<String, NavigableMap<Long, ModelVersion>> models = new ConcurrentHashMap<>();

    /** The pinned models that have never loaded. */
    private final Map<String, CompletableFuture<Boolean>> awaitedPins = new ConcurrentHashMap<>();

    /** The last change asked of each model, behind which the next one waits. */
    private final Map<String, CompletableFuture<?>> changes = new ConcurrentHashMap<>();

    private final Semaphore changePermits = new Semaphore(MAX_PENDING_CHANGES);

    public Catalog(Repository repository, Hosting hosting, Executor background) {
        this.repository = repository;
        this.hosting = hosting;
        this.background = background;
    }

    /** Reads the repository and starts loading the pinned models. The future completes when each has loaded once. */
    public CompletableFuture<?> open() throws IOException {
        repository.scan(name -> true).forEach((name, sources) -> {
            NavigableMap<Long, ModelVersion> versions = versionsFor(sources, Map.of());
            models.put(name, versions);
            refreshAll(sources, versions);
            if (latest(versions).source().settings().pinned()) {
                awaitedPins.put(name, new CompletableFuture<>());
            }
        });
        CompletableFuture<?> all = CompletableFuture.allOf(awaitedPins.values().toArray(CompletableFuture<?>[]::new));
        awaitedModels().forEach(name -> find(name, "").signature().thenRun(() -> markLoaded(name)));
        return all;
    }

    /** Frees every model. */
    public void close() {
        all().forEach(version -> version.unload("is not served: the server has stopped"));
    }

    public int modelCount() {
        return models.size();
    }

    /** The pinned models that keep the server from being ready. */
    public Set<String> awaitedModels() {
        return new TreeSet<>(awaitedPins.keySet());
    }

    /** An empty {@code version} means the highest. */
    public ModelVersion find(String name, String version) {
        NavigableMap<Long, ModelVersion> versions = versionMap(name);
        if (version.isEmpty()) {
            return latest(versions);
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

    /** Empty if there is no such version any more. */
    public Optional<Attribution> attributionOf(String name, String version) {
        return Optional.ofNullable(models.get(name))
                .map(versions -> versions.get(Repository.parseVersion(version).orElse(-1)))
                .map(ModelVersion::attribution);
    }

    /** In rising order. */
    public List<ModelVersion> versions(String name) {
        return List.copyOf(versionMap(name).values());
    }

    /** Every version of every model, by name and then version. */
    public List<ModelVersion> all() {
        return new TreeMap<>(models)
                .values().stream()
                        .flatMap(versions -> versions.values().stream())
                        .toList();
    }

    /**
     * Reads the model's files again and loads its highest version. Only if that succeeds do new versions appear and
     * vanished ones go, so a bad update leaves the model serving. An older version that fails, fails alone.
     */
    public CompletableFuture<?> load(String name) {
        return change(name, () -> {
            List<ModelSource> sources = scan(name);
            NavigableMap<Long, ModelVersion> before = models.getOrDefault(name, new TreeMap<>());
            NavigableMap<Long, ModelVersion> after = versionsFor(sources, before);
            List<ModelSource> older = sources.subList(0, sources.size() - 1);
            return latest(after)
                    .reload(sources.get(sources.size() - 1))
                    .whenComplete((signature, failure) -> {
                        if (failure == null || before.isEmpty()) {
                            models.put(name, after);
                            closeAllBut(before, after);
                        } else {
                            closeAllBut(after, before);
                        }
                    })
                    .thenRun(() -> markLoaded(name))
                    .thenCompose(loaded -> refreshAll(older, after).handle((all, failure) -> true));
        });
    }

    public CompletableFuture<?> unload(String name) {
        return change(name, () -> {
            versions(name).forEach(version -> version.unload("was unloaded; the repository API loads it again"));
            return CompletableFuture.completedFuture(true);
        });
    }

    private CompletableFuture<?> change(String name, Supplier<CompletableFuture<?>> step) {
        if (!changePermits.tryAcquire()) {
            throw Refusal.rejected(MAX_PENDING_CHANGES + " loads and unloads are pending; try again later");
        }
        CompletableFuture<?> change = changes.compute(name, (unused, previous) -> {
            CompletableFuture<Boolean> turn = previous == null
                    ? CompletableFuture.completedFuture(true)
                    : previous.handle((result, failure) -> true);
            return turn.thenComposeAsync(ignored -> step.get(), background);
        });
        return change.whenComplete((result, failure) -> {
            changes.remove(name, change);
            changePermits.release();
        });
    }

    private void markLoaded(String name) {
        CompletableFuture<Boolean> awaited = awaitedPins.remove(name);
        if (awaited != null) {
            awaited.complete(true);
        }
    }

    /** A model that has left the repository leaves the server here. */
    private List<ModelSource> scan(String name) {
        List<ModelSource> sources;
        try {
            sources = repository.scan(name::equals).get(name);
        } catch (IOException e) {
            throw new Refusal(Outcome.LOAD_FAILED, "the repository cannot be read: " + e);
        }
        if (sources == null) {
            NavigableMap<Long, ModelVersion> gone = models.remove(name);
            if (gone != null) {
                closeAllBut(gone, Map.of());
                markLoaded(name);
            }
            throw new Refusal(
                    Outcome.NOT_FOUND,
                    "the repository has no model " + Text.quote(name)
                            + (gone == null ? "" : " any more, so it has left the server"));
        }
        return sources;
    }

    private NavigableMap<Long, ModelVersion> versionMap(String name) {
        NavigableMap<Long, ModelVersion> versions = models.get(name);
        if (versions == null) {
            throw new Refusal(Outcome.NOT_FOUND, "there is no model " + Text.quote(name));
        }
        return versions;
    }

    private NavigableMap<Long, ModelVersion> versionsFor(List<ModelSource> sources, Map<Long, ModelVersion> known) {
        NavigableMap<Long, ModelVersion> versions = new TreeMap<>();
        ModelTally tally = known.values().stream()
                .findFirst()
                .map(version -> version.attribution().tally())
                .orElseGet(ModelTally::new);
        for (ModelSource source : sources) {
            ModelVersion version = known.get(source.version());
            versions.put(source.version(), version == null ? new ModelVersion(source, hosting, tally) : version);
        }
        return versions;
    }

    private static CompletableFuture<?> refreshAll(List<ModelSource> sources, Map<Long, ModelVersion> versions) {
        return CompletableFuture.allOf(sources.stream()
                .map(source -> requireNonNull(versions.get(source.version())).refresh(source))
                .toArray(CompletableFuture<?>[]::new));
    }

    private static void closeAllBut(Map<Long, ModelVersion> versions, Map<Long, ModelVersion> kept) {
        versions.forEach((number, version) -> {
            if (!kept.containsKey(number)) {
                version.close();
            }
        });
    }

    private static ModelVersion latest(NavigableMap<Long, ModelVersion> versions) {
        return versions.lastEntry().getValue();
    }
}
