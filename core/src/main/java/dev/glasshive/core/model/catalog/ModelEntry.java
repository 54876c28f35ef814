package dev.glasshive.core.model.catalog;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.RateLimiter;
import dev.glasshive.common.Text;
import dev.glasshive.core.execution.queue.BatchQueue;
import dev.glasshive.core.execution.queue.QueueBlocker;
import dev.glasshive.core.model.VersionKey;
import dev.glasshive.core.model.lifecycle.ModelEvent;
import dev.glasshive.core.model.lifecycle.ModelSnapshot;
import dev.glasshive.core.model.lifecycle.ModelStateMachine;
import dev.glasshive.core.model.lifecycle.VersionEvent;
import dev.glasshive.core.model.lifecycle.VersionSnapshot;
import dev.glasshive.core.model.placement.PlacementHistory;
import dev.glasshive.core.observe.history.HistoryKey;
import dev.glasshive.core.observe.history.ModelStats;
import dev.glasshive.core.observe.metrics.Telemetry;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.tenant.event.Owner;
import dev.glasshive.scheduler.UseHistory;
import dev.glasshive.time.Timers;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One model, and the only writer of its state. Events pass {@link ModelStateMachine} one at a time, under this object's
 * lock, and each result is published as a snapshot that readers take without the lock. The effects join one queue, and
 * are run in order by whichever thread finds nobody running them. So a model needs no thread of its own, and no
 * method blocks.
 */
public final class ModelEntry {
    private static final Logger LOG = LoggerFactory.getLogger(ModelEntry.class);

    final Factory shared;

    /** Holds all versions together to the model's {@code max_rate}. */
    final RateLimiter rateLimiter;

    /** Of all versions, so that a new one is known to be in use before its first request. */
    final UseHistory uses;

    private final String name;
    private final PlacementHistory history;
    private final ModelStats stats;
    private volatile ModelSnapshot snapshot;

    /** In rising order. A removed model keeps its last ones, for readers that still hold it. */
    private volatile List<ModelVersion> published = List.of();

    /** Null until the first versions are published. */
    private volatile @Nullable ModelVersion serving;

    /** The version that would be the default if it could load. It is null while that one serves. */
    private volatile @Nullable ModelVersion passedOver;

    /** The published and the staged. */
    @GuardedBy("this")
    private List<ModelVersion> open = List.of();

    /** Linked, because it is empty nearly always, in each of perhaps 100,000 models. */
    @GuardedBy("this")
    @SuppressWarnings("JdkObsolete")
    private final Queue<Runnable> effects = new LinkedList<>();

    @GuardedBy("this")
    private boolean runningEffects;

    /** Makes entries, and holds what all of them use. */
    public record Factory(
            Timers timers,
            ClusterPort cluster,
            Telemetry telemetry,
            EffectRunner effects,
            StartupPins pins,
            DefaultVersions defaults) {
        ModelEntry create(String name, boolean unloaded, @Nullable Owner owner, long fingerprint) {
            return new ModelEntry(name, new ModelSnapshot(unloaded, owner, List.of(), fingerprint, ""), this);
        }
    }

    private ModelEntry(String name, ModelSnapshot first, Factory shared) {
        this.name = name;
        this.snapshot = first;
        this.shared = shared;
        this.rateLimiter = new RateLimiter(shared.timers);
        this.uses = new UseHistory(shared.timers.nanoTime());
        this.stats = new ModelStats(shared.telemetry.historyBudget(), HistoryKey.ofModel(name));
        this.history = new PlacementHistory(shared.timers);
    }

    public String name() {
        return name;
    }

    public ModelSnapshot snapshot() {
        return snapshot;
    }

    /** The name of its owner; empty for the operator. */
    public String framework() {
        Owner owner = snapshot.owner();
        return owner == null ? "" : owner.name();
    }

    public ModelStats stats() {
        return stats;
    }

    public PlacementHistory history() {
        return history;
    }

    /** Why the model differs from its files; empty if it does not. */
    public String updateError() {
        return snapshot.updateError();
    }

    /** Those that callers can reach, in rising order. */
    public List<ModelVersion> versions() {
        return published;
    }

    List<String> labels() {
        return published.stream().map(version -> version.key().version()).toList();
    }

    /** The version that answers a request which names none. */
    public ModelVersion defaultVersion() {
        return requireNonNull(serving);
    }

    /** The version that would be the default, if an older one answers because it cannot load. */
    public @Nullable ModelVersion passedOver() {
        return passedOver;
    }

    /** Whether the version could be the default. One that was rolled back could not. */
    public boolean mayServe(ModelVersion version) {
        return preferenceIn(snapshot).contains(version.key().version());
    }

    /** Asks the {@link DefaultVersions} again. */
    public void reviewDefault() {
        applyToEach(new VersionEvent.Recheck());
    }

    public ModelVersion highest() {
        List<ModelVersion> versions = published;
        return versions.get(versions.size() - 1);
    }

    public long memoryBytes() {
        long bytes = 0;
        for (ModelVersion version : published) {
            bytes += version.meters().memoryBytes();
        }
        return bytes;
    }

    /** The requests that wait now, for a load or a slot. */
    public int queueDepth() {
        return published.stream().mapToInt(version -> version.meters().depth()).sum();
    }

    /** What the loaded version with the longest queue waits for; empty if none is loaded. */
    public Optional<QueueBlocker> blocker() {
        return published.stream()
                .filter(version -> version.queue().isPresent())
                .max(Comparator.comparingInt(version -> version.meters().depth()))
                .flatMap(ModelVersion::queue)
                .map(BatchQueue::blocker);
    }

    /** How long the oldest waiting request has waited; 0 if none waits. */
    public long oldestWaitNanos(long now) {
        long longest = 0;
        for (ModelVersion version : published) {
            longest = Math.max(
                    longest, now - version.meters().oldestArrivalNanos().orElse(now));
        }
        return longest;
    }

    /** Adds versions that callers cannot reach yet.  */
    List<ModelVersion> stage(List<ModelSource> sources) {
        List<ModelVersion> fresh =
                sources.stream().map(source -> new ModelVersion(this, source)).toList();
        synchronized (this) {
            open = Stream.concat(open.stream(), fresh.stream()).toList();
            commit(new ModelEvent.Staged(sources));
        }
        runEffects();
        return fresh;
    }

    /** The new state is visible when this returns. Its effects may still be running on another thread. */
    void apply(ModelEvent event) {
        List<ModelVersion> closed;
        synchronized (this) {
            closed = commit(event);
        }
        runEffects();
        // Not an effect, which might run after the caller has opened the same labels for a new version.
        closed.forEach(version -> version.meters().close());
    }

    void applyToEach(VersionEvent event) {
        apply(new ModelEvent.OfEachVersion(event));
    }

    void apply(ModelVersion version, VersionEvent event) {
        ModelEvent addressed = new ModelEvent.OfVersion(version.key().version(), event);
        synchronized (this) {
            if (open.contains(version)) {
                commit(addressed);
            } else {
                // A version that has left still answers its callers and frees late loads. Its label may be another's
                // now.
                ModelSnapshot alone = new ModelSnapshot(true, null, List.of(version.snapshot()), 0, "");
                ModelStateMachine.apply(alone, addressed, context())
                        .effects()
                        .forEach(effect -> enqueue(version, effect));
            }
        }
        runEffects();
    }

    /** Returns the versions that have left the model. */
    @GuardedBy("this")
    private List<ModelVersion> commit(ModelEvent event) {
        ModelStateMachine.Transition transition =
                withDefault(ModelStateMachine.apply(snapshot, event, context()), event);
        Map<String, ModelVersion> byLabel = new HashMap<>();
        open.forEach(version -> byLabel.put(version.key().version(), version));
        Function<VersionSnapshot, ModelVersion> update =
                next -> requireNonNull(byLabel.get(next.label())).set(next);
        snapshot = transition.next();
        open = snapshot.versions().stream().map(update).toList();
        List<ModelVersion> reachable = open.stream()
                .filter(version -> version.snapshot().isPublished())
                .toList();
        if (!reachable.isEmpty()) {
            published = reachable.size() == open.size() ? open : reachable;
            serving = reachable.stream()
                    .filter(version -> version.snapshot().role() == VersionSnapshot.Role.DEFAULT)
                    .findFirst()
                    .orElseThrow();
            passedOver = reachable.size() == 1
                    ? null
                    : Optional.of(requireNonNull(
                                    byLabel.get(preferenceIn(snapshot).get(0))))
                            .filter(first -> first != serving)
                            .orElse(null);
        }
        for (ModelStateMachine.Effect effect : transition.effects()) {
            enqueue(requireNonNull(byLabel.get(effect.label())), effect);
        }
        // Last, so that a request which finds its version closed finds the successor when it looks again.
        return transition.closed().stream().map(update).toList();
    }

    /** Chooses the default in the same step as the event: the first preferred version that has not failed to load. */
    private ModelStateMachine.Transition withDefault(ModelStateMachine.Transition first, ModelEvent event) {
        Map<String, VersionSnapshot> reachable = first.next().versions().stream()
                .filter(VersionSnapshot::isPublished)
                .collect(Collectors.toMap(VersionSnapshot::label, version -> version));
        if (reachable.size() < 2) {
            return first;
        }
        List<VersionSnapshot> preferred = preferenceIn(first.next()).stream()
                .map(label -> requireNonNull(reachable.get(label)))
                .toList();
        VersionSnapshot wanted = preferred.stream()
                .filter(version -> !version.hasNeverServed())
                .findFirst()
                .orElse(preferred.get(0));
        if (wanted.role() == VersionSnapshot.Role.DEFAULT) {
            return first;
        }
        ModelStateMachine.Transition chosen = first.then(new ModelEvent.DefaultChosen(wanted.label()), context());
        // A pin moves with the default. Whoever publishes versions decides when their pin is to load.
        return event instanceof ModelEvent.Published
                ? chosen
                : chosen.then(new ModelEvent.OfEachVersion(new VersionEvent.Recheck()), context());
    }

    private List<String> preferenceIn(ModelSnapshot state) {
        return shared.defaults.preference(state.versions().stream()
                .filter(VersionSnapshot::isPublished)
                .map(VersionSnapshot::source)
                .toList());
    }

    @GuardedBy("this")
    private void enqueue(ModelVersion version, ModelStateMachine.Effect effect) {
        effects.add(() -> effect.action().accept(shared.effects.of(version)));
    }

    private ModelStateMachine.Context context() {
        ClusterPort cluster = shared.cluster;
        return new ModelStateMachine.Context(
                shared.timers.nanoTime(),
                cluster.isCluster(),
                cluster.isLeaving(),
                label -> cluster.elsewhere(new VersionKey(name, label)));
    }

    private void runEffects() {
        // Before the effects, so that whoever a load answers finds the server ready.
        shared.pins.review(this);
        if (serving != null) {
            shared.defaults.changed(this);
        }
        for (Runnable effect = nextEffect(false); effect != null; effect = nextEffect(true)) {
            try {
                effect.run();
            } catch (RuntimeException | Error e) {
                LOG.error("a change of model {} failed in an unforeseen way", Text.quote(name), e);
            }
        }
    }

    /** Null if none is left, or another thread is running them. */
    private synchronized @Nullable Runnable nextEffect(boolean isRunner) {
        if (runningEffects && !isRunner) {
            return null;
        }
        runningEffects = !effects.isEmpty();
        return effects.poll();
    }
}
