package dev.glasshive.core.observe.metrics;

import dev.glasshive.core.config.ModelSettings;
import dev.glasshive.core.config.Objective;
import dev.glasshive.metrics.EntityKind;
import dev.glasshive.metrics.EnumCounter;
import dev.glasshive.metrics.EnumSum;
import dev.glasshive.metrics.Exposure;
import dev.glasshive.metrics.Quantity;
import dev.glasshive.metrics.Scope;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Counts the requests that meet and miss their model's objective. These families have a kind of entity to themselves, so
 * a model without an objective takes no room for them, and one that misses it can be named for six samples.
 *
 * <p>The allowed share is exported as a counter, to which each request adds its own model's share. Unlike a gauge of
 * the target, that can be summed over models with different objectives, and over the time in which one has changed.
 */
final class ObjectiveMetrics {
    /** The part of an objective that a series measures: its service level indicator. */
    enum Indicator {
        LATENCY,
        SUCCESS
    }

    private final EntityKind kind;
    private final List<String> chosenLabels;
    private final EnumCounter<Indicator> good;
    private final EnumCounter<Indicator> bad;
    private final EnumSum<Indicator> allowed;

    ObjectiveMetrics(MetricKinds kinds) {
        kind = kinds.objectives();
        chosenLabels = kinds.settings().labels();
        kind.showLabels(shown(chosenLabels));
        good = kind.enumCounter(
                        "glasshive_model_objective_good_total",
                        "Requests that met this part of the model's objective.",
                        "sli",
                        Indicator.class)
                .ranking(EnumSet.allOf(Indicator.class));
        bad = kind.enumCounter(
                        "glasshive_model_objective_bad_total",
                        "Requests that missed this part of the model's objective.",
                        "sli",
                        Indicator.class)
                .ranking(EnumSet.allOf(Indicator.class));
        allowed = kind.enumSum(
                "glasshive_model_objective_allowed_total",
                "Bad requests that the objective allows for the requests so far: the error budget.",
                "sli",
                Indicator.class);
        for (Indicator indicator : Indicator.values()) {
            Quantity spent = bad.quantity(Set.of(indicator));
            Quantity budget = allowed.quantity(Set.of(indicator));
            // The first sees a sudden burn, which hours of good requests would hide from the second.
            kind.nameFirst(spent, 3, budget, 1, Duration.ofMinutes(5));
            kind.nameFirst(spent, 1, budget, 3, Duration.ofHours(6));
        }
    }

    /** Opens the scope of one version, or returns null if it has no objective. */
    @Nullable
    Scope open(String model, String version, ModelSettings settings, String framework) {
        if (!settings.objective().isSet()) {
            return null;
        }
        Exposure labels =
                Exposure.usual().withLabels(shown(settings.metrics().labels().orElse(chosenLabels)));
        Exposure exposure = settings.metrics().alwaysNamed() ? labels.pinned() : labels;
        return kind.open(exposure, "", model, version, settings.type(), framework);
    }

    /** As in the model's verdict, each part of the objective judges all requests, so a quick failure is not also slow. */
    void record(Scope scope, Objective objective, boolean slow, boolean failed) {
        if (objective.latency().isPresent()) {
            count(scope, Indicator.LATENCY, slow, objective.slowBudget());
        }
        if (objective.success().isPresent()) {
            count(
                    scope,
                    Indicator.SUCCESS,
                    failed,
                    Objective.budgetOf(objective.success().get()));
        }
    }

    private void count(Scope scope, Indicator indicator, boolean missed, double allowedShare) {
        (missed ? bad : good).increment(scope, indicator);
        allowed.add(scope, indicator, allowedShare);
    }

    /** An objective belongs to the model, so its series go on across releases, and however the model is called. */
    private static List<String> shown(List<String> chosen) {
        return chosen.stream()
                .filter(label -> !label.equals("version") && !label.equals("vmodel"))
                .toList();
    }
}
