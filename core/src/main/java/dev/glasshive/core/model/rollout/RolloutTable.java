package dev.glasshive.core.model.rollout;

import dev.glasshive.common.Json;
import dev.glasshive.common.Text;
import dev.glasshive.core.model.VersionKey;
import dev.glasshive.core.model.catalog.DefaultVersions;
import dev.glasshive.core.model.catalog.ModelEntry;
import dev.glasshive.core.model.catalog.VModelReferences;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.state.Store;
import dev.glasshive.core.state.StoreException;
import dev.glasshive.time.Timers;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The rollouts as the store has them, and the default versions that follow from them. A change is written first, and takes
 * effect on every node when the store reports it.
 */
public final class RolloutTable implements DefaultVersions {
    private static final Logger LOG = LoggerFactory.getLogger(RolloutTable.class);
    private static final String KEY = "rollout/";

    private final Store store;
    private final VModelReferences references;
    private final Timers timers;
    private final Map<String, Stored> all = new ConcurrentHashMap<>();

    private volatile @Nullable Listener listener;

    record Stored(Rollout rollout, long revision) {}

    /** No method may block. */
    interface Listener {
        /** This runs under the store's lock. */
        void stored(String name, @Nullable Stored before, @Nullable Stored after);

        void modelChanged(String name);
    }

    /** @throws StoreException if what is stored cannot be understood */
    public RolloutTable(Store store, VModelReferences references, Timers timers) {
        this.store = store;
        this.references = references;
        this.timers = timers;
        store.watch(KEY, this::storeChanged);
    }

    @Override
    public List<String> preference(List<ModelSource> versions) {
        List<String> labels = DefaultVersions.super.preference(versions);
        ModelSource highest = versions.get(versions.size() - 1);
        Rollout known = ofModel(highest.name()).orElse(null);
        if (known == null) {
            return labels;
        }
        boolean holds = highest.settings().rollout().isPresent()
                || highest.hasBadSettings()
                || known.state().isActive()
                || known.barred().containsKey(highest.versionName());
        int serving = holds ? labels.indexOf(known.serving().version()) : -1;
        List<String> allowed = labels.stream()
                .skip(Math.max(0, serving))
                .filter(label -> !known.barred().containsKey(label))
                .toList();
        return allowed.isEmpty() ? labels : allowed;
    }

    @Override
    public void beforeRelease(ModelEntry model, ModelSource newest) {
        if (newest.settings().rollout().isPresent()) {
            change(
                    model.name(),
                    known -> known.filter(rollout -> !rollout.ofVmodel())
                            .or(() -> Optional.of(baselineOf(model, Map.of()))));
        }
    }

    /** The rollback is stored without a digest, so the same files get a rollout if they load after all. */
    @Override
    public void releaseFailed(ModelEntry model, ModelSource newest, String why) {
        try {
            Rollout.Side target = new Rollout.Side(model.name(), newest.versionName());
            String reason = "Version " + newest.versionName() + " cannot serve: " + why;
            // A failed update is retried, and the same failure is recorded only once.
            newest.settings()
                    .rollout()
                    .ifPresent(plan -> change(
                            model.name(),
                            known -> known.map(rollout -> rollout.state().isActive()
                                            || rollout.reason().equals(reason)
                                    ? rollout
                                    : rollout.next(defaultOf(model), target, List.of(), "", plan, timers.epochMillis())
                                            .rolledBack(null, reason))));
        } catch (StoreException e) {
            LOG.warn("{}", e.getMessage());
        }
    }

    @Override
    public void changed(ModelEntry model) {
        Listener present = listener;
        if (present != null
                && (all.containsKey(model.name())
                        || model.highest().source().settings().rollout().isPresent())) {
            present.modelChanged(model.name());
        }
    }

    /** The record of a model whose present default is what its next rollout starts from. */
    static Rollout baselineOf(ModelEntry model, Map<String, String> barred) {
        Map<String, String> others = new LinkedHashMap<>(barred);
        others.remove(defaultOf(model).version());
        return Rollout.serving(defaultOf(model), others);
    }

    static Rollout.Side defaultOf(ModelEntry model) {
        return new Rollout.Side(model.name(), model.defaultVersion().key().version());
    }

    /** Whether the version was rolled back or skipped, and so may not be the default while another is left. */
    boolean isBarred(VersionKey version) {
        Stored known = all.get(version.name());
        return known != null && known.rollout.barred().containsKey(version.version());
    }

    /** The listener gets the present rollouts as changes whose {@code before} equals their {@code after}, and then each later change. */
    void follow(Listener follower) {
        synchronized (references) {
            all.forEach((name, stored) -> follower.stored(name, stored, stored));
            listener = follower;
        }
    }

    Set<String> names() {
        return all.keySet();
    }

    Optional<Stored> get(String name) {
        return Optional.ofNullable(all.get(name));
    }

    /** Stores what the function makes of the present rollout. It may be called again, and may throw a {@link Refusal}. This blocks. */
    void change(String name, UnaryOperator<Optional<Rollout>> function) {
        references.change(store, () -> {
            Optional<Stored> present = get(name);
            Optional<Rollout> next = function.apply(present.map(Stored::rollout));
            if (!next.equals(present.map(Stored::rollout))
                    && !store.compareAndSet(
                            KEY + name, present.map(Stored::revision).orElse(Store.ABSENT), next.map(Json::text))) {
                throw Refusal.conflict("the rollout of " + Text.quote(name) + " has been changed meanwhile");
            }
            return true;
        });
    }

    private Optional<Rollout> ofModel(String name) {
        return get(name).map(Stored::rollout).filter(rollout -> !rollout.ofVmodel());
    }

    private void storeChanged(Store.Entry entry) {
        String name = entry.key().substring(KEY.length());
        Stored after = entry.value()
                .map(value -> new Stored(decode(entry.key(), value), entry.revision()))
                .orElse(null);
        Stored before = after == null ? all.remove(name) : all.put(name, after);
        Listener present = listener;
        if (present != null) {
            present.stored(name, before, after);
        }
    }

    private static Rollout decode(String key, String value) {
        try {
            return Json.read(value, Rollout.class);
        } catch (IOException e) {
            throw new StoreException("the stored state is damaged at " + Text.quote(key) + ": " + e.getMessage(), e);
        }
    }
}
