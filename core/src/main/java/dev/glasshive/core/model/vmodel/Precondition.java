package dev.glasshive.core.model.vmodel;

import dev.glasshive.common.Text;
import dev.glasshive.core.model.catalog.VModelReferences;
import dev.glasshive.core.request.JsonFields;
import dev.glasshive.core.request.Refusal;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.Stream;

/**
 * The target that a caller expects a vmodel to have. The change is made only if it has that target.
 *
 * @param target the empty text for a vmodel that does not exist
 */
public record Precondition(Optional<String> target, Optional<OptionalLong> version) {
    /** {@code further} are the fields that the caller reads itself. */
    public static Precondition read(JsonFields body, String... otherFields) {
        body.allowOnly(Stream.concat(Stream.of(otherFields), Stream.of("expected_target", "expected_version"))
                .toList());
        return new Precondition(body.text("expected_target"), body.version("expected_version"));
    }

    void check(String name, Optional<VModelDefinition> present) {
        Optional<VModelReferences.Reference> actual = present.map(VModelDefinition::target);
        if (!target.stream()
                        .allMatch(actual.map(VModelReferences.Reference::model).orElse("")::equals)
                || !version.stream()
                        .allMatch(
                                actual.map(VModelReferences.Reference::version).orElse(OptionalLong.empty())::equals)) {
            throw Refusal.conflict("vmodel " + Text.quote(name) + " is not as expected: "
                    + actual.map(reference -> "its target is " + reference.title())
                            .orElse("it does not exist"));
        }
    }
}
