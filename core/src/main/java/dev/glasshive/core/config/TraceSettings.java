package dev.glasshive.core.config;

import dev.glasshive.common.Values;
import java.net.URI;
import java.util.Optional;

/**
 * Where traces go.
 *
 * @param endpoint empty for no traces
 * @param share of the requests that are traced although they are neither slow nor failed, and bring no trace of their own
 */
public record TraceSettings(Optional<URI> endpoint, double share) {
    public static final TraceSettings NONE = new TraceSettings(Optional.empty(), 0.001);

    public static double readShare(String text) {
        double share = text.matches("\\d?\\.?\\d{1,12}([eE]-\\d{1,2})?") ? Double.parseDouble(text) : -1;
        if (share < 0 || share > 1) {
            throw Values.expected("a share from 0 to 1, such as 0.001", text);
        }
        return share;
    }
}
