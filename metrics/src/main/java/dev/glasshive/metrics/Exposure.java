package dev.glasshive.metrics;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** How one entity is to be shown, where that differs from the rest of its kind. Immutable. */
public final class Exposure {
    private static final Exposure USUAL = new Exposure(null, false);

    final @Nullable List<String> labels;
    final boolean alwaysNamed;

    private Exposure(@Nullable List<String> labels, boolean alwaysNamed) {
        this.labels = labels;
        this.alwaysNamed = alwaysNamed;
    }

    /** The entity is shown as the rest of its kind is, and competes for a name. */
    public static Exposure usual() {
        return USUAL;
    }

    /** The entity is shown under these of its labels, which may be more or fewer than its kind shows. */
    public Exposure withLabels(List<String> shown) {
        return new Exposure(List.copyOf(shown), alwaysNamed);
    }

    /** The entity is always named: it gets series of its own ahead of all others, and never expires. */
    public Exposure pinned() {
        return new Exposure(labels, true);
    }
}
