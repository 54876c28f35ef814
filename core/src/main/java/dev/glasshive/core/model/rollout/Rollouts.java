package dev.glasshive.core.model.rollout;

import dev.glasshive.common.Json;
import dev.glasshive.common.Text;
import dev.glasshive.common.Threads;
import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.model.vmodel.VModel;
import dev.glasshive.core.model.vmodel.VModelTrial;
import dev.glasshive.core.model.vmodel.VModels;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.metrics.Telemetry;
import dev.glasshive.core.repository.source.RepositorySource;
import dev.glasshive.core.request.Call;
import dev.glasshive.core.request.Calls;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.tenant.event.EventBus;
import dev.glasshive.time.Timers;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.function.BiFunction;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The rollouts, as requests and operators meet them. No method blocks; each throws, or fails its future with, a {@link Refusal}. */
public final class Rollouts implements AutoCloseable {
    private final RolloutTable table;
    private final Catalog catalog;
    private final VModels vmodels;
    private final RolloutController controller;
    private final Executor changes;
    private final ExecutorService shadowThread = Threads.pool("shadow", 1);

    /**
     * The parts of the server that rollouts use besides the models.
     *
     * @param callersWait whether any request waits for a compute slot
     */
    public record Parts(
            Calls calls,
            BooleanSupplier callersWait,
            EventBus events,
            Telemetry telemetry,
            RolloutPeers peers,
            RepositorySource files,
            Timers timers) {}

    /** An operator's changes run on {@code changes}, so that they need not wait for the controller's thread. */
    public Rollouts(RolloutTable table, Catalog catalog, VModels vmodels, Parts parts, Executor changes) {
        this.table = table;
        this.catalog = catalog;
        this.vmodels = vmodels;
        this.changes = changes;
        RolloutMetrics metrics = new RolloutMetrics(parts.telemetry.registry());
        controller = new RolloutController(
                table,
                new RolloutAnnouncer(
                        catalog,
                        vmodels,
                        parts.events,
                        parts.telemetry.historyBudget().marks(),
                        metrics),
                new ShadowQueue.Shared(parts.calls, parts.callersWait, shadowThread, metrics),
                parts.peers,
                parts.files,
                parts.timers);
    }

    /** Resumes the rollouts, once the models are registered. */
    public void start() {
        controller.start();
    }

    /** Returns the version that answers a request to a model's default version, which is {@code chosen}. */
    public ModelVersion split(Call call, ModelVersion chosen) {
        Trial trial = controller.trials.get(chosen.key().name());
        return trial == null || trial.rollout.ofVmodel() ? chosen : trial.split(call, chosen);
    }

    /** Refuses a request to a model's default version, if that was rolled back and only serves for want of another. */
    public void checkNotBarred(ModelVersion usual) {
        // A rollback is stored a moment before the default follows it, so the request is refused only if every version
        // is barred.
        if (table.isBarred(usual.key())
                && catalog.entry(usual.key().name()).versions().stream()
                        .map(ModelVersion::key)
                        .allMatch(table::isBarred)) {
            throw new Refusal(
                    Outcome.LOAD_FAILED,
                    usual.source().title()
                            + " was rolled back, and no other version is left; put one back, or run `glasshive rollout promote`");
        }
    }

    /** As the other {@code split}, for a request to a vmodel. A trial that the vmodel has given up ends here at once. */
    public ModelVersion split(Call call, VModel vmodel, ModelVersion chosen) {
        VModelTrial wanted = vmodel.trial();
        Trial trial = wanted == null ? null : controller.trials.get(vmodel.name());
        return trial != null && wanted != null && trial.rollout.attempt().equals(wanted.id())
                ? trial.split(call, chosen)
                : chosen;
    }

    /** The last rollout of each name, the active ones first and then the newest. */
    public CompletableFuture<List<RolloutView>> list() {
        return controller
                .gatherFigures()
                .thenApplyAsync(
                        figures -> table.names().stream()
                                .flatMap(name -> visible(name).map(rollout -> Map.entry(name, rollout)).stream())
                                .sorted(Comparator.comparing((Map.Entry<String, Rollout> each) ->
                                                !each.getValue().state().isActive())
                                        .thenComparingLong(
                                                each -> -each.getValue().sinceMillis())
                                        .thenComparing(Map.Entry::getKey))
                                .map(each -> view(each.getKey(), each.getValue(), figures))
                                .toList(),
                        changes);
    }

    public CompletableFuture<RolloutView> get(String name) {
        find(name);
        return controller.gatherFigures().thenApply(figures -> view(name, find(name), figures));
    }

    public CompletableFuture<RolloutView> promote(String name) {
        return end(
                name,
                RolloutState.PROMOTED,
                Rollout::to,
                (rollout, present) -> rollout.promoted(present, "It was promoted by hand."));
    }

    /** This also takes back a model's promotion, while its earlier version is there. */
    public CompletableFuture<RolloutView> abort(String name) {
        return end(
                name,
                RolloutState.ROLLED_BACK,
                Rollout::from,
                (rollout, present) -> rollout.rolledBack(present, "It was aborted by hand."));
    }

    /** This node's answer to {@link RolloutPeers#figures}. */
    public String localFigures() {
        return Json.text(controller.localFigures());
    }

    /** Completes when all that has happened so far has been acted on, as far as it needs no load. */
    public CompletableFuture<?> settled() {
        return controller.settled();
    }

    @Override
    public void close() {
        controller.close();
        shadowThread.shutdown();
    }

    private CompletableFuture<RolloutView> end(
            String name,
            RolloutState wanted,
            Function<Rollout, Rollout.Side> winner,
            BiFunction<Rollout, @Nullable Phase, Rollout> ending) {
        find(name);
        return controller
                .gatherFigures()
                .thenApplyAsync(
                        figures -> {
                            table.change(name, stored -> {
                                Rollout rollout = find(name);
                                checkMayEnd(name, rollout, wanted, winner.apply(rollout));
                                Trial trial = controller.trials.get(name);
                                return Optional.of(
                                        ending.apply(rollout, trial == null ? null : figures.apply(name, trial)));
                            });
                            Rollout ended = find(name);
                            vmodels.endTrial(name, ended.attempt(), wanted == RolloutState.PROMOTED);
                            return view(name, ended, figures);
                        },
                        changes);
    }

    private void checkMayEnd(String name, Rollout rollout, RolloutState wanted, Rollout.Side winner) {
        String subject = "the rollout of " + Text.quote(name);
        if (rollout.state() == wanted || (rollout.ofVmodel() && !rollout.state().isActive())) {
            throw Refusal.conflict(
                    subject + " has been " + Text.lowerCase(rollout.state()).replace('_', ' ') + " already"
                            + (rollout.ofVmodel() ? "; `glasshive vmodel set` moves the vmodel" : ""));
        }
        Optional<ModelStatus> status = catalog.lookUp(winner.key()).map(ModelVersion::status);
        // An abort must work whatever has become of the old side, which has been serving all along.
        if (!(rollout.state().isActive() && winner.equals(rollout.from()))
                && status.filter(known -> known.state().isReady()).isEmpty()) {
            throw Refusal.conflict(rollout.titleOf(winner) + " cannot take over: "
                    + status.map(ModelStatus::reason).orElse("the server does not have it"));
        }
    }

    private RolloutView view(String name, Rollout rollout, BiFunction<String, Trial, Phase> figures) {
        Trial trial = controller.trials.get(name);
        if (trial == null || !trial.rollout.equals(rollout)) {
            return RolloutView.of(name, rollout, null, rollout.reason());
        }
        Phase present = figures.apply(name, trial);
        return RolloutView.of(name, rollout, present, trial.decide(present).reason());
    }

    private Rollout find(String name) {
        return visible(name)
                .orElseThrow(() -> new Refusal(Outcome.NOT_FOUND, Text.quote(name) + " has had no rollout"));
    }

    private Optional<Rollout> visible(String name) {
        return table.get(name)
                .map(RolloutTable.Stored::rollout)
                .filter(rollout ->
                        rollout.hasBegun() && (rollout.ofVmodel() ? vmodels.lookUp(name) != null : catalog.has(name)));
    }
}
