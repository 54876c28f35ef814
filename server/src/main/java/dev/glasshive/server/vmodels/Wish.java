package dev.glasshive.server.vmodels;

import dev.glasshive.server.catalog.Claims;
import dev.glasshive.server.request.JsonFields;
import java.util.OptionalLong;
import java.util.stream.Stream;

/** Where a caller wants a vmodel to be. */
public record Wish(Claims.Reference target, int canaryPercent, Expectation expected) {
    /** {@code further} are the fields that the caller reads itself. */
    public static Wish read(JsonFields body, String... further) {
        Expectation expected = Expectation.read(
                body,
                Stream.concat(Stream.of(further), Stream.of("target", "version", "canary_percent"))
                        .toArray(String[]::new));
        return new Wish(
                new Claims.Reference(
                        body.requiredText("target"), body.version("version").orElse(OptionalLong.empty())),
                body.wholeNumber("canary_percent", 0, Definition.ALL)
                        .map(Long::intValue)
                        .orElse(Definition.ALL),
                expected);
    }
}
