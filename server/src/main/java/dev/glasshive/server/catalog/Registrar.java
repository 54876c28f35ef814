package dev.glasshive.server.catalog;

import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.Outcome;
import dev.glasshive.server.repository.ModelSource;
import dev.glasshive.server.repository.Repository;
import dev.glasshive.server.repository.Sighting;
import dev.glasshive.server.request.Refusal;
import dev.glasshive.server.store.Store;
import dev.glasshive.server.support.Text;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Brings the catalog in line with the repository, at start and whenever it is asked to, and keeps unloaded models out. */
public final class Registrar {
    private static final Logger LOG = LoggerFactory.getLogger(Registrar.class);
    private static final String UNLOADED_KEY = "unloaded/";
    private static final String UNLOADED = "was unloaded; the repository API loads it again";

    final Catalog catalog;
    final Repository repository;
    final Hosting hosting;
    final Claims claims;
    /** For whatever reads the repository or writes to the store. */
    final Executor threads;

    private final Store store;
    private final Turns turns;
    private final AwaitedPins pins = new AwaitedPins();

    public Registrar(
            Catalog catalog, Repository repository, Hosting hosting, Claims claims, Store store, Executor threads) {
        this.catalog = catalog;
        this.repository = repository;
        this.hosting = hosting;
        this.claims = claims;
        this.store = store;
        this.threads = threads;
        this.turns = new Turns(threads);
    }

    public AwaitedPins pins() {
        return pins;
    }

    /** Reads the model's files again and loads its highest version, whether or not they have changed. */
    public CompletableFuture<?> load(String name) {
        return turns.take(name, () -> {
            List<ModelSource> sources;
            try {
                sources = repository.read(repository.find(name));
            } catch (IOException e) {
                throw new Refusal(Outcome.LOAD_FAILED, "the repository cannot be read: " + e);
            }
            if (sources.isEmpty()) {
                boolean known = remove(name);
                throw new Refusal(
                        Outcome.NOT_FOUND,
                        "the repository has no model " + Text.quote(name)
                                + (known ? " any more, so it has left the server" : ""));
            }
            markUnloaded(name, false);
            return update(name, sources, true).thenApply(complete -> true);
        });
    }

    public CompletableFuture<?> unload(String name) {
        return turns.take(name, () -> {
            synchronized (claims) {
                ModelEntry entry = catalog.entry(name);
                checkUnreferenced(name, "cannot be unloaded");
                markUnloaded(name, true);
                entry.unloaded = true;
                entry.versions().forEach(version -> version.unload(UNLOADED));
            }
            pins.release(name);
            return CompletableFuture.completedFuture(true);
        });
    }

    /** Registers what the repository has at start, and begins to load the pinned. Returns the names that had to be left out. */
    Set<String> open(Collection<Sighting> sightings) {
        Set<String> leftOut = new HashSet<>();
        List<ModelEntry> pinned = new ArrayList<>();
        for (Sighting sighting : sightings) {
            List<ModelSource> sources = repository.read(sighting);
            if (!sources.isEmpty() && claims.isTaken(sighting.name())) {
                LOG.error("{}", nameTaken(sighting.name()).getMessage());
                leftOut.add(sighting.name());
            } else if (!sources.isEmpty()) {
                ModelEntry entry = register(sighting.name(), sources);
                entry.versions().forEach(Registrar::markIfPlainlyBroken);
                if (!entry.unloaded && entry.highest().loadsUnasked()) {
                    pinned.add(entry);
                }
            }
        }
        pins.await(pinned);
        return leftOut;
    }

    /**
     * Takes over what has changed in a model's files, unless they have changed again since they were seen. The future
     * fails with a conflict if a vmodel is in the way.
     */
    CompletableFuture<?> follow(Sighting seen) {
        String name = seen.name();
        return turns.take(name, () -> {
            try {
                if (!repository.isStillAs(seen, catalog.dataFilesOf(name))) {
                    throw Refusal.conflict("the files of model " + Text.quote(name) + " are still changing");
                }
            } catch (IOException e) {
                throw new Refusal(Outcome.LOAD_FAILED, "the repository cannot be read: " + e);
            }
            List<ModelSource> sources = repository.read(seen);
            if (sources.isEmpty()) {
                remove(name);
                return CompletableFuture.completedFuture(true);
            }
            return update(name, sources, false)
                    .thenAccept(obstacle -> obstacle.ifPresent(conflict -> {
                        throw conflict;
                    }));
        });
    }

    /** A new version of an unloaded model is unloaded too. */
    ModelVersion newVersion(ModelEntry entry, ModelSource source) {
        ModelVersion version = new ModelVersion(source, hosting, entry);
        if (entry.unloaded) {
            version.unload(UNLOADED);
        }
        return version;
    }

    private CompletableFuture<Optional<Refusal>> update(String name, List<ModelSource> sources, boolean asked) {
        ModelEntry entry;
        synchronized (claims) {
            if (claims.isTaken(name)) {
                throw nameTaken(name);
            }
            entry = catalog.has(name) ? catalog.entry(name) : register(name, sources);
        }
        entry.unloaded &= !asked;
        return new Update(this, entry, sources, asked).run().whenComplete((obstacle, failure) -> {
            entry.updateError = failure == null
                    ? obstacle.map(Refusal::getMessage).orElse("")
                    : Refusal.of(failure).getMessage();
            if (!entry.highest().loadsUnasked() || !entry.highest().holders().isEmpty()) {
                pins.release(name);
            }
        });
    }

    private ModelEntry register(String name, List<ModelSource> sources) {
        ModelEntry entry = new ModelEntry(name, hosting.timers());
        entry.unloaded = store.get(UNLOADED_KEY + name).isPresent();
        NavigableMap<Long, ModelVersion> versions = new TreeMap<>();
        sources.forEach(source -> versions.put(source.version(), newVersion(entry, source)));
        entry.versions = versions;
        catalog.models.put(name, entry);
        return entry;
    }

    /** False if it was not there. */
    private boolean remove(String name) {
        synchronized (claims) {
            ModelEntry entry = catalog.models.get(name);
            if (entry == null) {
                return false;
            }
            try {
                checkUnreferenced(name, "has left the repository, but stays");
            } catch (Refusal referenced) {
                entry.versions().forEach(version -> version.orphaned = true);
                entry.updateError = referenced.getMessage();
                throw referenced;
            }
            markUnloaded(name, false);
            catalog.models.remove(name);
            entry.versions().forEach(ModelVersion::close);
        }
        pins.release(name);
        LOG.info("model {} has left the repository", Text.quote(name));
        return true;
    }

    private void checkUnreferenced(String name, String consequence) {
        List<String> vmodels = claims.vmodelsWith(reference -> reference.model().equals(name));
        if (!vmodels.isEmpty()) {
            throw Refusal.conflict("model " + Text.quote(name) + " " + consequence
                    + " while these vmodels refer to it: " + Text.quoteAll(vmodels));
        }
    }

    private void markUnloaded(String name, boolean unloaded) {
        String key = UNLOADED_KEY + name;
        Optional<Store.Entry> mark = store.get(key);
        while (mark.isPresent() != unloaded
                && !store.compareAndSet(
                        key,
                        mark.map(Store.Entry::revision).orElse(Store.ABSENT),
                        unloaded ? Optional.of("{}") : Optional.empty())) {
            mark = store.get(key);
        }
    }

    private static void markIfPlainlyBroken(ModelVersion version) {
        String problem = version.source().problem();
        if (problem != null) {
            version.markBroken(ModelStatus.failed(version.source(), new ModelException(problem)));
        }
    }

    private static Refusal nameTaken(String name) {
        return Refusal.conflict("model " + Text.quote(name) + " is not served: a vmodel has that name");
    }
}
