package dev.glasshive.core.observe.history;

import java.util.List;

/**
 * The figures of one version in the last hour. In a vmodel's history, each model and version that it has called is one.
 *
 * @param label the version's label; in a vmodel's history, the model's name, a slash and that label
 * @param replaced whether these are the figures of files that have since been replaced under the same label
 * @param firstSecond when it got its first request
 * @param now the window that was asked for
 * @param hour the last hour, or the window if that is longer
 * @param opening its first requests, which show whether a fault came with it or later
 */
public record VersionHistory(
        String label, boolean replaced, int firstSecond, WindowStats now, WindowStats hour, WindowStats opening) {
    private static final int OPENING_REQUESTS = 30;

    /** The label of a model's version in the history of a vmodel. A version's own label has no slash. */
    public static String labelInVModel(String model, String version) {
        return model + "/" + version;
    }

    /** The model in the label of a vmodel's history, or an empty text in a model's own. */
    public String model() {
        return label.substring(0, Math.max(0, label.lastIndexOf('/')));
    }

    public String version() {
        return label.substring(label.lastIndexOf('/') + 1);
    }

    /** Adds another node's figures of the same version. */
    public VersionHistory plus(VersionHistory other) {
        return new VersionHistory(
                label,
                replaced,
                Math.min(firstSecond, other.firstSecond),
                sum(now, other.now),
                sum(hour, other.hour),
                sum(opening, other.opening));
    }

    /** Adds the same version's figures from before a restart. */
    public VersionHistory after(VersionHistory earlier) {
        return new VersionHistory(
                label, replaced, earlier.firstSecond, sum(now, earlier.now), sum(hour, earlier.hour), earlier.opening);
    }

    /** The spans are oldest first, and {@code from} is the start of the window. */
    public static VersionHistory of(
            String label, boolean replaced, int firstSecond, List<ModelStats.Span> spans, int from) {
        WindowStats now = new WindowStats();
        WindowStats hour = new WindowStats();
        WindowStats opening = new WindowStats();
        for (ModelStats.Span span : spans) {
            hour.add(span.stats());
            if (span.lastSecond() >= from) {
                now.add(span.stats());
            }
            if (opening.requests() < OPENING_REQUESTS) {
                opening.add(span.stats());
            }
        }
        return new VersionHistory(label, replaced, firstSecond, now, hour, opening);
    }

    private static WindowStats sum(WindowStats first, WindowStats second) {
        WindowStats sum = new WindowStats();
        sum.add(first);
        sum.add(second);
        return sum;
    }
}
