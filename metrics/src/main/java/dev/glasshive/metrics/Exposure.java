package dev.glasshive.metrics;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** How one entity is to be shown, where that differs from the rest of its kind. Immutable. */
public final class Exposure {
    private static final Exposure USUAL = new Exposure(null, false);

    final @Nullable List<String> labels;
    final boolean pinned;

    private Exposure(@Nullable List<String> labels, boolean pinned) {
        this.labels = labels;
        this.pinned = pinned;
    }

    /** As its kind shows it, and not pinned. */
    public static Exposure usual() {
        return USUAL;
    }

    /** Under these of its labels, be they more or fewer than its kind shows. */
    public Exposure withLabels(List<String> shown) {
        return new Exposure(List.copyOf(shown), pinned);
    }

    /** Named ahead of all others, and never expired. */
    public Exposure pinned() {
        return new Exposure(labels, true);
    }
}
