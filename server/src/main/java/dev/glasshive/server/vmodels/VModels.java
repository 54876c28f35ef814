package dev.glasshive.server.vmodels;

import dev.glasshive.inference.Outcome;
import dev.glasshive.server.catalog.Catalog;
import dev.glasshive.server.catalog.Claims;
import dev.glasshive.server.catalog.Claims.Reference;
import dev.glasshive.server.catalog.ModelState;
import dev.glasshive.server.catalog.ModelVersion;
import dev.glasshive.server.request.Refusal;
import dev.glasshive.server.store.Store;
import dev.glasshive.server.store.StoreException;
import dev.glasshive.server.support.Text;
import dev.glasshive.server.support.Timers;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * All vmodels, as the store has them. A change is written first, and takes effect when the store tells of it. Changes
 * run on one thread, and under the lock of the {@link Claims}; look-ups never block.
 */
public final class VModels {
    public static final int MAX_COUNT = 100_000;

    private static final Logger LOG = LoggerFactory.getLogger(VModels.class);
    private static final String KEY = "vmodel/";
    private static final int LONGEST_NAME = 255;
    private static final int MAX_PENDING = 256;
    /** Between looks at a target that has failed, whose own pauses decide when it loads again. */
    private static final long RETRY_NANOS = TimeUnit.SECONDS.toNanos(2);

    private final Catalog catalog;
    private final Claims claims;
    private final Store store;
    private final Timers timers;
    private final Executor thread;
    private final Map<String, VModel> all = new ConcurrentHashMap<>();
    private final Semaphore permits = new Semaphore(MAX_PENDING);
    private volatile boolean started;

    /** @throws StoreException if what is stored cannot be understood */
    public VModels(Catalog catalog, Claims claims, Store store, Timers timers, Executor thread) {
        this.catalog = catalog;
        this.claims = claims;
        this.store = store;
        this.timers = timers;
        this.thread = thread;
        store.watch(KEY, this::take);
    }

    /** Resumes the transitions, once the models are registered. */
    public void start() {
        started = true;
        for (VModel vmodel : all.values()) {
            if (!vmodel.problem().isEmpty()) {
                LOG.warn("vmodel {}: {}", Text.quote(vmodel.name()), vmodel.problem());
            }
            advance(vmodel);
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

    /** By name. */
    public List<VModel> list() {
        return List.copyOf(new TreeMap<>(all).values());
    }

    /** Completes once the wish is stored, which is before a target that is cold has loaded. */
    public CompletableFuture<VModel> set(String name, Reference target, int canaryPercent, Expectation expected) {
        return change(() -> {
            Optional<Definition> present = Optional.ofNullable(all.get(name)).map(VModel::definition);
            expected.check(name, present);
            if (present.isEmpty()) {
                checkNew(name, canaryPercent);
            }
            return aim(
                    name, present.map(old -> old.aimedAt(target, canaryPercent)).orElse(Definition.of(target)));
        });
    }

    public CompletableFuture<VModel> rollBack(String name, Expectation expected) {
        return change(() -> {
            Definition present = find(name).definition();
            expected.check(name, Optional.of(present));
            return aim(
                    name,
                    present.rolledBack()
                            .orElseThrow(() ->
                                    Refusal.conflict("vmodel " + Text.quote(name) + " has never had another model")));
        });
    }

    /** Gives the vmodel as it was. */
    public CompletableFuture<VModel> delete(String name, Expectation expected) {
        return change(() -> {
            VModel last = find(name);
            expected.check(name, Optional.of(last.definition()));
            write(name, Optional.empty());
            catalog.forEach(version -> version.meters().closeAlias(name));
            return last;
        });
    }

    private CompletableFuture<VModel> change(Supplier<VModel> step) {
        if (!permits.tryAcquire()) {
            throw Refusal.rejected(MAX_PENDING + " changes to vmodels are pending; try again later");
        }
        return CompletableFuture.supplyAsync(
                        () -> {
                            synchronized (claims) {
                                return step.get();
                            }
                        },
                        thread)
                .whenComplete((changed, failure) -> permits.release());
    }

    private void checkNew(String name, int canaryPercent) {
        if (name.isEmpty()
                || name.length() > LONGEST_NAME
                || name.equals("__other__")
                || name.startsWith(".")
                || name.contains("/")
                || name.contains("\uFFFD")
                || !Text.printable(name).equals(name)) {
            throw Refusal.invalid(Text.quote(name) + " cannot be a vmodel's name, which has 1 to " + LONGEST_NAME
                    + " printable characters, no slash and no dot at its start, and is not __other__");
        }
        if (catalog.has(name)) {
            throw Refusal.conflict("the name " + Text.quote(name) + " is taken by a model");
        }
        if (canaryPercent < Definition.ALL) {
            throw Refusal.conflict("vmodel " + Text.quote(name)
                    + " does not exist, so no model could take the rest of a canary's requests");
        }
        if (all.size() >= MAX_COUNT) {
            throw Refusal.conflict("there are " + MAX_COUNT + " vmodels, which is the limit");
        }
    }

    private VModel aim(String name, Definition next) {
        if (all.containsKey(next.target().model())) {
            throw Refusal.invalid(
                    "the target " + Text.quote(next.target().model()) + " is a vmodel, and must be a model");
        }
        ModelVersion target = catalog.find(next.target());
        if (target.status().state() == ModelState.UNLOADED) {
            throw Refusal.conflict(target.status().reason());
        }
        boolean atOnce =
                next.canaryPercent() == Definition.ALL && target.status().state() == ModelState.LOADED;
        write(name, Optional.of(atOnce ? next.switched() : next));
        return find(name);
    }

    private void write(String name, Optional<Definition> next) {
        VModel present = all.get(name);
        if (!store.compareAndSet(
                KEY + name, present == null ? Store.ABSENT : present.revision, next.map(Definition::encode))) {
            throw Refusal.conflict("vmodel " + Text.quote(name) + " has been changed meanwhile");
        }
    }

    private void take(Store.Entry entry) {
        String name = entry.key().substring(KEY.length());
        if (entry.value().isEmpty()) {
            all.remove(name);
            claims.set(name, List.of());
            return;
        }
        Definition definition;
        try {
            definition = Definition.decode(entry.value().get());
        } catch (Refusal e) {
            throw new StoreException(
                    "the state (--state) is damaged at vmodel " + Text.quote(name) + ": " + e.getMessage(), e);
        }
        VModel fresh = new VModel(name, definition, entry.revision(), catalog);
        VModel old = all.get(name);
        // A canary whose share changes goes on without a gap.
        fresh.targetLoaded = old != null
                && old.targetLoaded
                && !definition.isSettled()
                && old.definition().target().equals(definition.target());
        claims.set(name, List.of(definition.active(), definition.target()));
        all.put(name, fresh);
        if (started) {
            thread.execute(() -> advance(fresh));
        }
    }

    /** Loads the target, and then lets it have its requests. */
    private void advance(VModel vmodel) {
        if (vmodel.definition().isSettled() || all.get(vmodel.name()) != vmodel) {
            return;
        }
        CompletableFuture.completedFuture(vmodel.definition().target())
                .thenCompose(target -> catalog.find(target).signature())
                .thenRunAsync(() -> complete(vmodel), thread)
                .whenComplete((done, failure) -> {
                    if (failure != null) {
                        vmodel.failure = Refusal.of(failure).getMessage();
                        timers.after(RETRY_NANOS, () -> thread.execute(() -> advance(vmodel)));
                    }
                });
    }

    private void complete(VModel vmodel) {
        synchronized (claims) {
            if (vmodel.definition().canaryPercent() < Definition.ALL) {
                vmodel.targetLoaded = true;
            } else if (all.get(vmodel.name()) == vmodel) {
                write(vmodel.name(), Optional.of(vmodel.definition().switched()));
                LOG.info(
                        "vmodel {} has switched to {}",
                        Text.quote(vmodel.name()),
                        vmodel.definition().target().title());
            }
        }
    }
}
