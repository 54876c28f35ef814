package dev.glasshive.core.model.catalog;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.glasshive.common.Failures;
import dev.glasshive.common.Text;
import dev.glasshive.core.model.VersionKey;
import dev.glasshive.core.model.lifecycle.ModelEvent;
import dev.glasshive.core.model.lifecycle.ModelStateMachine;
import dev.glasshive.core.model.lifecycle.VersionEvent;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.repository.Repository;
import dev.glasshive.core.repository.ScanResult;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.state.Store;
import dev.glasshive.core.state.StoreException;
import dev.glasshive.core.tenant.event.Owner;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps the catalog in line with the repository's files, and with the store's marks for unloaded models. A call to load
 * or unload only writes the mark: the model changes when the store reports it, as it does on every other node.
 */
public final class Registrar {
    private static final Logger LOG = LoggerFactory.getLogger(Registrar.class);

    private final Catalog catalog;
    private final Repository repository;
    private final ModelEntry.Factory entries;
    private final VModelReferences references;
    private final Store store;
    private final StoreTable marks;
    private final ClusterPort cluster;
    private final Executor threads;
    private final PerModelExecutor changes;

    /** The frameworks that own registered models, by the model's name. */
    private final Map<String, Owner> owners = new ConcurrentHashMap<>();

    /** Whatever reads the repository or writes to the store runs on {@code threads}. */
    public Registrar(
            Catalog catalog,
            Repository repository,
            ModelEntry.Factory entries,
            VModelReferences references,
            Store store,
            Executor threads) {
        this.catalog = catalog;
        this.repository = repository;
        this.entries = entries;
        this.references = references;
        this.store = store;
        this.marks = new StoreTable(store, "unloaded/");
        this.cluster = entries.cluster();
        this.threads = threads;
        this.changes = new PerModelExecutor(threads);
        marks.watch((name, mark) -> markChanged(name, mark.isPresent()));
    }

    /** Reads the model's files again and loads its default version, whether or not they have changed. */
    public CompletableFuture<?> load(String name) {
        Supplier<CompletableFuture<?>> here = () -> changes.submit(name, () -> reread(scan(name, true), true));
        if (!cluster.isCluster()) {
            return here.get();
        }
        // The empty change fails if the store is away. The other nodes are asked between two changes, because two nodes
        // that each asked from inside one would wait for each other.
        return change(name, () -> {})
                .thenCompose(reachable -> cluster.refreshOthers(name))
                .thenCompose(refreshed -> here.get().thenApply(done -> catalog.entry(name)))
                .thenCompose(entry -> CompletableFuture.allOf(entry.versions().stream()
                        .map(version -> cluster.needsOwnReplica(version.key())
                                .thenCompose(own -> own && version.equals(entry.defaultVersion())
                                        ? version.load(true).thenApply(loaded -> true)
                                        : completedFuture(false)))
                        .toArray(CompletableFuture<?>[]::new)));
    }

    public CompletableFuture<?> unload(String name) {
        return change(name, () -> {
            catalog.entry(name);
            checkUnreferenced(name, "cannot be unloaded");
            marks.put(name, "{}");
        });
    }

    /** For a load call on another node: reads the model's files again, and loads them if this node holds the model. */
    public CompletableFuture<?> refresh(String name) {
        return changes.submit(name, () -> reread(scan(name, true), false));
    }

    /** As {@link #refresh} on every node. One that misses it finds the files at its next scans. */
    public CompletableFuture<?> refreshEverywhere(String name) {
        CompletableFuture<?> others = cluster.isCluster() ? cluster.refreshOthers(name) : completedFuture(true);
        return others.handle((done, failure) -> name)
                .thenCompose(same -> changes.submit(name, () -> reread(scan(name, false), false)));
    }

    /** Scans for a version now, unless the catalog has it. An empty label stands for any version. */
    public CompletableFuture<?> discover(VersionKey key) {
        return changes.submit(key.name(), () -> {
            if (catalog.lookUp(key).isPresent()) {
                return completedFuture(true);
            }
            ScanResult scan = scan(key.name(), false);
            List<ModelSource> sources = repository.read(scan);
            return sources.isEmpty() ? completedFuture(false) : update(scan, sources, false);
        });
    }

    /** Runs a step that checks the catalog and then writes to the store, after the model's earlier changes. */
    CompletableFuture<?> change(String name, Runnable step) {
        return submit(name, () -> {
            boolean removed = references.change(store, () -> {
                catalog.checkArrived(name);
                boolean known = catalog.has(name);
                step.run();
                return known && !catalog.has(name);
            });
            // Outside the step, which would run again as a whole if another node's write came before this one.
            if (removed) {
                clearMarkOfRemoved(name);
            }
            return completedFuture(true);
        });
    }

    /** Runs a step after the model's earlier changes. The next change waits for the step's future. */
    CompletableFuture<?> submit(String name, Supplier<CompletableFuture<?>> step) {
        return Catalog.retryOnArrival(() -> changes.submit(name, step).thenApply(done -> true));
    }

    /** Registers what the repository has at start, and begins to load the pinned. Returns the names that were left out. */
    Set<String> open(Collection<ScanResult> scans) {
        Set<String> leftOut = new HashSet<>();
        List<ModelEntry> pinned = new ArrayList<>();
        for (ScanResult scan : scans) {
            List<ModelSource> sources = repository.read(scan);
            if (!sources.isEmpty() && references.isTaken(scan.name())) {
                LOG.error("{}", nameTaken(scan.name()).getMessage());
                leftOut.add(scan.name());
            } else if (!sources.isEmpty()) {
                ModelEntry entry = register(scan, sources, false);
                entry.versions().stream()
                        .filter(version -> version.source().problem() != null)
                        .forEach(version -> version.follow(version.source(), VersionEvent.Reload.IF_LOADED));
                if (entry.defaultVersion().snapshot().isPinned()) {
                    pinned.add(entry);
                }
            }
        }
        // An empty repository may only be unmounted.
        if (catalog.modelCount() > 0) {
            marks.names().stream().filter(name -> !catalog.has(name)).forEach(this::filesAreGone);
        }
        // One team's broken model must not keep the server unready for all.
        entries.pins()
                .await(pinned.stream()
                        .filter(entry -> repository.linkOf(entry.name()).isEmpty())
                        .toList());
        pinned.forEach(entry -> entry.applyToEach(new VersionEvent.Recheck()));
        return leftOut;
    }

    /**
     * Takes over what has changed in a model's files, unless they have changed again since the scan. The future fails
     * with a conflict if a vmodel is in the way.
     */
    CompletableFuture<?> follow(ScanResult scan) {
        String name = scan.name();
        return changes.submit(name, () -> {
            ModelEntry known = catalog.models.get(name);
            if (known != null
                    && known.snapshot().fingerprint() == scan.fingerprint()
                    && known.updateError().isEmpty()) {
                return completedFuture(true);
            }
            try {
                if (!repository.isUnchanged(scan, catalog.dataFilesOf(name))) {
                    throw Refusal.conflict("the files of model " + Text.quote(name) + " are still changing");
                }
            } catch (IOException e) {
                throw unreadable(e);
            }
            List<ModelSource> sources = repository.read(scan);
            if (sources.isEmpty()) {
                return completedFuture(removeDeleted(name));
            }
            // A mistake in the settings is no reason to try again: only a change of the files can mend it.
            return update(scan, sources, false)
                    .thenAccept(obstacle -> obstacle.filter(Refusal::isConflict).ifPresent(conflict -> {
                        throw conflict;
                    }));
        });
    }

    /** Registers the model if it is new. See {@link VersionUpdate#run}. */
    CompletableFuture<Optional<Refusal>> update(ScanResult scan, List<ModelSource> sources, boolean forceLoad) {
        String name = scan.name();
        ModelEntry entry;
        synchronized (references) {
            if (references.isTaken(name)) {
                throw nameTaken(name);
            } else if (scan.linked() != repository.linkOf(name).isPresent()) {
                throw Refusal.conflict("model " + Text.quote(name) + " has been registered or unregistered meanwhile");
            }
            entry = catalog.has(name) ? catalog.entry(name) : register(scan, sources, true);
        }
        return completedFuture(new VersionUpdate(catalog, references, repository.source(), threads, entry))
                .thenCompose(update -> update.run(sources, forceLoad))
                .whenComplete((obstacle, failure) -> entry.apply(new ModelEvent.UpdateEnded(
                        scan.fingerprint(),
                        failure == null
                                ? obstacle.map(Refusal::getMessage).orElse("")
                                : Refusal.of(failure).getMessage())));
    }

    /** Once the server has started, hold the lock of the references, so that the mark cannot change meanwhile. */
    ModelEntry register(ScanResult scan, List<ModelSource> sources, boolean announce) {
        String name = scan.name();
        ModelEntry entry = entries.create(name, marks.has(name), owners.get(name), scan.fingerprint());
        entry.stage(sources);
        entry.apply(new ModelEvent.Published(
                sources.stream().map(ModelSource::versionName).toList(), Set.of(), false));
        catalog.models.put(name, entry);
        // Only now, so that whoever reads the event can call the model.
        entries.defaults().changed(entry);
        if (announce) {
            entry.applyToEach(new VersionEvent.Announce());
        }
        return entry;
    }

    /** Another node has registered a model. The store's listeners hold a lock, so its files are read afterwards. */
    void registerLater(String name, String path) {
        catalog.expect(name, changes.append(name, () -> {
            try {
                repository.refreshAt(path, false);
            } catch (IOException e) {
                // The model is registered from the last listing, and the scans report the failure.
            }
            ScanResult scan = repository.findLinked(name, path);
            List<ModelSource> sources = repository.read(scan);
            // The files are not inspected: if this node's copy lags, the model stays cold here, and another node serves
            // it.
            synchronized (references) {
                if (!catalog.has(name) && repository.linkOf(name).equals(Optional.of(path))) {
                    register(scan, sources, true).applyToEach(new VersionEvent.Recheck());
                }
            }
            return completedFuture(true);
        }));
    }

    /** Records whose a registered model is; null for the operator's, or for one that is gone. */
    void setOwner(String name, @Nullable Owner owner) {
        Optional.ofNullable(owner == null ? owners.remove(name) : owners.put(name, owner))
                .ifPresent(former -> former.models().remove(name));
        if (owner != null) {
            owner.models().add(name);
        }
    }

    /** False if the model was not there. Throws a conflict, and keeps the model, if a vmodel refers to it. */
    boolean remove(String name, String why) {
        synchronized (references) {
            ModelEntry entry = catalog.models.get(name);
            if (entry == null) {
                return false;
            }
            try {
                checkUnreferenced(name, "has left the repository, but stays");
            } catch (Refusal referenced) {
                entry.apply(new ModelEvent.Orphaned(referenced.getMessage()));
                throw referenced;
            }
            catalog.models.remove(name);
            entry.apply(new ModelEvent.Removed(why));
            entry.stats().close();
        }
        LOG.info("model {} {}", Text.quote(name), why);
        return true;
    }

    /** So that a later model of the same name does not start unloaded. */
    private void clearMarkOfRemoved(String name) {
        try {
            marks.remove(name);
        } catch (StoreException e) {
            LOG.warn("{}", e.getMessage());
        }
    }

    void checkUnreferenced(String name, String consequence) {
        List<String> vmodels = references.vmodelsOf(name);
        if (!vmodels.isEmpty()) {
            throw Refusal.conflict("model " + Text.quote(name) + " " + consequence
                    + " while these vmodels refer to it: " + Text.quoteAll(vmodels));
        }
    }

    private void markChanged(String name, boolean unloaded) {
        ModelEntry entry = catalog.models.get(name);
        if (entry != null && unloaded) {
            entry.apply(new ModelEvent.Unloaded(ModelStateMachine.UNLOADED));
        } else if (entry != null) {
            entry.apply(new ModelEvent.Reinstated());
            changes.append(
                    name,
                    () -> CompletableFuture.runAsync(
                            () -> entry.applyToEach(new VersionEvent.Recheck()), Runnable::run));
        }
    }

    private CompletableFuture<?> reread(ScanResult scan, boolean isLoadCall) {
        String name = scan.name();
        List<ModelSource> sources = repository.read(scan);
        if (sources.isEmpty()) {
            throw new Refusal(
                    Outcome.NOT_FOUND,
                    "the repository has no model " + Text.quote(name)
                            + (removeDeleted(name) ? " any more, so it has left the server" : ""));
        }
        if (isLoadCall) {
            marks.remove(name);
        }
        ModelEntry known = catalog.models.get(name);
        return update(
                scan, sources, isLoadCall || (known != null && known.snapshot().isHeldHere()));
    }

    private boolean removeDeleted(String name) {
        boolean known = remove(name, ModelStateMachine.LEFT);
        if (known) {
            filesAreGone(name);
        }
        return known;
    }

    /** In a cluster the mark stays, because one node's files say nothing of the other nodes'. */
    private void filesAreGone(String name) {
        if (!cluster.isCluster()) {
            clearMarkOfRemoved(name);
        }
    }

    private ScanResult scan(String name, boolean isComplete) {
        try {
            return repository.find(name, isComplete);
        } catch (IOException e) {
            throw unreadable(e);
        }
    }

    private static Refusal unreadable(IOException failure) {
        return new Refusal(Outcome.LOAD_FAILED, "the repository cannot be read: " + Failures.describe(failure));
    }

    private static Refusal nameTaken(String name) {
        return Refusal.conflict("model " + Text.quote(name) + " is not served: a vmodel has that name");
    }
}
