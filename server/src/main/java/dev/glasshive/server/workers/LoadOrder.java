package dev.glasshive.server.workers;

import dev.glasshive.server.repository.ModelSource;
import java.util.function.Consumer;

/**
 * What a worker is asked to load.
 *
 * @param size what the model is expected to take
 */
public record LoadOrder(ModelSource source, Size size, Consumer<String> warnings, Isolation isolation) {
    /** A measurement replaces {@code expected}, within the bounds. */
    public record Size(long least, long expected, long most) {}
}
