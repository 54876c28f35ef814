package dev.glasshive.core.observe.incident;

import dev.glasshive.core.observe.diagnosis.Cause;
import dev.glasshive.core.observe.diagnosis.Incident;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** An incident that goes on. Times are seconds of the histories. */
final class OpenIncident {
    /** Under a quota, the model that has this share of the harm is named as the one that is held back. */
    private static final double WORST_HIT_SHARE = 1 / 3.0;

    final Culprit culprit;
    final int listedSecond;

    /** The harmed requests by model, the culprit's among them. A model stays here after it has recovered. */
    final Map<String, Long> byModel = new HashMap<>();

    int since = Integer.MAX_VALUE;
    int lastHarm;

    @Nullable
    Cause cause;

    int describedSecond;

    /** The most memory that its models have been found to need. Sizes vary from load to load, and the advice must hold for all. */
    long neededBytes;

    OpenIncident(Culprit culprit, int now) {
        this.culprit = culprit;
        this.listedSecond = now;
    }

    /** Takes the latest state of some of its harm. */
    void include(HarmTracker harm, Map<String, Long> counts) {
        since = Math.min(since, harm.since());
        lastHarm = Math.max(lastHarm, harm.lastHarm());
        counts.forEach((model, count) -> byModel.merge(model, count, Math::max));
    }

    long affected() {
        return byModel.values().stream().mapToLong(Long::longValue).sum();
    }

    /** Returns the harmed models, worst first. */
    List<String> models() {
        return byModel.entrySet().stream()
                .sorted(Map.Entry.<String, Long>comparingByValue().reversed().thenComparing(Map.Entry.comparingByKey()))
                .map(Map.Entry::getKey)
                .toList();
    }

    Incident toIncident(Cause described, Instant start) {
        List<String> models = models();
        String named = switch (culprit.type()) {
            case MODEL -> culprit.name();
            case QUOTA ->
                models.stream()
                        .findFirst()
                        .filter(worst ->
                                (double) byModel.getOrDefault(worst, 0L) >= WORST_HIT_SHARE * (double) affected())
                        .orElse(null);
            default -> null;
        };
        List<String> victims =
                models.stream().filter(model -> !model.equals(named)).toList();
        return new Incident(
                culprit.key(),
                named,
                described,
                start,
                null,
                affected(),
                victims.stream().limit(Incident.MAX_VICTIMS).toList(),
                victims.size());
    }
}
