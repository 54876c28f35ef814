package dev.glasshive.core.model.catalog;

import dev.glasshive.common.Json;
import dev.glasshive.common.Text;
import dev.glasshive.core.config.Quotas;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.repository.ScanResult;
import dev.glasshive.core.request.NameRules;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.state.Store;
import dev.glasshive.core.tenant.event.Owner;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The models that were registered by a call, and not found by a scan: whose each is, and where its files are. */
public final class ModelRegistrations {
    static final String UNREGISTERED = "was unregistered";

    private final Registrar registrar;
    private final Catalog catalog;
    private final VModelReferences claims;
    private final Quotas quotas;
    final StoreTable table;
    /** Those that were stored at start. */
    private final Map<String, Owner> restoredOwners = new HashMap<>();

    /** Tells the repository of those that are stored, so call this before it is first looked at. */
    public ModelRegistrations(Registrar registrar, Quotas quotas, Store store) {
        this.registrar = registrar;
        this.catalog = registrar.catalog;
        this.claims = registrar.claims;
        this.quotas = quotas;
        this.table = new StoreTable(store, "model/");
        table.forEach((name, stored) -> {
            registrar.repository.link(name, stored.requiredText("path"));
            stored.text("owner")
                    .ifPresent(id ->
                            restoredOwners.put(name, registrar.hosting.events().owner(id)));
        });
    }

    /** Completes once it is stored and can be called. Registering it again with the same path changes nothing. */
    public CompletableFuture<?> register(Owner owner, String name, String path) {
        NameRules.checkCallable(name, "model");
        CompletableFuture<Boolean> registered = new CompletableFuture<>();
        registrar
                .turns
                .take(name, () -> {
                    ScanResult sighting = sight(name, path);
                    List<ModelSource> sources = registrar.repository.read(sighting);
                    boolean isNew = claims.change(table.store(), () -> {
                        if (owner.models().contains(name)
                                && registrar.repository.linkOf(name).equals(Optional.of(path))) {
                            return false;
                        }
                        checkRoom(owner, name);
                        table.put(name, encode(path, owner));
                        registrar.repository.link(name, path);
                        registrar.register(sighting, sources, owner, true);
                        return true;
                    });
                    registered.complete(true);
                    return isNew ? registrar.update(sighting, sources, false) : registered;
                })
                .whenComplete((updated, failure) -> {
                    if (failure == null) {
                        registered.complete(true);
                    } else {
                        registered.completeExceptionally(failure);
                    }
                });
        return registered;
    }

    /** {@code owner} is null for the operator, who may unregister anybody's. */
    public CompletableFuture<?> unregister(@Nullable Owner owner, String name) {
        checkOwns(owner, catalog.entry(name));
        return inTurn(name, () -> {
            checkOwns(owner, catalog.entry(name));
            if (registrar.repository.linkOf(name).isEmpty()) {
                throw Refusal.conflict(
                        "model " + Text.quote(name) + " was found in the repository, and goes when its files do");
            }
            registrar.checkUnreferenced(name, "cannot be unregistered");
            drop(name);
        });
    }

    /** How the load ends is told by events, and so is that none was needed. */
    public void ensureLoaded(Owner owner, VModelReferences.Reference reference) {
        checkOwns(owner, catalog.entry(reference.model()));
        ModelVersion version = catalog.find(reference);
        if (version.status().state() == ModelState.UNLOADED) {
            throw Refusal.conflict(version.status().reason());
        }
        ModelStatus before = version.status();
        CompletableFuture<?> load = version.signature();
        if (before.state().isRetried() && !load.isDone()) {
            // A failure that is the same as the last would be no news by itself.
            load.whenComplete((signature, failure) -> {
                if (version.status().equals(before)) {
                    version.events.stateChanged();
                }
            });
        } else if (before.state() != ModelState.COLD) {
            version.events.stateChanged();
        }
    }

    /** It gets no further model or vmodel. This blocks. */
    public void bar(Owner owner) {
        synchronized (claims) {
            owner.deactivate();
        }
    }

    /** One after the other. A model that a vmodel still refers to passes to the operator. */
    public CompletableFuture<?> dropAllOf(Owner owner) {
        CompletableFuture<?> all = CompletableFuture.completedFuture(true);
        for (String name : loadedLast(owner.models())) {
            all = all.thenCompose(previous -> inTurn(name, () -> {
                if (!owner.models().contains(name)) {
                    return;
                }
                if (claims.vmodelsOf(name).isEmpty()) {
                    drop(name);
                } else {
                    table.put(name, encode(registrar.repository.linkOf(name).orElseThrow(), null));
                    catalog.entry(name).passToOperator();
                    registrar.hosting.placement().retryAll();
                }
            }));
        }
        return all;
    }

    @Nullable
    Owner restoredOwnerOf(String name) {
        return restoredOwners.remove(name);
    }

    /** Or else the room that each loaded one leaves would let a held one load, only to be dropped. */
    private List<String> loadedLast(Collection<String> names) {
        List<String> ordered = new ArrayList<>();
        List<String> loaded = new ArrayList<>();
        for (String name : names) {
            ModelEntry model = catalog.models.get(name);
            if (model == null || model.highest().holders().isEmpty()) {
                ordered.add(name);
            } else {
                loaded.add(name);
            }
        }
        ordered.addAll(loaded);
        return ordered;
    }

    private CompletableFuture<?> inTurn(String name, Runnable step) {
        return registrar.turns.take(
                name,
                () -> CompletableFuture.completedFuture(claims.change(table.store(), () -> {
                    step.run();
                    return true;
                })));
    }

    private void drop(String name) {
        registrar.forgetUnloading(name);
        table.remove(name);
        registrar.repository.unlink(name);
        registrar.remove(name, UNREGISTERED);
    }

    private ScanResult sight(String name, String path) {
        try {
            return registrar.repository.findAt(name, path);
        } catch (IOException e) {
            throw Refusal.invalid("the path " + Text.quote(path) + " " + e.getMessage());
        }
    }

    private void checkRoom(Owner owner, String name) {
        owner.checkActive();
        if (catalog.has(name) || claims.isTaken(name)) {
            throw Refusal.conflict("the name " + Text.quote(name) + " is taken"
                    + (owner.models().contains(name)
                            ? " by a model of this framework with another path; unregister that first"
                            : ""));
        }
        OptionalInt quota = quotas.of(owner.name()).models();
        if (quota.isPresent() && modelsOfNamesakes(owner) >= quota.getAsInt()) {
            throw Refusal.forbidden("framework " + Text.quote(owner.name()) + " has reached its quota of "
                    + quota.getAsInt() + " models");
        }
    }

    /** Or a framework could have its quota again by subscribing anew. */
    private int modelsOfNamesakes(Owner owner) {
        return registrar.hosting.events().owners().stream()
                .filter(other -> other.name().equals(owner.name()))
                .mapToInt(other -> other.models().size())
                .sum();
    }

    private static void checkOwns(@Nullable Owner owner, ModelEntry model) {
        if (owner != null) {
            owner.checkOwns("model", model.name(), model.owner);
        }
    }

    private static String encode(String path, @Nullable Owner owner) {
        return Json.text(json -> {
            json.writeStringField("path", path);
            if (owner != null) {
                json.writeStringField("owner", owner.id());
            }
        });
    }
}
