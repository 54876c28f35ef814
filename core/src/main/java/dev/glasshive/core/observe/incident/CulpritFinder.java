package dev.glasshive.core.observe.incident;

import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.observe.diagnosis.Cause;
import dev.glasshive.core.observe.diagnosis.DiagnosisService;
import dev.glasshive.core.observe.diagnosis.TrafficStep;
import dev.glasshive.core.observe.history.Disruption;
import dev.glasshive.core.observe.history.HistoryKey;
import dev.glasshive.core.observe.history.ModelStats;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Decides whose fault a model's harm is. */
record CulpritFinder(DiagnosisService diagnoses, RegressionTracker regressions, RecentLoad load) {
    /** A step in a model's traffic explains harm only if it lasted until this many seconds ago. */
    private static final int RECENT_SECONDS = 10;

    /** {@code shared} are the culprits that already harm many models. Returns empty if the regression is no incident. */
    Optional<Culprit> of(Regression regression, Cause symptom, Set<Culprit> shared, int now) {
        if (regression.isOfVModel()) {
            // All other harm to a vmodel's requests shows in the model that answers them.
            return symptom.version() == null
                    ? Optional.empty()
                    : symptom.models().stream().findFirst().map(Culprit::model);
        }
        Culprit own = Culprit.model(regression.name());
        Optional<Culprit> scarce = Stream.of(Culprit.MEMORY, Culprit.WORKER)
                .filter(shared::contains)
                .findFirst()
                .map(this::blamingCrasher);
        Optional<Culprit> heavy = load.busiest()
                .filter(name -> !name.equals(regression.name()) && hasChanged(name, now))
                .map(Culprit::model);
        return Optional.of(
                switch (symptom.kind()) {
                    case EVICTED, QUOTA ->
                        ofReload(regression.stats, regression.stats.lastDisruption())
                                .orElse(own);
                    case WORKER_CRASHES -> regression.crashesWorkers ? own : blamingCrasher(Culprit.WORKER);
                    case NEIGHBOUR ->
                        symptom.models().stream()
                                .findFirst()
                                .map(Culprit::model)
                                .or(() -> scarce)
                                .or(() -> heavy)
                                .orElse(Culprit.CORES);
                    case OVERHEAD -> scarce.or(() -> heavy).orElse(Culprit.CORES);
                    case STEP ->
                        symptom.models().stream()
                                .map(this::modelBehind)
                                .filter(member -> hasChanged(member, now))
                                .findFirst()
                                .map(Culprit::model)
                                .or(() -> scarce)
                                .orElse(own);
                    case SLOW_LOAD -> scarce.orElse(own);
                    case DOWNLOAD -> shared.contains(Culprit.BUCKET) ? Culprit.BUCKET : scarce.orElse(own);
                    case UNPLACEABLE ->
                        shared.contains(Culprit.MEMORY) && regression.stats.lastDisruption() == Disruption.MEMORY
                                ? Culprit.MEMORY
                                : own;
                    case COMPUTE, BACKLOG ->
                        regression.mild ? scarce.or(() -> heavy).orElse(own) : own;
                    default -> own;
                });
    }

    /** Returns the culprit of a model's waits for a reload, or empty if that was a framework which has gone. */
    Optional<Culprit> ofReload(ModelStats stats, @Nullable Disruption disruption) {
        return switch (Objects.requireNonNullElse(disruption, Disruption.MEMORY)) {
            case MEMORY -> Optional.of(Culprit.MEMORY);
            case QUOTA ->
                diagnoses
                        .lookUp(stats.key())
                        .map(subject -> subject.model().framework())
                        .filter(framework -> !framework.isEmpty())
                        .map(framework -> new Culprit(Culprit.Type.QUOTA, framework));
            case LEAK -> Optional.of(Culprit.model(stats.key().name()));
            case CRASH -> Optional.of(Culprit.WORKER);
        };
    }

    /** The name of the model that a vmodel stands for, or else the name itself. */
    private String modelBehind(String name) {
        return diagnoses
                .lookUp(new HistoryKey(name, "", true))
                .map(subject -> subject.model().name())
                .orElse(name);
    }

    /** Returns why the model's files cannot be downloaded, if they cannot. */
    Optional<String> downloadFailureOf(HistoryKey model) {
        return diagnoses.lookUp(model).stream()
                .flatMap(subject -> subject.versions().stream())
                .map(ModelVersion::status)
                .filter(ModelStatus::isDownloadFailure)
                .map(ModelStatus::reason)
                .findFirst();
    }

    /** An input is blamed for a worker's death only after some retries, so the harm is first put down to the worker. */
    Culprit blamingCrasher(Culprit culprit) {
        return culprit.equals(Culprit.WORKER)
                ? load.crasher().map(Culprit::model).orElse(culprit)
                : culprit;
    }

    /** Whether the model has lately become slower or busier. A model that has always been heavy is no incident. */
    boolean hasChanged(String model, int now) {
        return diagnoses
                        .lookUp(HistoryKey.ofModel(model))
                        .filter(subject -> regressions.covers(subject.stats()))
                        .isPresent()
                || surgeOf(model, now - RECENT_SECONDS).isPresent();
    }

    Optional<TrafficStep> surgeOf(String model, int fromSecond) {
        return diagnoses
                .lookUp(HistoryKey.ofModel(model))
                .flatMap(subject -> TrafficStep.find(subject.stats().spans(), fromSecond));
    }
}
