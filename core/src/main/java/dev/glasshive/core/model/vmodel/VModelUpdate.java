package dev.glasshive.core.model.vmodel;

import dev.glasshive.core.model.catalog.VModelReferences;
import dev.glasshive.core.request.JsonFields;
import java.util.OptionalLong;
import java.util.stream.Stream;

/** A caller's request to point a vmodel at a target. */
public record VModelUpdate(VModelReferences.Reference target, int canaryPercent, Precondition expected) {
    /** {@code further} are the fields that the caller reads itself. */
    public static VModelUpdate read(JsonFields body, String... otherFields) {
        Precondition expected = Precondition.read(
                body,
                Stream.concat(Stream.of(otherFields), Stream.of("target", "version", "canary_percent"))
                        .toArray(String[]::new));
        return new VModelUpdate(
                new VModelReferences.Reference(
                        body.requiredText("target"), body.version("version").orElse(OptionalLong.empty())),
                body.wholeNumber("canary_percent", 0, VModelDefinition.ALL)
                        .map(Long::intValue)
                        .orElse(VModelDefinition.ALL),
                expected);
    }
}
