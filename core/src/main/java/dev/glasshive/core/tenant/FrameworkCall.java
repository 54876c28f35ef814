package dev.glasshive.core.tenant;

import dev.glasshive.common.Text;
import dev.glasshive.core.request.JsonFields;
import dev.glasshive.core.request.Refusal;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** A framework's call, whose envelope has been checked. The code that executes the call checks its body. */
public record FrameworkCall(CallType type, Optional<String> frameworkId, JsonFields body) {
    public static FrameworkCall read(byte[] json) {
        JsonFields envelope = JsonFields.read(json);
        String written = envelope.requiredText("type");
        CallType type = Stream.of(CallType.values())
                .filter(known -> known.name().equals(written))
                .findFirst()
                .orElseThrow(() -> Refusal.invalid(
                        "unknown type " + Text.quote(written) + "; the types are " + List.of(CallType.values())));
        envelope.allowOnly(List.of("type", "framework_id", Text.lowerCase(type)));
        return new FrameworkCall(type, envelope.text("framework_id"), envelope.section(Text.lowerCase(type)));
    }
}
