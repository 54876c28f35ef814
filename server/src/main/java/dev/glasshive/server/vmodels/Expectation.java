package dev.glasshive.server.vmodels;

import dev.glasshive.server.catalog.Claims;
import dev.glasshive.server.request.JsonFields;
import dev.glasshive.server.request.Refusal;
import dev.glasshive.server.support.Text;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.Stream;

/**
 * What a caller takes a vmodel's target to be. A change goes ahead only if that is so.
 *
 * @param target the empty text for a vmodel that does not exist
 */
public record Expectation(Optional<String> target, Optional<OptionalLong> version) {
    /** {@code further} are the fields that the caller reads itself. */
    public static Expectation read(JsonFields body, String... further) {
        body.allowOnly(Stream.concat(Stream.of(further), Stream.of("expected_target", "expected_version"))
                .toList());
        return new Expectation(body.text("expected_target"), body.version("expected_version"));
    }

    void check(String name, Optional<Definition> present) {
        Optional<Claims.Reference> actual = present.map(Definition::target);
        if (!target.stream().allMatch(actual.map(Claims.Reference::model).orElse("")::equals)
                || !version.stream()
                        .allMatch(actual.map(Claims.Reference::version).orElse(OptionalLong.empty())::equals)) {
            throw Refusal.conflict("vmodel " + Text.quote(name) + " is not as expected: "
                    + actual.map(reference -> "its target is " + reference.title())
                            .orElse("it does not exist"));
        }
    }
}
