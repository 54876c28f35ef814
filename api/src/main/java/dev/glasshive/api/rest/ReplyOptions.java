package dev.glasshive.api.rest;

import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A request's id, and which of its outputs it wants as binary data. */
final class ReplyOptions {
    @Nullable
    String id;

    boolean binaryByDefault;
    final Map<String, Boolean> binaryByOutput = new HashMap<>();

    boolean isBinary(String output) {
        return binaryByOutput.isEmpty() ? binaryByDefault : binaryByOutput.getOrDefault(output, binaryByDefault);
    }
}
