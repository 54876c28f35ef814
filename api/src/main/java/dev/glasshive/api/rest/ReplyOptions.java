package dev.glasshive.api.rest;

import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What a request asks of its reply. */
final class ReplyOptions {
    @Nullable
    String id;

    boolean binaryByDefault;
    final Map<String, Boolean> binaryByOutput = new HashMap<>();

    boolean isBinary(String output) {
        return binaryByOutput.isEmpty() ? binaryByDefault : binaryByOutput.getOrDefault(output, binaryByDefault);
    }
}
