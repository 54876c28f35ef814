package dev.glasshive.core.model.vmodel;

import dev.glasshive.core.config.Objective;
import dev.glasshive.core.config.RolloutPlan;
import dev.glasshive.core.request.JsonFields;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A caller's wish that a vmodel's target be shadowed or rolled out. The rollouts carry it out, and then end it.
 *
 * @param id tells this wish from an earlier one for the same target
 * @param plan null if the target is only shadowed
 */
public record VModelTrial(String id, @Nullable RolloutPlan plan, int shadowPercent) {
    /** Reads the fields {@code rollout} and {@code shadow_percent}, of a request or of a stored vmodel. */
    static Optional<VModelTrial> read(JsonFields fields, Supplier<String> id) {
        Optional<Integer> percent = fields.wholeNumber("shadow_percent", 0, VModelDefinition.ALL)
                .map(Long::intValue)
                .filter(share -> share > 0);
        if (!fields.has("rollout")) {
            return percent.map(share -> new VModelTrial(id.get(), null, share));
        }
        RolloutPlan plan =
                RolloutPlan.DEFAULTS.overriddenBy(fields.section("rollout").allowOnly(RolloutPlan.KEYS)::setting);
        return Optional.of(new VModelTrial(id.get(), plan, percent.orElse(VModelDefinition.ALL)));
    }

    boolean asksTheSameAs(VModelTrial other) {
        return Objects.equals(plan, other.plan) && shadowPercent == other.shadowPercent;
    }

    /** The plan as a request gives it, or null. */
    @Nullable
    Map<String, Object> planFields() {
        if (plan == null) {
            return null;
        }
        Map<String, Object> fields = new LinkedHashMap<>();
        fields.put("shadow", plan.shadow());
        fields.put("steps", plan.steps());
        fields.put("step_requests", plan.stepRequests());
        Optional.ofNullable(plan.maxDisagreement())
                .ifPresent(limit -> fields.put("max_disagreement", Objective.format(limit)));
        return fields;
    }
}
