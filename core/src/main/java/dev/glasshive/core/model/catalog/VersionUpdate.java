package dev.glasshive.core.model.catalog;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.glasshive.common.Text;
import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.model.lifecycle.ModelEvent;
import dev.glasshive.core.model.lifecycle.VersionEvent;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.history.Mark;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.repository.Repository;
import dev.glasshive.core.repository.source.RepositorySource;
import dev.glasshive.core.request.Refusal;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Takes one model from the versions that it has to those in the repository. A version that is to become the default
 * loads first, and only then do new versions appear and vanished ones go, so a bad update leaves the model serving. An
 * older version that fails, fails alone.
 */
final class VersionUpdate {
    private static final Logger LOG = LoggerFactory.getLogger(VersionUpdate.class);

    private final Catalog catalog;
    private final VModelReferences references;
    private final RepositorySource files;
    private final Executor threads;
    private final ModelEntry entry;
    private final List<String> labelsBefore;

    /** The published versions and those that this update has staged, by label. */
    private final Map<String, ModelVersion> versions = new LinkedHashMap<>();

    /** A mistake in a settings file, in whose place the last good settings are used. */
    private @Nullable ModelStatus settingsError;

    /** Versions that are not numbers get theirs in the order in which they appear. */
    private long lastNumber;

    VersionUpdate(
            Catalog catalog, VModelReferences references, RepositorySource files, Executor threads, ModelEntry entry) {
        this.files = files;
        this.catalog = catalog;
        this.references = references;
        this.threads = threads;
        this.entry = entry;
        this.labelsBefore = entry.labels();
        for (ModelVersion version : entry.versions()) {
            versions.put(version.key().version(), version);
            lastNumber = Math.max(lastNumber, version.source().version());
        }
    }

    /**
     * This blocks while it reads files. The future fails if the default version does not load, or if a load was forced and
     * the settings have a mistake. Its result is whatever else keeps the model from matching its files: a conflict with a
     * vmodel, or a mistake in the settings.
     *
     * @param scanned in rising order
     * @param forceLoad whether the default version loads even if it is cold or has not changed
     */
    CompletableFuture<Optional<Refusal>> run(List<ModelSource> scanned, boolean forceLoad) {
        ModelSource newest = scanned.get(scanned.size() - 1);
        List<ModelSource> sources = scanned.stream()
                .map(source -> number(keepGoodSettings(source, source.equals(newest))))
                .toList();
        ModelSource top = sources.get(sources.size() - 1);
        if (top.hasBadSettings() && lastGood().isPresent() && !versions.containsKey(top.versionName())) {
            return completedFuture(report(ModelStatus.broken(top), forceLoad));
        }
        VersionEvent.Reload reload =
                top.versionName().equals(entry.highest().key().version())
                        ? VersionEvent.Reload.IF_LOADED
                        : VersionEvent.Reload.UNLESS_CURRENT;
        boolean isRelease = !versions.containsKey(top.versionName());
        if (isRelease) {
            entry.shared.defaults().beforeRelease(entry, top);
        }
        stageNew(List.of(top));
        return follow(top, forceLoad ? VersionEvent.Reload.ALWAYS : reload)
                .whenCompleteAsync(
                        (done, failure) -> {
                            if (failure != null) {
                                discardStaged();
                            }
                            // A lack of room says nothing against the version, and nor does a store that fails.
                            if (failure != null
                                    && isRelease
                                    && Refusal.of(failure).outcome() != Outcome.UNPLACEABLE
                                    && !ModelStatus.tellsOfDownload(
                                            Refusal.of(failure).getMessage())) {
                                entry.shared
                                        .defaults()
                                        .releaseFailed(
                                                entry, top, Refusal.of(failure).getMessage());
                            }
                        },
                        threads)
                .thenCompose(done -> finish(sources, scanned.stream().anyMatch(ModelSource::hasBadSettings), forceLoad))
                .thenApply(conflict -> Optional.ofNullable(settingsError)
                        .flatMap(mistake -> report(mistake, forceLoad))
                        .filter(mistake -> conflict.isEmpty())
                        .or(() -> conflict));
    }

    /** A version that is not a number keeps the number that it got when it appeared. */
    private ModelSource number(ModelSource scanned) {
        ModelVersion known = versions.get(scanned.versionName());
        if (known != null) {
            return scanned.withVersion(known.source().version());
        }
        return Repository.parseVersion(scanned.versionName()).isPresent() ? scanned : scanned.withVersion(++lastNumber);
    }

    /**
     * Puts the last good settings in the place of bad ones. A new default version may depend on the new settings, so it
     * gets the old ones only if the present default could not go on serving.
     */
    private ModelSource keepGoodSettings(ModelSource scanned, boolean isDefault) {
        if (!scanned.hasBadSettings()) {
            return scanned;
        }
        ModelVersion known = versions.get(scanned.versionName());
        Optional<ModelSource> good = known == null
                ? lastGood().filter(source -> !isDefault || !files.exists(source.file()))
                : Optional.of(known.source()).filter(source -> !source.hasBadSettings());
        Optional<ModelSource> mended = good.map(scanned::withSettingsOf)
                .filter(source -> source.versionName().equals(scanned.versionName()));
        mended.ifPresent(source -> settingsError = ModelStatus.broken(scanned));
        return mended.orElse(scanned);
    }

    /** The source of the highest version that has good settings. */
    private Optional<ModelSource> lastGood() {
        return entry.versions().stream()
                .map(ModelVersion::source)
                .filter(source -> !source.hasBadSettings())
                .reduce((lower, higher) -> higher);
    }

    private CompletableFuture<Optional<Refusal>> finish(
            List<ModelSource> sources, boolean anyBadSettings, boolean forceLoad) {
        List<ModelSource> older = sources.subList(0, sources.size() - 1);
        stageNew(older);
        Optional<Refusal> obstacle =
                publish(sources.stream().map(ModelSource::versionName).toList(), anyBadSettings);
        entry.applyToEach(new VersionEvent.Recheck());
        // A pin may have moved or ended.
        entry.shared.effects().retryHeld();
        return CompletableFuture.allOf(older.stream()
                        .map(source -> follow(
                                source,
                                forceLoad
                                                && source.versionName()
                                                        .equals(entry.defaultVersion()
                                                                .key()
                                                                .version())
                                        ? VersionEvent.Reload.UNLESS_CURRENT
                                        : VersionEvent.Reload.IF_LOADED))
                        .toArray(CompletableFuture<?>[]::new))
                .handle((all, failure) -> obstacle);
    }

    private void stageNew(List<ModelSource> sources) {
        List<ModelSource> fresh = sources.stream()
                .filter(source -> !versions.containsKey(source.versionName()))
                .toList();
        if (!fresh.isEmpty()) {
            entry.stage(fresh).forEach(version -> versions.put(version.key().version(), version));
        }
    }

    private CompletableFuture<Boolean> follow(ModelSource source, VersionEvent.Reload reload) {
        return requireNonNull(versions.get(source.versionName())).follow(source, reload);
    }

    private void discardStaged() {
        synchronized (references) {
            commit(
                    labelsBefore,
                    labelsBefore.stream()
                            .filter(label -> requireNonNull(versions.get(label))
                                    .snapshot()
                                    .isOrphaned())
                            .collect(Collectors.toSet()));
        }
        entry.applyToEach(new VersionEvent.Recheck());
    }

    /** A broken settings file can hide versions, so while there is one, those whose files exist stay. */
    private Optional<Refusal> publish(List<String> scanned, boolean anyBadSettings) {
        List<ModelSource> vanished = labelsBefore.stream()
                .filter(label -> !scanned.contains(label))
                .map(label -> requireNonNull(versions.get(label)).source())
                .toList();
        List<ModelSource> hidden = vanished.stream()
                .filter(source -> anyBadSettings && !source.hasBadSettings() && files.exists(source.file()))
                .toList();
        Refusal obstacle = null;
        List<String> labels = new ArrayList<>();
        Set<String> orphans = new HashSet<>();
        synchronized (references) {
            for (ModelSource source : vanished) {
                List<String> vmodels = references.vmodelsOf(entry.name(), source.versionName());
                if (hidden.contains(source)) {
                    labels.add(source.versionName());
                } else if (!vmodels.isEmpty()) {
                    labels.add(source.versionName());
                    orphans.add(source.versionName());
                    obstacle = Refusal.conflict(
                            source.title() + " has left the repository, but stays while these vmodels refer to it: "
                                    + Text.quoteAll(vmodels));
                }
            }
            labels.addAll(scanned);
            labels.sort(Repository.orderOf(labels));
            commit(labels, orphans);
        }
        if (!labels.equals(labelsBefore)) {
            LOG.info("model {} now has the versions {}", Text.quote(entry.name()), Text.quoteAll(labels));
            entry.shared
                    .telemetry()
                    .historyBudget()
                    .marks()
                    .add(Mark.Kind.VERSION, entry.name(), describeChange(labels));
        }
        return Optional.ofNullable(obstacle);
    }

    private String describeChange(List<String> labels) {
        List<String> added =
                labels.stream().filter(label -> !labelsBefore.contains(label)).toList();
        List<String> changed = added.isEmpty()
                ? labelsBefore.stream().filter(label -> !labels.contains(label)).toList()
                : added;
        return Text.quote(entry.name()) + (added.isEmpty() ? " lost" : " got")
                + (changed.size() == 1 ? " version " : " the versions ") + String.join(", ", changed) + ".";
    }

    /** Another node can unregister the model during the update, and what has been staged since must then go too. */
    private void commit(List<String> labels, Set<String> orphans) {
        entry.apply(
                entry.equals(catalog.models.get(entry.name()))
                        ? new ModelEvent.Published(labels, orphans, true)
                        : new ModelEvent.Removed(ModelRegistrations.UNREGISTERED));
    }

    /** A mistake is logged and published only when it is new. A load call fails with it. */
    private Optional<Refusal> report(ModelStatus mistake, boolean fail) {
        Refusal refusal =
                new Refusal(Outcome.LOAD_FAILED, mistake.reason() + "; the model keeps its last good settings");
        if (!entry.updateError().equals(refusal.getMessage())) {
            entry.shared.effects().publisher.broken(entry.highest(), refusal.getMessage());
        }
        if (fail) {
            throw refusal;
        }
        return Optional.of(refusal);
    }
}
