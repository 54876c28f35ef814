package dev.glasshive.core.config;

import dev.glasshive.common.Values;
import java.util.List;
import java.util.Optional;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How a new version earns its traffic.
 *
 * @param shadow the number of requests that are copied to it and compared, before any caller gets its answer
 * @param steps the percentages of the requests that it then gets, in turn
 * @param stepRequests the number of requests that it must answer in each step
 * @param maxDisagreement the percentage of the shadowed rows on which it may disagree; null if that is only reported
 */
public record RolloutPlan(
        int shadow,
        List<Integer> steps,
        int stepRequests,
        @Nullable Double maxDisagreement) {
    public static final List<String> KEYS = List.of("shadow", "steps", "step_requests", "max_disagreement");
    public static final RolloutPlan DEFAULTS = new RolloutPlan(200, List.of(5, 25, 50), 200, null);

    private static final int MAX_STEPS = 20;

    /** The keys of a plan, in a settings file or in a request. */
    public interface Keys {
        /** The reader gets a list with commas between its items. */
        <T> Optional<T> get(String key, Function<String, T> reader);
    }

    /** Throws a {@link SettingsException} if a value is out of range, or if the plan could judge nothing. */
    public RolloutPlan overriddenBy(Keys keys) {
        RolloutPlan plan = new RolloutPlan(
                keys.get("shadow", text -> Values.integer(text, 0, ModelSettings.MAX_COUNT))
                        .orElse(shadow),
                keys.get("steps", RolloutPlan::steps).orElse(steps),
                keys.get("step_requests", text -> Values.integer(text, 1, ModelSettings.MAX_COUNT))
                        .orElse(stepRequests),
                keys.get("max_disagreement", RolloutPlan::percentage).orElse(maxDisagreement));
        if (plan.shadow == 0 && (plan.steps.isEmpty() || plan.maxDisagreement != null)) {
            // Reading the key again gives the error its place in the file.
            keys.get("shadow", text -> {
                throw Values.expected(
                        "at least 1, since "
                                + (plan.steps.isEmpty() ? "there are no steps" : "max_disagreement needs a shadow"),
                        text);
            });
        }
        return plan;
    }

    /** Reads the key {@code rollout}, which is a section, or {@code on} or {@code off}. */
    static Optional<RolloutPlan> read(YamlMapping file, Optional<RolloutPlan> inherited) {
        if (!file.has("rollout")) {
            return inherited;
        }
        RolloutPlan base = inherited.orElse(DEFAULTS);
        return file.hasValue("rollout")
                ? file.get("rollout", Values::flag).filter(on -> on).map(on -> base)
                : Optional.of(base.overriddenBy(file.section("rollout", KEYS)::getList));
    }

    /** At 100 the old version would have no requests to compare with. The promotion is that last step. */
    private static List<Integer> steps(String text) {
        List<Integer> steps = Stream.of(text.split(",", -1))
                .filter(step -> !text.isBlank())
                .map(step -> Values.integer(step.replace("%", "").strip(), 1, 100))
                .toList();
        if (steps.size() > MAX_STEPS || !steps.equals(List.copyOf(new TreeSet<>(steps)))) {
            throw Values.expected("up to " + MAX_STEPS + " rising percentages, such as [5, 25, 50]", text);
        }
        return steps.stream().filter(step -> step < 100).toList();
    }

    /** Without its sign, 0.05 could mean 5% or a hundredth of that. */
    private static double percentage(String text) {
        if (!text.matches("0|(100|\\d{1,2}(\\.\\d{1,6})?) ?%")) {
            throw Values.expected("a percentage with its sign, such as 5% or 0.5%", text);
        }
        return Double.parseDouble(text.replace("%", ""));
    }
}
