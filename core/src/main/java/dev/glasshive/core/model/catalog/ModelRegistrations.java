package dev.glasshive.core.model.catalog;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.glasshive.common.Json;
import dev.glasshive.common.Text;
import dev.glasshive.core.config.Quotas;
import dev.glasshive.core.model.ModelState;
import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.model.VersionKey;
import dev.glasshive.core.model.lifecycle.ModelEvent;
import dev.glasshive.core.model.lifecycle.VersionEvent;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.repository.Repository;
import dev.glasshive.core.repository.ScanResult;
import dev.glasshive.core.request.JsonFields;
import dev.glasshive.core.request.NameRules;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.state.Store;
import dev.glasshive.core.tenant.event.EventBus;
import dev.glasshive.core.tenant.event.Owner;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The models that a call has registered and no scan has found: who owns each, and where its files are. */
public final class ModelRegistrations {
    static final String UNREGISTERED = "was unregistered";

    private final Registrar registrar;
    private final Catalog catalog;
    private final Repository repository;
    private final VModelReferences references;
    private final EventBus events;
    private final Quotas quotas;
    private final StoreTable table;

    /** A registration as it is stored. {@code owner} is a framework's id, or null for the operator. */
    private record Stored(String path, @Nullable String owner) {
        static Stored read(JsonFields fields) {
            return new Stored(fields.requiredText("path"), fields.text("owner").orElse(null));
        }
    }

    /** Gives the repository the stored paths, so call this before the first scan. */
    public ModelRegistrations(
            Registrar registrar,
            Catalog catalog,
            Repository repository,
            VModelReferences references,
            EventBus events,
            Quotas quotas,
            Store store) {
        this.registrar = registrar;
        this.catalog = catalog;
        this.repository = repository;
        this.references = references;
        this.events = events;
        this.quotas = quotas;
        this.table = new StoreTable(store, "model/");
        table.watch(
                (name, stored) -> storeChanged(name, stored.map(Stored::read).orElse(null)));
        table.watchOthers((name, stored) -> {
            if (stored.isPresent() && !catalog.has(name)) {
                registrar.registerLater(name, Stored.read(stored.get()).path);
            }
        });
    }

    /** Completes once the model is stored and can be called. Registering it again with the same path changes nothing. */
    public CompletableFuture<?> register(Owner owner, String name, String path) {
        NameRules.checkCallable(name, "model");
        CompletableFuture<Boolean> registered = new CompletableFuture<>();
        registrar
                .submit(name, () -> {
                    ScanResult scan = scan(name, path);
                    List<ModelSource> sources = repository.read(scan);
                    boolean isNew = references.change(table.store(), () -> {
                        catalog.checkArrived(name);
                        if (owner.models().contains(name)
                                && repository.linkOf(name).equals(Optional.of(path))) {
                            return false;
                        }
                        checkAllowed(owner, name);
                        table.put(name, Json.text(new Stored(path, owner.id())));
                        registrar.register(scan, sources, true);
                        return true;
                    });
                    CompletableFuture<?> inspected = isNew ? registrar.update(scan, sources, false) : registered;
                    registered.complete(true);
                    return inspected;
                })
                .exceptionally(failure -> {
                    registered.completeExceptionally(failure);
                    return null;
                });
        return registered;
    }

    /** {@code owner} is null for the operator, who may unregister anybody's model. */
    public CompletableFuture<?> unregister(@Nullable Owner owner, String name) {
        return registrar.change(name, () -> {
            checkOwns(owner, name);
            if (repository.linkOf(name).isEmpty()) {
                throw Refusal.conflict(
                        "model " + Text.quote(name) + " was found in the repository, and goes when its files do");
            }
            registrar.checkUnreferenced(name, "cannot be unregistered");
            table.remove(name);
        });
    }

    /** Starts a load. An event tells the owner how it has ended, or that none was needed. */
    public void ensureLoaded(Owner owner, VModelReferences.Reference reference) {
        checkOwns(owner, reference.model());
        ModelVersion version = catalog.find(reference);
        ModelStatus before = version.status();
        if (before.state() == ModelState.UNLOADED) {
            throw Refusal.conflict(before.reason());
        }
        CompletableFuture<?> load = version.signature();
        if (before.state().isRetried()) {
            // A failure that is the same as the last one makes no event by itself.
            load.whenComplete((signature, failure) -> {
                if (version.status().equals(before)) {
                    version.apply(new VersionEvent.Announce());
                }
            });
        } else if (before.state() != ModelState.COLD) {
            version.apply(new VersionEvent.Announce());
        }
    }

    /** The owner gets no further model or vmodel. This blocks. */
    public void bar(Owner owner) {
        synchronized (references) {
            owner.deactivate();
        }
    }

    /** Unregisters the owner's models one after the other. A model that a vmodel refers to passes to the operator. */
    public CompletableFuture<?> dropAllOf(Owner owner) {
        // The loaded ones go last, or the room that each leaves would let a held one load, only to be dropped.
        Map<Boolean, List<String>> byLoaded = owner.models().stream()
                .collect(Collectors.partitioningBy(name -> catalog.lookUp(new VersionKey(name, ""))
                        .flatMap(ModelVersion::queue)
                        .isPresent()));
        CompletableFuture<?> all = completedFuture(true);
        for (String name :
                Stream.of(false, true).map(byLoaded::get).flatMap(List::stream).toList()) {
            all = all.thenCompose(previous -> registrar.change(name, () -> {
                if (owner.models().contains(name) && references.vmodelsOf(name).isEmpty()) {
                    table.remove(name);
                } else if (owner.models().contains(name)) {
                    table.put(name, Json.text(new Stored(repository.linkOf(name).orElseThrow(), null)));
                }
            }));
        }
        return all;
    }

    /** Follows this node's own changes and other nodes' alike. It runs under the store's lock, and reads no file. */
    private void storeChanged(String name, @Nullable Stored stored) {
        Owner owner = stored == null || stored.owner == null ? null : events.owner(stored.owner);
        registrar.setOwner(name, owner);
        if (stored == null) {
            repository.unlink(name);
            registrar.remove(name, UNREGISTERED);
            return;
        }
        boolean samePath = repository.linkOf(name).equals(Optional.of(stored.path));
        repository.link(name, stored.path);
        ModelEntry known = catalog.models.get(name);
        if (known == null || (samePath && Objects.equals(owner, known.snapshot().owner()))) {
            return;
        }
        if (samePath && owner == null) {
            known.apply(new ModelEvent.Disowned());

        } else {
            registrar.remove(name, UNREGISTERED);
        }
    }

    private ScanResult scan(String name, String path) {
        try {
            return repository.findAt(name, path);
        } catch (IOException e) {
            throw Refusal.invalid("the path " + Text.quote(path) + " " + e.getMessage());
        }
    }

    private void checkAllowed(Owner owner, String name) {
        owner.checkActive();
        if (catalog.has(name) || references.isTaken(name)) {
            throw Refusal.conflict("the name " + Text.quote(name) + " is taken"
                    + (owner.models().contains(name)
                            ? " by a model of this framework with another path; unregister that first"
                            : ""));
        }
        // Frameworks of one name share a quota, or each could have it again by subscribing anew.
        int registered = events.owners().stream()
                .filter(other -> other.name().equals(owner.name()))
                .mapToInt(other -> other.models().size())
                .sum();
        OptionalInt quota = quotas.of(owner.name()).models();
        if (quota.isPresent() && registered >= quota.getAsInt()) {
            throw Refusal.forbidden("framework " + Text.quote(owner.name()) + " has reached its quota of "
                    + quota.getAsInt() + " models");
        }
    }

    private void checkOwns(@Nullable Owner owner, String name) {
        ModelEntry model = catalog.entry(name);
        if (owner != null) {
            owner.checkOwns("model", name, model.snapshot().owner());
        }
    }
}
