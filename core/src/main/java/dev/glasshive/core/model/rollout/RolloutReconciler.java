package dev.glasshive.core.model.rollout;

import static java.util.Objects.requireNonNull;

import dev.glasshive.core.config.RolloutPlan;
import dev.glasshive.core.model.ModelState;
import dev.glasshive.core.model.VersionKey;
import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.model.catalog.ModelEntry;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.model.vmodel.VModel;
import dev.glasshive.core.model.vmodel.VModelTrial;
import dev.glasshive.core.model.vmodel.VModels;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.repository.source.RepositorySource;
import dev.glasshive.time.Timers;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Starts and ends rollouts as the models' files and the vmodels' definitions ask, and carries a decision over to its vmodel.
 * Each call looks only at how things are now, so a restart or a new leader carries on. One thread uses it, and it blocks.
 */
final class RolloutReconciler {
    private final RolloutTable table;
    private final Catalog catalog;
    private final VModels vmodels;
    private final RepositorySource files;
    private final Timers timers;

    /** The digest of each model's highest version, which is read again only after its files have changed. */
    private final Map<String, KnownDigest> digests = new HashMap<>();

    private record KnownDigest(String label, long fingerprint, String digest) {}

    RolloutReconciler(RolloutTable table, Catalog catalog, VModels vmodels, RepositorySource files, Timers timers) {
        this.files = files;
        this.table = table;
        this.catalog = catalog;
        this.vmodels = vmodels;
        this.timers = timers;
    }

    void reconcile(String name) {
        Optional<Rollout> known = table.get(name).map(RolloutTable.Stored::rollout);
        VModel vmodel = vmodels.lookUp(name);
        // A model that has gone keeps its record, since its files may only be on their way back.
        Optional<Rollout> wanted = vmodel != null
                ? ofVModel(vmodel, known.filter(Rollout::ofVmodel))
                : catalog.has(name)
                        ? ofModel(catalog.entry(name), known.filter(rollout -> !rollout.ofVmodel()))
                        : known.filter(rollout -> !rollout.ofVmodel());
        if (!wanted.equals(known)) {
            table.change(name, present -> present.equals(known) ? wanted : present);
        }
        table.get(name)
                .map(RolloutTable.Stored::rollout)
                .filter(rollout -> rollout.ofVmodel() && !rollout.state().isActive())
                .ifPresent(ended -> vmodels.endTrial(name, ended.attempt(), ended.state() == RolloutState.PROMOTED));
    }

    private Optional<Rollout> ofVModel(VModel vmodel, Optional<Rollout> known) {
        VModelTrial trial = vmodel.trial();
        if (trial != null) {
            return known.filter(rollout -> rollout.attempt().equals(trial.id()))
                    .or(() -> Optional.of(Rollout.ofVModel(
                            sideOf(vmodel.activeKey()), sideOf(vmodel.targetKey()), trial, timers.epochMillis())));
        }
        return known.map(rollout -> !rollout.state().isActive()
                ? rollout
                : rollout.to().equals(sideOf(vmodel.activeKey()))
                        ? rollout.promoted(null, "The vmodel was set to it by hand.")
                        : rollout.rolledBack(null, "The vmodel was changed by hand."));
    }

    private Optional<Rollout> ofModel(ModelEntry model, Optional<Rollout> known) {
        ModelVersion highest = model.highest();
        // A rollout that has begun goes on to its end, also while an editor has moved the settings file aside.
        Optional<RolloutPlan> plan = highest.source()
                .settings()
                .rollout()
                .or(() -> known.filter(rollout -> rollout.state().isActive()).map(Rollout::plan));
        if (highest.source().hasBadSettings() || highest.snapshot().isUpdating()) {
            return known;
        }
        if (known.isEmpty()) {
            // Without this, a version that is added while the server is down would take over at the start.
            return plan.filter(unused -> model.defaultVersion().status().state() == ModelState.LOADED)
                    .map(unused -> RolloutTable.baselineOf(model, Map.of()));
        }
        Rollout rollout = known.get();
        Rollout.Side newest = sideOf(highest.key());
        boolean barred = rollout.barred().containsKey(newest.version())
                && digestOf(model).equals(rollout.barred().get(newest.version()));
        if (plan.isEmpty() && !barred) {
            return Optional.empty();
        }
        if (barred || newest.equals(rollout.serving())) {
            return Optional.of(
                    rollout.state().isActive()
                            ? rollout.rolledBack(
                                    null, "Version " + rollout.to().version() + " has left the repository.")
                            : rollout);
        }
        Rollout.Side serving = RolloutTable.defaultOf(model);
        if (newest.equals(serving)) {
            return Optional.of(RolloutTable.baselineOf(model, rollout.barred()));
        }
        boolean goesOn = rollout.state().isActive()
                && rollout.from().equals(serving)
                && rollout.to().equals(newest)
                && rollout.attempt().equals(digestOf(model))
                && plan.get().equals(rollout.plan());
        List<String> skipped = model.versions().stream()
                .map(version -> version.key().version())
                .dropWhile(label -> !label.equals(serving.version()))
                .skip(1)
                .toList();
        return Optional.of(
                goesOn
                        ? rollout
                        : rollout.next(serving, newest, skipped, digestOf(model), plan.get(), timers.epochMillis()));
    }

    private String digestOf(ModelEntry model) {
        ModelSource source = model.highest().source();
        long fingerprint = model.snapshot().fingerprint();
        KnownDigest known = digests.get(model.name());
        if (known == null || known.fingerprint != fingerprint || !known.label.equals(source.versionName())) {
            Path folder = files.isFolder(source.file())
                    ? source.file()
                    : requireNonNull(source.file().getParent());
            known = new KnownDigest(source.versionName(), fingerprint, files.digestOf(folder));
            digests.put(model.name(), known);
        }
        return known.digest;
    }

    private static Rollout.Side sideOf(VersionKey key) {
        return new Rollout.Side(key.name(), key.version());
    }
}
