package dev.glasshive.core.observe.incident;

import dev.glasshive.core.observe.diagnosis.Cause;
import dev.glasshive.core.observe.history.Activity;
import dev.glasshive.core.observe.history.ModelStats;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;

/** Groups all harm by its culprit, and keeps each group as an incident while it goes on. It is used by one thread. */
final class IncidentTracker {
    /** An incident that is younger, and whose harm turns out to be another culprit's, is withdrawn rather than ended. */
    private static final int PROVISIONAL_SECONDS = 30;

    private static final int DESCRIBE_SECONDS = 5;
    private static final int MAX_SHARED = 256;

    private final RegressionTracker regressions;
    private final RecentLoad load;
    private final CulpritFinder finder;
    private final SharedCauses causes;
    private final Map<Culprit, SharedHarm> shared = new HashMap<>();
    private final Map<Culprit, OpenIncident> open = new LinkedHashMap<>();
    private Map<Regression, Culprit> blamed = Map.of();

    IncidentTracker(CulpritFinder finder, SharedCauses causes) {
        this.regressions = finder.regressions();
        this.load = finder.load();
        this.finder = finder;
        this.causes = causes;
    }

    Collection<OpenIncident> open() {
        return open.values();
    }

    /** Takes one scan, after the regressions have. Returns the incidents that have ended. */
    List<OpenIncident> update(Map<ModelStats, Activity> active, int now) {
        addSharedHarm(active, now);
        Set<Culprit> harming = new HashSet<>();
        Set<Culprit> cleared = new HashSet<>();
        shared.forEach((suspect, harm) -> {
            Culprit culprit = harm.blame(suspect, finder.blamingCrasher(suspect), now);
            if (harm.isSignificant()
                    && (culprit.type() != Culprit.Type.MODEL
                            || !culprit.equals(suspect)
                            || open.containsKey(culprit)
                            || isAtFault(culprit, harm, now))) {
                incidentOf(culprit, now).include(harm.harm, harm.byModel);
                harming.add(culprit);
                if (!culprit.equals(suspect)) {
                    cleared.add(suspect);
                }
            }
        });
        blameRegressions(cleared, now);
        harming.addAll(blamed.values());
        List<OpenIncident> ended = new ArrayList<>();
        for (OpenIncident incident : List.copyOf(open.values())) {
            if (harming.contains(incident.culprit)) {
                describe(incident, now);
            } else {
                open.remove(incident.culprit);
                if (!cleared.contains(incident.culprit) || now - incident.listedSecond >= PROVISIONAL_SECONDS) {
                    ended.add(incident);
                }
            }
        }
        return ended;
    }

    /** A model that leaks harms itself. Waiting for a neighbour is an incident only if something has changed. */
    private boolean isAtFault(Culprit model, SharedHarm harm, int now) {
        return harm.byModel.containsKey(model.name()) || finder.hasChanged(model.name(), now);
    }

    private void addSharedHarm(Map<ModelStats, Activity> active, int now) {
        int scanStart = now - (int) IncidentDetector.PERIOD.toSeconds();
        active.forEach((stats, activity) -> {
            if (stats.key().isVModel()) {
                return;
            }
            BiConsumer<Culprit, Integer> add = (culprit, harmed) -> {
                if (shared.size() < MAX_SHARED || shared.containsKey(culprit)) {
                    // One model whose files cannot be had is an incident of that model.
                    shared.computeIfAbsent(
                                    culprit,
                                    unused -> new SharedHarm(scanStart, culprit.equals(Culprit.BUCKET) ? 2 : 1))
                            .add(stats.key().name(), harmed, activity.requests());
                }
            };
            if (activity.affected() > 0 && finder.downloadFailureOf(stats.key()).isPresent()) {
                add.accept(Culprit.BUCKET, activity.affected());
            } else if (activity.reloadWaits() > 0) {
                finder.ofReload(stats, activity.disruption())
                        .ifPresent(culprit -> add.accept(culprit, activity.reloadWaits()));
            } else if (activity.neighbourWaits() > 0) {
                stats.suspectedNeighbour()
                        .ifPresent(name -> add.accept(Culprit.model(name), activity.neighbourWaits()));
            }
        });
        // Only the budget is judged against all traffic. Otherwise a busy model that is well would hide the others'
        // harm.
        shared.entrySet()
                .removeIf(entry ->
                        !entry.getValue().endScan(entry.getKey().equals(Culprit.MEMORY) ? load.requests() : 0, now));
    }

    /** Adds each culprit that has lost a regression to another to {@code cleared}. */
    private void blameRegressions(Set<Culprit> cleared, int now) {
        Set<Culprit> widespread = new HashSet<>(open.keySet());
        shared.forEach((culprit, harm) -> {
            if (harm.isSignificant()) {
                widespread.add(culprit);
            }
        });
        Map<Regression, Culprit> before = blamed;
        blamed = new LinkedHashMap<>();
        for (Regression regression : regressions.ongoing()) {
            Cause symptom = regression.symptom;
            Culprit earlier = before.get(regression);
            // While it recovers, its culprit may already be gone, so the blame changes only with a new diagnosis.
            Culprit culprit = symptom != null && regression.diagnosedSecond == now
                    ? finder.of(regression, symptom, widespread, now).orElse(null)
                    : earlier;
            if (earlier != null && !earlier.equals(culprit)) {
                cleared.add(earlier);
                Optional.ofNullable(open.get(earlier))
                        .filter(incident -> now - incident.listedSecond < PROVISIONAL_SECONDS)
                        .ifPresent(incident -> incident.byModel.remove(regression.name()));
            }
            if (culprit != null) {
                blamed.put(regression, culprit);
                long affected = Math.max(regression.harm.affected(), regression.waiting);
                // A vmodel's requests are also its target's, so they count under the target's name.
                incidentOf(culprit, now)
                        .include(
                                regression.harm,
                                regression.isOfVModel()
                                        ? countsOfVModel(regression.name(), culprit.name(), affected)
                                        : Map.of(regression.name(), affected));
            }
        }
    }

    private static Map<String, Long> countsOfVModel(String vmodel, String target, long affected) {
        return vmodel.equals(target) ? Map.of(target, affected) : Map.of(vmodel, 0L, target, affected);
    }

    private OpenIncident incidentOf(Culprit culprit, int now) {
        return open.computeIfAbsent(culprit, unused -> new OpenIncident(culprit, now));
    }

    /** A vmodel's switch says more than the target's own symptom, and that says more than its victims' do. */
    private void describe(OpenIncident incident, int now) {
        List<Regression> parts = blamed.entrySet().stream()
                .filter(entry -> entry.getValue().equals(incident.culprit))
                .map(Map.Entry::getKey)
                .sorted(Comparator.comparing(Regression::isOfVModel)
                        .thenComparingLong(regression -> regression.harm.affected())
                        .reversed())
                .toList();
        Optional<Cause> own = parts.stream()
                .filter(part -> part.isOfVModel() || Culprit.model(part.name()).equals(incident.culprit))
                .findFirst()
                .map(part -> part.symptom);
        if (own.isPresent()) {
            // A vmodel recovers before its abandoned target does, which is no reason to forget the switch.
            boolean keepsChange = incident.cause != null && incident.cause.version() != null && incident.lastHarm < now;
            incident.cause = keepsChange && own.get().version() == null ? incident.cause : own.get();
        } else if (incident.cause == null
                || (now - incident.describedSecond >= DESCRIBE_SECONDS && now - incident.lastHarm < DESCRIBE_SECONDS)) {
            incident.cause =
                    causes.describe(incident, parts.stream().findFirst().map(part -> part.symptom), now);
            incident.describedSecond = now;
        }
    }
}
