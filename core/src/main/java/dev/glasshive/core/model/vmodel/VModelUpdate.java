package dev.glasshive.core.model.vmodel;

import dev.glasshive.core.model.catalog.VModelReferences;
import dev.glasshive.core.request.JsonFields;
import dev.glasshive.core.request.Refusal;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.UUID;
import java.util.stream.Stream;

/** A caller's request to point a vmodel at a target. */
public record VModelUpdate(
        VModelReferences.Reference target, int canaryPercent, Optional<VModelTrial> trial, Precondition expected) {
    /** {@code further} are the fields that the caller reads itself. */
    public static VModelUpdate read(JsonFields body, String... otherFields) {
        Precondition expected = Precondition.read(
                body,
                Stream.concat(
                                Stream.of(otherFields),
                                Stream.of("target", "version", "canary_percent", "shadow_percent", "rollout"))
                        .toArray(String[]::new));
        Optional<VModelTrial> trial =
                VModelTrial.read(body, () -> UUID.randomUUID().toString());
        if (trial.isPresent() && body.has("canary_percent")) {
            throw Refusal.invalid(
                    "canary_percent cannot go with shadow_percent or rollout; a rollout has steps of its own");
        }
        return new VModelUpdate(
                new VModelReferences.Reference(
                        body.requiredText("target"), body.version("version").orElse(OptionalLong.empty())),
                body.wholeNumber("canary_percent", 0, VModelDefinition.ALL)
                        .map(Long::intValue)
                        .orElse(VModelDefinition.ALL),
                trial,
                expected);
    }

    /** Whether the active model goes on answering beside the target. */
    boolean isGradual() {
        return canaryPercent < VModelDefinition.ALL || trial.isPresent();
    }

    VModelDefinition appliedTo(VModelDefinition present) {
        return trial.map(wanted -> present.withTrial(target, wanted))
                .orElseGet(() -> present.withTarget(target, canaryPercent));
    }
}
