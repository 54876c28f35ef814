package dev.glasshive.core.model.catalog;

import dev.glasshive.common.Text;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.repository.Repository;
import dev.glasshive.core.repository.ScanResult;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.state.Store;
import dev.glasshive.core.state.StoreException;
import dev.glasshive.core.tenant.event.Owner;
import dev.glasshive.inference.ModelException;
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
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Brings the catalog in line with the repository, at start and whenever it is asked to, and keeps unloaded models out. */
public final class Registrar {
    static final String LEFT = "has left the repository";

    private static final Logger LOG = LoggerFactory.getLogger(Registrar.class);
    private static final String UNLOADED = "was unloaded; the repository API loads it again";

    final Catalog catalog;
    final Repository repository;
    final Hosting hosting;
    final VModelReferences claims;
    /** For whatever reads the repository or writes to the store. */
    final Executor threads;

    final PerModelExecutor turns;

    final StoreTable unloaded;
    private final StartupPins pins = new StartupPins();

    public Registrar(
            Catalog catalog,
            Repository repository,
            Hosting hosting,
            VModelReferences claims,
            Store store,
            Executor threads) {
        this.catalog = catalog;
        this.repository = repository;
        this.hosting = hosting;
        this.claims = claims;
        this.unloaded = new StoreTable(store, "unloaded/");
        this.threads = threads;
        this.turns = new PerModelExecutor(threads);
    }

    public StartupPins pins() {
        return pins;
    }

    /** Reads the model's files again and loads its highest version, whether or not they have changed. */
    public CompletableFuture<?> load(String name) {
        Supplier<CompletableFuture<?>> here = () -> turns.take(name, () -> reread(name, true));
        if (!hosting.fleet().isCluster()) {
            return here.get();
        }
        // Outside the turn, since two nodes that each had theirs would wait for the other's.
        return turns.take(name, () -> CompletableFuture.completedFuture(claims.change(unloaded.store(), () -> true)))
                .thenCompose(reachable -> hosting.fleet().refreshOthers(name))
                .thenCompose(refreshed -> here.get());
    }

    /** For a load call on another node: reads the model's files again, and loads them if this node holds it. */
    public CompletableFuture<?> refresh(String name) {
        return turns.take(name, () -> reread(name, false));
    }

    /** Looks for a version now, unless the catalog has it. An empty {@code version} is any. */
    public CompletableFuture<?> discover(String name, String version) {
        return turns.take(name, () -> {
            if (catalog.lookUp(name, version).isPresent()) {
                return CompletableFuture.completedFuture(true);
            }
            ScanResult sighting = sight(name);
            List<ModelSource> sources = repository.read(sighting);
            return sources.isEmpty() ? CompletableFuture.completedFuture(false) : update(sighting, sources, false);
        });
    }

    public CompletableFuture<?> unload(String name) {
        return turns.take(
                name,
                () -> CompletableFuture.completedFuture(claims.change(unloaded.store(), () -> {
                    ModelEntry entry = catalog.entry(name);
                    checkUnreferenced(name, "cannot be unloaded");
                    unloaded.put(name, "{}");
                    keepOut(entry);
                    return true;
                })));
    }

    void keepOut(ModelEntry entry) {
        entry.unloaded = true;
        entry.versions().forEach(version -> version.unload(UNLOADED));
        pins.release(entry.name());
    }

    /** Registers what the repository has at start, and begins to load the pinned. Returns the names that had to be left out. */
    Set<String> open(Collection<ScanResult> sightings, ModelRegistrations enrolments) {
        Set<String> leftOut = new HashSet<>();
        List<ModelEntry> pinned = new ArrayList<>();
        for (ScanResult sighting : sightings) {
            List<ModelSource> sources = repository.read(sighting);
            if (!sources.isEmpty() && claims.isTaken(sighting.name())) {
                LOG.error("{}", nameTaken(sighting.name()).getMessage());
                leftOut.add(sighting.name());
            } else if (!sources.isEmpty()) {
                ModelEntry entry = register(sighting, sources, enrolments.restoredOwnerOf(sighting.name()), false);
                entry.versions().forEach(Registrar::markIfPlainlyBroken);
                if (!entry.unloaded && entry.highest().loadsUnasked()) {
                    pinned.add(entry);
                }
            }
        }
        forgetDeleted();
        // One team's broken model must not keep the server unready for all.
        pins.await(pinned.stream()
                .filter(entry -> repository.linkOf(entry.name()).isEmpty())
                .toList());
        pinned.forEach(entry -> entry.highest().loads.startIfPinned());
        return leftOut;
    }

    /**
     * Takes over what has changed in a model's files, unless they have changed again since they were seen. The future
     * fails with a conflict if a vmodel is in the way.
     */
    CompletableFuture<?> follow(ScanResult seen) {
        String name = seen.name();
        return turns.take(name, () -> {
            ModelEntry known = catalog.models.get(name);
            if (known != null && known.fingerprint == seen.fingerprint() && known.updateError.isEmpty()) {
                return CompletableFuture.completedFuture(true);
            }
            try {
                if (!repository.isStillAs(seen, catalog.dataFilesOf(name))) {
                    throw Refusal.conflict("the files of model " + Text.quote(name) + " are still changing");
                }
            } catch (IOException e) {
                throw unreadable(e);
            }
            List<ModelSource> sources = repository.read(seen);
            if (sources.isEmpty()) {
                remove(name, LEFT);
                return CompletableFuture.completedFuture(true);
            }
            return update(seen, sources, false)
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

    CompletableFuture<Optional<Refusal>> update(ScanResult sighting, List<ModelSource> sources, boolean asked) {
        String name = sighting.name();
        ModelEntry entry;
        synchronized (claims) {
            if (claims.isTaken(name)) {
                throw nameTaken(name);
            }
            entry = catalog.has(name) ? catalog.entry(name) : register(sighting, sources, null, true);
        }
        entry.unloaded &= !asked;
        return new Update(this, entry, sources, asked).run().whenComplete((obstacle, failure) -> {
            entry.fingerprint = sighting.fingerprint();
            entry.updateError = failure == null
                    ? obstacle.map(Refusal::getMessage).orElse("")
                    : Refusal.of(failure).getMessage();
            if (!entry.highest().loadsUnasked() || entry.highest().status().state() == ModelState.LOADED) {
                pins.release(name);
            }
        });
    }

    /** {@code owner} is null for the operator. It is no {@code news} at start. */
    ModelEntry register(ScanResult sighting, List<ModelSource> sources, @Nullable Owner owner, boolean news) {
        String name = sighting.name();
        ModelEntry entry = new ModelEntry(name, hosting);
        entry.owner = owner;
        entry.fingerprint = sighting.fingerprint();
        entry.unloaded = unloaded.has(name);
        NavigableMap<Long, ModelVersion> versions = new TreeMap<>();
        sources.forEach(source -> versions.put(source.version(), newVersion(entry, source)));
        entry.versions = versions;
        catalog.models.put(name, entry);
        if (owner != null) {
            owner.models().add(name);
        }
        versions.values().forEach(version -> version.events.registered(news));
        return entry;
    }

    /** False if it was not there. */
    boolean remove(String name, String why) {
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
            forgetUnloading(name);
            catalog.models.remove(name);
            Optional.ofNullable(entry.owner).ifPresent(owner -> owner.models().remove(name));
            entry.versions().forEach(version -> version.close(why));
            entry.tally().close();
        }
        pins.release(name);
        LOG.info("model {} {}", Text.quote(name), why);
        return true;
    }

    void checkUnreferenced(String name, String consequence) {
        List<String> vmodels = claims.vmodelsOf(name);
        if (!vmodels.isEmpty()) {
            throw Refusal.conflict("model " + Text.quote(name) + " " + consequence
                    + " while these vmodels refer to it: " + Text.quoteAll(vmodels));
        }
    }

    private CompletableFuture<?> reread(String name, boolean asked) {
        ScanResult sighting = sight(name);
        List<ModelSource> sources = repository.read(sighting);
        if (sources.isEmpty()) {
            boolean known = remove(name, LEFT);
            throw new Refusal(
                    Outcome.NOT_FOUND,
                    "the repository has no model " + Text.quote(name)
                            + (known ? " any more, so it has left the server" : ""));
        }
        if (asked) {
            forgetUnloading(name);
        }
        return update(
                        sighting,
                        sources,
                        asked || (catalog.has(name) && catalog.entry(name).isHeldHere()))
                .thenApply(complete -> true);
    }

    private ScanResult sight(String name) {
        try {
            return repository.find(name);
        } catch (IOException e) {
            throw unreadable(e);
        }
    }

    /** Those that went while no server ran. An empty repository may only be away, and one node's may lag. */
    private void forgetDeleted() {
        List<String> marked = new ArrayList<>();
        unloaded.forEach((name, mark) -> marked.add(name));
        try {
            marked.stream()
                    .filter(name -> catalog.modelCount() > 0
                            && !catalog.has(name)
                            && !hosting.fleet().isCluster())
                    .forEach(this::forgetUnloading);
        } catch (StoreException e) {
            LOG.warn("{}", e.getMessage());
        }
    }

    void forgetUnloading(String name) {
        unloaded.remove(name);
    }

    private static void markIfPlainlyBroken(ModelVersion version) {
        String problem = version.source().problem();
        if (problem != null) {
            version.markBroken(ModelStatus.failed(version.source(), new ModelException(problem)));
        }
    }

    private static Refusal unreadable(IOException failure) {
        return new Refusal(Outcome.LOAD_FAILED, "the repository cannot be read: " + failure);
    }

    private static Refusal nameTaken(String name) {
        return Refusal.conflict("model " + Text.quote(name) + " is not served: a vmodel has that name");
    }
}
