package dev.glasshive.core.model.vmodel;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.Text;
import dev.glasshive.core.model.ModelState;
import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.model.catalog.Registrar;
import dev.glasshive.core.model.catalog.StoreTable;
import dev.glasshive.core.model.catalog.VModelReferences;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.history.VModelHistories;
import dev.glasshive.core.request.NameRules;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.state.Store;
import dev.glasshive.core.state.StoreException;
import dev.glasshive.core.tenant.event.Event;
import dev.glasshive.core.tenant.event.EventBus;
import dev.glasshive.core.tenant.event.EventType;
import dev.glasshive.core.tenant.event.Owner;
import dev.glasshive.time.Timers;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * All vmodels, as the store has them. A change is written first, and takes effect when the store reports it. Changes
 * run on one thread, and under the lock of the {@link VModelReferences}; look-ups never block.
 */
public final class VModels {
    private static final int MAX_COUNT = 100_000;
    private static final Logger LOG = LoggerFactory.getLogger(VModels.class);
    private static final String KEY = "vmodel/";
    private static final int MAX_PENDING = 256;

    private final Catalog catalog;
    private final VModelReferences references;
    private final Store store;
    private final EventBus events;
    private final VModelTransitions transitions;

    private final boolean inCluster;
    private final Executor thread;
    private final Map<String, VModel> all = new ConcurrentHashMap<>();
    private final VModelHistories histories;
    private final Semaphore permits = new Semaphore(MAX_PENDING);
    /** The vmodels that other nodes have deleted, and whose metrics are yet to be closed. */
    private final Set<String> deleted = ConcurrentHashMap.newKeySet();
    /** Null until the start. */
    private volatile @Nullable Registrar registrar;

    private volatile Consumer<String> changeListener = name -> {};

    private record Deleted(String name, String state) {}

    /** @throws StoreException if what is stored cannot be understood */
    public VModels(
            Catalog catalog,
            VModelReferences references,
            Store store,
            EventBus events,
            VModelHistories histories,
            boolean inCluster,
            Timers timers,
            Executor thread) {
        this.events = events;
        this.histories = histories;
        this.catalog = catalog;
        this.references = references;
        this.store = store;
        this.transitions = new VModelTransitions(this, catalog, references, store, timers, thread);

        this.inCluster = inCluster;
        this.thread = thread;
        store.watch(KEY, entry -> {
            String name = entry.key().substring(KEY.length());
            VModel old = all.get(name);
            storeChanged(name, old, entry);
            Optional.ofNullable(old).ifPresent(VModel::close);
            changeListener.accept(name);
        });
    }

    /** Resumes the transitions, once the models are registered. */
    public void start(Registrar ofModels) {
        registrar = ofModels;
        store.watchOthers(KEY, this::closeScopesIfDeleted);
        for (VModel vmodel : all.values()) {
            if (!vmodel.problem().isEmpty()) {
                LOG.warn("vmodel {}: {}", Text.quote(vmodel.name()), vmodel.problem());
            }
            transitions.advance(vmodel);
        }
    }

    public @Nullable VModel lookUp(String name) {
        return all.get(name);
    }

    public VModel find(String name) {
        VModel found = all.get(name);
        if (found == null) {
            throw new Refusal(Outcome.NOT_FOUND, "there is no vmodel " + Text.quote(name));
        }
        return found;
    }

    /** Sorted by name. */
    public List<VModel> list() {
        return List.copyOf(new TreeMap<>(all).values());
    }

    /**
     * Completes once the update is stored, without waiting for a cold target to load.
     *
     * @param caller null for the operator, who may change any vmodel without becoming its owner
     */
    public CompletableFuture<VModel> set(@Nullable Owner caller, String name, VModelUpdate update) {
        return change(() -> {
            Optional<VModel> old = Optional.ofNullable(all.get(name));
            checkOwns(caller, old);
            Optional<VModelDefinition> present = old.map(VModel::definition);
            update.expected().check(name, present);
            if (present.isEmpty()) {
                checkNew(name, update.isGradual());
            } else if (update.isGradual()) {
                checkDiffers(name, present.get().active(), update.target(), "the two sides would be the same");
            }
            return retarget(
                    name,
                    present.map(update::appliedTo)
                            .orElse(VModelDefinition.of(
                                    update.target(), Optional.ofNullable(caller).map(Owner::id))));
        });
    }

    public CompletableFuture<VModel> rollBack(String name, Precondition expected) {
        return change(() -> {
            VModelDefinition present = find(name).definition();
            expected.check(name, Optional.of(present));
            VModelDefinition back = present.rolledBack()
                    .orElseThrow(() -> Refusal.conflict("vmodel " + Text.quote(name) + " has never had another model"
                            + wayBack(name, present.active())));
            checkDiffers(name, present.target(), back.target(), "a rollback would change nothing");
            return retarget(name, back);
        });
    }

    /** Switches to the target or gives it up, unless the vmodel has another trial by now, or none. This blocks. */
    public void endTrial(String name, String id, boolean promoted) {
        Supplier<Optional<VModelDefinition>> inTrial = () -> Optional.ofNullable(all.get(name))
                .map(VModel::definition)
                .filter(known ->
                        known.trial().filter(trial -> trial.id().equals(id)).isPresent());
        if (inTrial.get().isPresent()) {
            references.change(store, () -> {
                inTrial.get()
                        .ifPresent(known -> write(
                                name,
                                Optional.of(
                                        promoted
                                                ? known.switched()
                                                : known.withTarget(known.active(), VModelDefinition.ALL))));
                return true;
            });
        }
    }

    /** The listener gets the name of each vmodel that changes or is deleted. It runs under the store's lock. */
    public void onChange(Consumer<String> listener) {
        changeListener = listener;
    }

    /** The result is the vmodel as it was before its deletion. */
    public CompletableFuture<VModel> delete(@Nullable Owner caller, String name, Precondition expected) {
        return change(() -> {
            VModel last = find(name);
            checkOwns(caller, Optional.of(last));
            expected.check(name, Optional.of(last.definition()));
            write(name, Optional.empty());
            closeScopes(List.of(name));
            return last;
        });
    }

    public CompletableFuture<?> deleteAllOf(Owner owner) {
        return CompletableFuture.runAsync(
                () -> {
                    List<String> names = List.copyOf(owner.vmodels());
                    for (String name : names) {
                        references.change(store, () -> {
                            // Another node may be deleting the same vmodels.
                            if (owner.vmodels().contains(name)) {
                                write(name, Optional.empty());
                            }
                            return true;
                        });
                    }
                    closeScopes(names);
                },
                thread);
    }

    /** An event with the vmodel's state, if it is still this owner's. */
    public List<Event> presentState(String name, Owner owner) {
        VModel vmodel = all.get(name);
        return vmodel == null || !owner.equals(vmodel.owner)
                ? List.of()
                : List.of(event(vmodel, vmodel.view(null, true)));
    }

    /** False once a later revision, or its deletion, has replaced it. */
    boolean isCurrent(VModel vmodel) {
        return all.get(vmodel.name()) == vmodel;
    }

    void announce(VModel vmodel) {
        events.publish(vmodel.owner, event(vmodel, vmodel.view(null, null)));
    }

    void write(String name, Optional<VModelDefinition> next) {
        VModel present = all.get(name);
        if (!store.compareAndSet(
                KEY + name, present == null ? Store.ABSENT : present.revision, next.map(VModelDefinition::encode))) {
            throw Refusal.conflict("vmodel " + Text.quote(name) + " has been changed meanwhile");
        }
    }

    private void closeScopes(List<String> names) {
        if (!names.isEmpty()) {
            catalog.forEach(version -> version.meters().closeAliases(names));
            names.forEach(histories::remove);
        }
    }

    private static void checkOwns(@Nullable Owner caller, Optional<VModel> vmodel) {
        if (caller != null) {
            caller.checkActive();
            vmodel.ifPresent(known -> caller.checkOwns("vmodel", known.name(), known.owner));
        }
    }

    private Event event(VModel vmodel, Record body) {
        VModelDefinition definition = vmodel.definition();
        return events.event(
                vmodel.owner,
                EventType.VMODEL_UPDATE,
                List.of(
                        vmodel.name(),
                        definition.active().model(),
                        definition.target().model()),
                body);
    }

    private CompletableFuture<VModel> change(Supplier<VModel> step) {
        if (!permits.tryAcquire()) {
            throw Refusal.rejected(MAX_PENDING + " changes to vmodels are pending; try again later");
        }
        return Catalog.retryOnArrival(() -> CompletableFuture.supplyAsync(() -> references.change(store, step), thread))
                .whenComplete((changed, failure) -> permits.release());
    }

    private void checkNew(String name, boolean gradual) {
        NameRules.checkCallable(name, "vmodel");
        catalog.checkArrived(name);
        if (catalog.has(name)) {
            throw Refusal.conflict("the name " + Text.quote(name) + " is taken by a model");
        }
        if (gradual) {
            throw Refusal.conflict("vmodel " + Text.quote(name)
                    + " does not exist, so no model could take the rest of a canary's requests");
        }
        if (all.size() >= MAX_COUNT) {
            throw Refusal.conflict("there are " + MAX_COUNT + " vmodels, which is the limit");
        }
    }

    /** A reference without a version follows its model's default, so two that read differently can be the same version. */
    private void checkDiffers(
            String name, VModelReferences.Reference one, VModelReferences.Reference other, String consequence) {
        Optional<ModelVersion> version = catalog.lookUp(one.key());
        if (version.isPresent() && version.equals(catalog.lookUp(other.key()))) {
            throw Refusal.conflict("vmodel " + Text.quote(name) + " is at "
                    + version.get().source().title() + " already, so " + consequence + wayBack(name, one));
        }
    }

    /** Says how to move the vmodel to the version before the one that it has, if there is one. */
    private String wayBack(String name, VModelReferences.Reference present) {
        return catalog.lookUp(present.key())
                .flatMap(version -> catalog.entry(present.model()).versions().stream()
                        .takeWhile(older -> older != version)
                        .filter(catalog.entry(present.model())::mayServe)
                        .reduce((lower, higher) -> higher))
                .map(older -> "; to serve the version before, run `glasshive vmodel set " + Text.printable(name) + " "
                        + Text.printable(present.model()) + " --target-version "
                        + older.key().version() + "`")
                .orElse("");
    }

    private VModel retarget(String name, VModelDefinition next) {
        if (all.containsKey(next.target().model())) {
            throw Refusal.invalid(
                    "the target " + Text.quote(next.target().model()) + " is a vmodel, and must be a model");
        }
        catalog.checkArrived(next.target().model());
        ModelVersion target = catalog.find(next.target());
        if (target.status().state() == ModelState.UNLOADED) {
            throw Refusal.conflict(target.status().reason());
        }
        boolean atOnce =
                next.canaryPercent() == VModelDefinition.ALL && target.status().state() == ModelState.LOADED;
        write(name, Optional.of(atOnce ? next.switched() : next));
        return find(name);
    }

    private void storeChanged(String name, @Nullable VModel old, Store.Entry entry) {
        if (entry.value().isEmpty()) {
            all.remove(name);
            references.set(name, List.of());
            if (old != null) {
                Optional.ofNullable(old.owner)
                        .ifPresent(owner -> owner.vmodels().remove(name));
                events.publish(old.owner, event(old, new Deleted(name, "DELETED")));
            }
            return;
        }
        VModelDefinition definition = StoreTable.decode(entry, VModelDefinition::decode);
        Optional<Owner> owner = definition.owner().map(events::owner);
        owner.ifPresent(known -> known.vmodels().add(name));
        VModel fresh = new VModel(name, definition, entry.revision(), owner.orElse(null), catalog);
        // A canary whose share changes goes on without a gap.
        if (old != null
                && old.targetLoaded
                && !definition.isSettled()
                && old.definition().target().equals(definition.target())) {
            fresh.beginSplit();
        }
        references.set(name, List.of(definition.active(), definition.target()));
        Registrar modelRegistrar = registrar;
        boolean lags = modelRegistrar != null
                && inCluster
                && !(catalog.has(definition.active()) && catalog.has(definition.target()));
        fresh.fallback = lags && old != null && !catalog.has(definition.active()) ? old.serving() : null;
        all.put(name, fresh);
        if (modelRegistrar != null && old != null && !old.definition().active().equals(definition.active())) {
            histories.markSwitch(
                    name, old.definition().active().title(), definition.active().title());
        }
        if (lags) {
            transitions.discover(fresh, requireNonNull(modelRegistrar));
        } else if (modelRegistrar != null) {
            announce(fresh);
            thread.execute(() -> transitions.advance(fresh));
        }
    }

    /** Deletions are collected and closed together, since each closing is a pass over all models. */
    private void closeScopesIfDeleted(Store.Entry entry) {
        if (entry.value().isEmpty()) {
            deleted.add(entry.key().substring(KEY.length()));
            thread.execute(() -> {
                List<String> names = List.copyOf(deleted);
                names.forEach(deleted::remove);
                closeScopes(
                        names.stream().filter(name -> !all.containsKey(name)).toList());
            });
        }
    }
}
