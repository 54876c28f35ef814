package dev.glasshive.core.model.rollout;

import dev.glasshive.common.Json;
import dev.glasshive.common.Threads;
import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.model.catalog.ModelEntry;
import dev.glasshive.core.repository.source.RepositorySource;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.time.Timers;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Runs the rollouts on one thread. Every node keeps a {@link Trial} of each active one, and the leader decides on the sum of
 * their figures.
 */
final class RolloutController implements RolloutTable.Listener, AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Rollouts.class);
    private static final Duration PERIOD = Duration.ofSeconds(1);

    final Map<String, Trial> trials = new ConcurrentHashMap<>();

    private final RolloutTable table;
    private final Catalog catalog;
    private final RolloutReconciler reconciler;
    private final RolloutAnnouncer announcer;
    private final ShadowQueue.Shared shadows;
    private final RolloutPeers peers;
    private final Timers timers;
    private final ExecutorService thread = Threads.pool("rollouts", 1);

    /** The names whose models, vmodels or records have changed since they were last reconciled. */
    private final Set<String> changed = ConcurrentHashMap.newKeySet();

    /** Keeps the thread's backlog to one pass. */
    private final AtomicBoolean passDue = new AtomicBoolean();

    private final AtomicBoolean tickDue = new AtomicBoolean();

    private volatile Timers.Alarm tick = () -> {};
    private volatile boolean closed;

    // Only the thread uses these two.
    private boolean wasLeader;
    private boolean failing;

    /** One node's figures, for the revisions of the records that it has seen. */
    record NodeFigures(Map<String, Entry> byName) {
        record Entry(long revision, Phase phase) {}
    }

    RolloutController(
            RolloutTable table,
            RolloutAnnouncer announcer,
            ShadowQueue.Shared shadows,
            RolloutPeers peers,
            RepositorySource files,
            Timers timers) {
        this.table = table;
        this.catalog = announcer.catalog();
        this.reconciler = new RolloutReconciler(table, catalog, announcer.vmodels(), files, timers);
        this.announcer = announcer;
        this.shadows = shadows;
        this.peers = peers;
        this.timers = timers;
    }

    void start() {
        table.follow(this);
        announcer.vmodels().onChange(this::modelChanged);
        requestPass();
    }

    @Override
    public void stored(String name, RolloutTable.@Nullable Stored before, RolloutTable.@Nullable Stored after) {
        Trial next = after == null || !after.rollout().state().isActive()
                ? null
                : new Trial(name, after.rollout(), after.revision(), catalog, shadows, this::onNews);
        Trial last = trials.get(name);
        if (next != null && last != null) {
            next.continueFrom(last);
        }
        catalog.lookUpModel(name).ifPresent(ModelEntry::reviewDefault);
        trials.compute(name, (unused, old) -> next);
        Optional.ofNullable(last).ifPresent(Trial::close);
        announcer.metrics().setActive(trials.size());
        if (after != null && !after.equals(before) && after.rollout().hasBegun()) {
            announcer.announce(name, after.rollout());
        }
        modelChanged(name);
    }

    @Override
    public void modelChanged(String name) {
        changed.add(name);
        requestPass();
    }

    NodeFigures localFigures() {
        Map<String, NodeFigures.Entry> byName = new HashMap<>();
        trials.forEach((name, trial) -> byName.put(name, new NodeFigures.Entry(trial.revision, trial.tally.read())));
        return new NodeFigures(byName);
    }

    /** Asks the other nodes. The result gives the sum of all nodes' figures for a name's trial. */
    CompletableFuture<BiFunction<String, Trial, Phase>> gatherFigures() {
        return (trials.isEmpty() ? CompletableFuture.<Collection<String>>completedFuture(List.of()) : peers.figures())
                .<BiFunction<String, Trial, Phase>>thenApply(answers -> {
                    List<NodeFigures> nodes =
                            answers.stream().map(RolloutController::decode).toList();
                    return (String name, Trial trial) -> nodes.stream()
                            .flatMap(node -> Optional.ofNullable(node.byName.get(name)).stream())
                            .filter(entry -> entry.revision == trial.revision)
                            .map(NodeFigures.Entry::phase)
                            .reduce(trial.tally.read(), Phase::plus);
                });
    }

    /** Completes when the passes that are due have ended. */
    CompletableFuture<?> settled() {
        return CompletableFuture.runAsync(() -> {}, thread)
                .thenCompose(done -> passDue.get() ? settled() : CompletableFuture.completedFuture(null));
    }

    @Override
    public void close() {
        closed = true;
        tick.cancel();
        thread.shutdown();
        trials.values().forEach(Trial::close);
    }

    /** In a cluster each pass asks all nodes, so there the ticks alone bring the decisions. */
    private void onNews() {
        if (!peers.isCluster()) {
            requestPass();
        }
    }

    private void requestPass() {
        if (!closed && !passDue.getAndSet(true)) {
            thread.execute(this::pass);
        }
    }

    private void pass() {
        passDue.set(false);
        try {
            boolean leads = peers.isLeader();
            if (leads && !wasLeader) {
                changed.addAll(table.names());
                announcer.vmodels().list().stream()
                        .filter(vmodel -> vmodel.trial() != null)
                        .forEach(vmodel -> changed.add(vmodel.name()));
                catalog.entries().forEach(table::changed);
            }
            wasLeader = leads;
            reconcile(leads);
            trials.values().forEach(trial -> trial.prepare(timers.nanoTime()));
            if (leads) {
                BiFunction<String, Trial, Phase> figures = gatherFigures().join();
                trials.forEach((name, trial) -> decide(name, trial, figures.apply(name, trial)));
            }
            failing = false;
        } catch (RuntimeException e) {
            if (!failing && !closed) {
                LOG.warn("rollouts stay as they are for now: {}", Refusal.of(e).getMessage());
            }
            failing = true;
        }
        // A node must notice that it has become the leader. A server that is alone and has nothing to do needs no
        // ticks.
        if (!closed && (peers.isCluster() || failing || !trials.isEmpty()) && !tickDue.getAndSet(true)) {
            tick = timers.after(PERIOD.toNanos(), () -> {
                tickDue.set(false);
                requestPass();
            });
        }
        if (closed) {
            tick.cancel();
        }
    }

    private void reconcile(boolean leads) {
        for (String name : List.copyOf(changed)) {
            changed.remove(name);
            try {
                if (leads) {
                    reconciler.reconcile(name);
                }
            } catch (RuntimeException e) {
                changed.add(name);
                throw e;
            }
        }
    }

    private void decide(String name, Trial trial, Phase present) {
        RolloutJudge.Decision decision = trial.decide(present);
        Rollout next = switch (decision.action()) {
            case WAIT -> trial.rollout;
            case ADVANCE -> trial.rollout.advanced(present);
            case PROMOTE -> trial.rollout.promoted(present, decision.reason());
            case ROLL_BACK -> trial.rollout.rolledBack(present, decision.reason());
        };
        if (decision.action() != RolloutJudge.Action.WAIT) {
            table.change(name, stored -> stored.map(rollout -> rollout.equals(trial.rollout) ? next : rollout));
        }
    }

    private static NodeFigures decode(String json) {
        try {
            return Json.read(json, NodeFigures.class);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
