package dev.glasshive.core.model.catalog;

import dev.glasshive.common.Text;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.repository.Repository;
import dev.glasshive.core.request.Refusal;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One model's way from the versions that it has to those in the repository. A version that is to become the default
 * loads first, and only then do new versions appear and vanished ones go, so a bad update leaves the model serving. An
 * older version that fails, fails alone.
 */
final class Update {
    private static final Logger LOG = LoggerFactory.getLogger(Update.class);

    private final Registrar registrar;
    private final ModelEntry entry;
    private final List<ModelSource> sources;
    private final boolean asked;
    private final NavigableMap<Long, ModelVersion> before;
    private final NavigableMap<Long, ModelVersion> after = new TreeMap<>();

    /** If it was {@code asked} for, the highest version loads even if it is cold or has not changed. */
    Update(Registrar registrar, ModelEntry entry, List<ModelSource> sources, boolean asked) {
        this.registrar = registrar;
        this.entry = entry;
        this.sources = sources;
        this.asked = asked;
        this.before = entry.versions;
    }

    /** The result is what has kept a vanished version from going, if anything has. This blocks. */
    CompletableFuture<Optional<Refusal>> run() {
        ModelSource top = sources.get(sources.size() - 1);
        ModelVersion highest = versionOf(top);
        boolean switches = top.version() != before.lastKey();
        CompletableFuture<?> ready;
        if (!asked && highest.isCurrent(top)) {
            ready = CompletableFuture.completedFuture(true);
        } else if (asked || (!entry.unloaded && switches)) {
            ready = highest.loads.reload(top);
        } else {
            ready = highest.refresh(top);
        }
        return ready.whenComplete((done, failure) -> {
                    if (failure != null && !before.containsKey(top.version())) {
                        highest.close("has failed to load");
                    }
                })
                .thenComposeAsync(done -> finish(), registrar.threads)
                .exceptionallyComposeAsync(this::reviveOthers, registrar.threads);
    }

    private ModelVersion versionOf(ModelSource source) {
        return after.computeIfAbsent(
                source.version(),
                number -> Objects.requireNonNullElseGet(before.get(number), () -> registrar.newVersion(entry, source)));
    }

    private CompletableFuture<Optional<Refusal>> finish() {
        List<ModelSource> older = sources.subList(0, sources.size() - 1);
        older.forEach(this::versionOf);
        Optional<Refusal> obstacle = publish();
        // A pin may have moved or ended.
        registrar.hosting.placement().retryAll();
        entry.highest().loads.startIfPinned();
        return refresh(older).thenApply(all -> obstacle);
    }

    /** A load call ends the unloading of every version, even if the highest fails. */
    private CompletableFuture<Optional<Refusal>> reviveOthers(Throwable failure) {
        List<ModelSource> unloaded = before.values().stream()
                .filter(version -> asked && version.status().state() == ModelState.UNLOADED)
                .map(ModelVersion::source)
                .toList();
        return refresh(unloaded).thenCompose(all -> CompletableFuture.failedFuture(failure));
    }

    private CompletableFuture<Boolean> refresh(List<ModelSource> some) {
        return CompletableFuture.allOf(some.stream()
                        .filter(source -> !versionOf(source).isCurrent(source))
                        .map(source -> versionOf(source).refresh(source))
                        .toArray(CompletableFuture<?>[]::new))
                .handle((all, failure) -> true);
    }

    private Optional<Refusal> publish() {
        Optional<Refusal> obstacle = Optional.empty();
        NavigableMap<Long, ModelVersion> kept = new TreeMap<>(after);
        List<ModelVersion> gone = new ArrayList<>();
        synchronized (registrar.claims) {
            after.values().forEach(version -> version.orphaned = false);
            for (ModelVersion version : before.values()) {
                long number = version.source().version();
                if (after.containsKey(number)) {
                    continue;
                }
                List<String> vmodels = registrar.claims.vmodelsWith(
                        reference -> reference.model().equals(entry.name())
                                && reference.version().isPresent()
                                && reference
                                        .version()
                                        .equals(Repository.parseVersion(
                                                version.source().versionName())));
                if (vmodels.isEmpty()) {
                    gone.add(version);
                } else {
                    version.orphaned = true;
                    kept.put(number, version);
                    obstacle = Optional.of(Refusal.conflict(version.source().title()
                            + " has left the repository, but stays while these vmodels refer to it: "
                            + Text.quoteAll(vmodels)));
                }
            }
            entry.versions = kept;
        }
        after.forEach((number, version) -> {
            if (!before.containsKey(number)) {
                version.events.registered(true);
            }
        });
        gone.forEach(version -> version.close(Registrar.LEFT));
        if (!kept.keySet().equals(before.keySet())) {
            List<String> names = kept.values().stream()
                    .map(version -> version.source().versionName())
                    .toList();
            LOG.info("model {} now has the versions {}", Text.quote(entry.name()), Text.quoteAll(names));
        }
        return obstacle;
    }
}
