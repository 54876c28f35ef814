package dev.glasshive.server.vmodels;

import dev.glasshive.server.catalog.Claims.Reference;
import dev.glasshive.server.request.Refusal;
import dev.glasshive.server.support.Text;
import java.util.Optional;

/**
 * What a caller takes a vmodel's target to be. A change goes ahead only if that is so.
 *
 * @param target the empty text for a vmodel that does not exist
 * @param version the empty text for none
 */
public record Expectation(Optional<String> target, Optional<String> version) {
    void check(String name, Optional<Definition> present) {
        Optional<Reference> actual = present.map(Definition::target);
        if (!target.stream().allMatch(actual.map(Reference::model).orElse("")::equals)
                || !version.stream().allMatch(actual.map(Reference::versionText).orElse("")::equals)) {
            throw Refusal.conflict("vmodel " + Text.quote(name) + " is not as expected: "
                    + actual.map(reference -> "its target is " + reference.title())
                            .orElse("it does not exist"));
        }
    }
}
