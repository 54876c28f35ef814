package dev.glasshive.core.observe.incident;

import dev.glasshive.common.Text;
import dev.glasshive.common.Units;
import dev.glasshive.common.Values;
import dev.glasshive.core.config.Quotas;
import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.model.catalog.ModelEntry;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.model.placement.PlacementHistory;
import dev.glasshive.core.observe.diagnosis.Cause;
import dev.glasshive.core.observe.diagnosis.Cause.Kind;
import dev.glasshive.core.observe.diagnosis.DiagnosisService;
import dev.glasshive.core.observe.diagnosis.TrafficStep;
import dev.glasshive.core.observe.history.HistoryKey;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;

/** Describes the incidents whose culprit has no regression of its own: a scarce resource, or a model that harms only others. */
record SharedCauses(
        Catalog catalog, CulpritFinder finder, DiagnosisService diagnoses, long capacityBytes, Quotas quotas) {
    /** A model that was called in so many last seconds is in use. */
    private static final int IN_USE_SECONDS = 300;

    /** Models need room to load side by side, and their sizes are estimates. */
    private static final double HEADROOM = 1.2;

    private static final long MEBIBYTE = 1 << 20;

    /** {@code symptom} is that of the worst victim with a regression, if there is one. */
    Cause describe(OpenIncident incident, Optional<Cause> symptom, int now) {
        String name = incident.culprit.name();
        // Without their number, which the incident has, and which rises faster than this text is renewed.
        String harm = "Requests to " + Units.count(incident.byModel.size(), "model");
        return switch (incident.culprit.type()) {
            case MEMORY -> memory(harm, needed(incident, model -> true, now));
            case QUOTA ->
                quota(name, harm, needed(incident, model -> model.framework().equals(name), now));
            case WORKER ->
                new Cause(
                        Kind.WORKER_CRASHES,
                        1,
                        "A worker died, and the requests to its models had to wait.",
                        harm + " waited for a load. No input was blamed." + lastLoss(incident.models()),
                        "`glasshive status` shows how the worker ended. With --workers 2 and replicas: 2 a model goes on serving.");
            case CORES ->
                new Cause(
                        symptom.map(Cause::kind).orElse(Kind.OVERHEAD),
                        1,
                        "The server is short of CPU, and no one model takes it.",
                        harm + " were slow."
                                + symptom.map(cause -> " In the worst of them: " + cause.evidence())
                                        .orElse(""),
                        "Look for other work on this machine, and for a limit on its CPU. `glasshive top --by compute` shows who uses the slots.");
            case BUCKET ->
                new Cause(
                        Kind.DOWNLOAD,
                        1,
                        "Models cannot be downloaded from the bucket. Loaded and cached ones go on serving.",
                        harm + " failed."
                                + incident.models().stream()
                                        .flatMap(model -> finder.downloadFailureOf(HistoryKey.ofModel(model)).stream())
                                        .findFirst()
                                        .map(reason -> " For example, " + reason + ".")
                                        .orElse(""),
                        Cause.DOWNLOAD_ADVICE);
            case MODEL -> model(name, incident, harm, now);
        };
    }

    private Cause model(String name, OpenIncident incident, String harm, int now) {
        Optional<Cause> own = diagnoses.lookUp(HistoryKey.ofModel(name)).flatMap(subject -> {
            Duration window = Duration.ofSeconds(now - incident.since + 10L);
            return diagnoses
                    .explain(subject, window, diagnoses.merge(subject, window, Map.of()), Optional::empty)
                    .causes()
                    .stream()
                    .findFirst()
                    .filter(cause -> cause.isAnyOf(Kind.WORKER_CRASHES, Kind.EVICTED, Kind.NEW_VERSION));
        });
        String consequence = harm + " were held up.";
        return own.or(() -> finder.surgeOf(name, incident.since)
                        .filter(TrafficStep::costsTheSame)
                        .map(step -> step.toCause(1, diagnoses.timeOf(step.firstSecond()), consequence)))
                .orElseGet(() -> new Cause(
                        Kind.NEIGHBOUR,
                        1,
                        "Its runs hold the compute slots, and other models wait for them.",
                        consequence,
                        "Set max_concurrency in its model.yaml, or add slots with --threads or --workers."));
    }

    private Cause memory(String harm, long needed) {
        String enough = size(HEADROOM * (double) Math.max(needed, capacityBytes));
        return new Cause(
                Kind.MEMORY_PRESSURE,
                1,
                "The models in use do not fit in --memory " + size((double) capacityBytes)
                        + ", and keep evicting each other; " + enough + " would do.",
                harm
                        + " waited for a reload. The models that were called in the last 5 minutes, and the pinned ones, take "
                        + Units.bytes((double) needed) + ".",
                "Start the server with --memory " + enough + ", or move models to another server.");
    }

    private Cause quota(String framework, String harm, long needed) {
        long quota = quotas.of(framework).memory().orElse(0);
        return new Cause(
                Kind.QUOTA,
                1,
                "The models of the framework " + Text.quote(framework) + " do not fit in its memory quota of "
                        + Units.bytes((double) quota) + ", and keep evicting each other.",
                harm + " waited for a reload. Its models that were called in the last 5 minutes take "
                        + Units.bytes((double) needed) + ".",
                "Set its memory to " + size(HEADROOM * (double) Math.max(needed, quota))
                        + " under frameworks in glasshive.yaml, or have it keep fewer models in use.");
    }

    private long needed(OpenIncident incident, Predicate<ModelEntry> among, int now) {
        long bytes = 0;
        for (ModelEntry model : catalog.entries()) {
            boolean inUse = model.stats().wasCalledSince(now - IN_USE_SECONDS);
            for (ModelVersion version : model.versions()) {
                if (among.test(model) && (inUse || version.source().settings().pinned())) {
                    bytes += Math.max(
                            version.meters().memoryBytes(), version.meters().lastReplicaBytes());
                }
            }
        }
        incident.neededBytes = Math.max(incident.neededBytes, bytes);
        return incident.neededBytes;
    }

    private String lastLoss(List<String> victims) {
        return victims.stream()
                .limit(1)
                .flatMap(name -> diagnoses.lookUp(HistoryKey.ofModel(name)).stream())
                .flatMap(subject -> subject.model().history().events().stream())
                .filter(event -> event.kind() == PlacementHistory.Kind.LOST)
                .reduce((earlier, later) -> later)
                .map(event -> " The last time, " + event.reason() + ".")
                .orElse("");
    }

    /** Writes a size as a setting takes it, rounded up. */
    private static String size(double bytes) {
        long unit = bytes >= 10 * 1024.0 * MEBIBYTE ? 1024 * MEBIBYTE : bytes >= MEBIBYTE ? MEBIBYTE : 1024;
        return Values.formatSize((long) Math.ceil(bytes / (double) unit) * unit);
    }
}
