package dev.glasshive.core.config;

import dev.glasshive.common.Values;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * What a model's owner expects of it.
 *
 * @param latency the time within which {@code percentile} percent of the requests must be answered
 * @param success the percentage of the requests that must not fail
 */
public record Objective(Optional<Duration> latency, double percentile, Optional<Double> success) {
    public static final Objective NONE = new Objective(Optional.empty(), 99, Optional.empty());

    static final List<String> KEYS = List.of("latency", "percentile", "success");

    public boolean isSet() {
        return latency.isPresent() || success.isPresent();
    }

    /** The share of the requests that may take longer than the latency. */
    public double slowBudget() {
        return budgetOf(percentile);
    }

    /** The share of the requests that may fail, if the objective says. */
    public Optional<Double> errorBudget() {
        return success.map(Objective::budgetOf);
    }

    /** The share of the requests that may be bad, if this percentage must be good. */
    public static double budgetOf(double percent) {
        return (100 - percent) / 100;
    }

    /** Writes a percentage as it was set, such as "99.9%". */
    public static String format(double percent) {
        return BigDecimal.valueOf(percent).stripTrailingZeros().toPlainString() + "%";
    }

    Objective overriddenBy(YamlMapping section) {
        Optional<Duration> limit =
                section.get("latency", Values::positiveDuration).or(() -> latency);
        if (limit.isEmpty()) {
            section.refuse("percentile", "needs a latency beside it, such as latency: 50ms");
        }
        return new Objective(
                limit,
                section.get("percentile", Objective::percentage).orElse(percentile),
                section.get("success", Objective::percentage).or(() -> success));
    }

    /** Refuses 1 and less, since whoever writes 0.99 means 99%. At 100 there would be no budget to measure against. */
    private static double percentage(String text) {
        if (text.matches("\\d{1,2}(\\.\\d{1,6})? ?%?")) {
            double percent = Double.parseDouble(text.replace("%", ""));
            if (percent > 1) {
                return percent;
            }
        }
        throw Values.expected("a percentage above 1 and under 100, such as 99 or 99.9", text);
    }
}
