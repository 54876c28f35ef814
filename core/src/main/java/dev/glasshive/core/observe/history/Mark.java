package dev.glasshive.core.observe.history;

import dev.glasshive.common.Text;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Something that happened, and that a chart shows beside the figures.
 *
 * @param until the end of an incident that has ended; otherwise null
 * @param model the model or vmodel; null if it concerns the whole server
 */
public record Mark(
        Instant time,
        @Nullable Instant until,
        Kind kind,
        @Nullable String model,
        String text) {
    /** The most marks of one kind in a report. */
    public static final int MAX_SHOWN = 100;

    /** Nodes notice a change of the repository or of a vmodel within this time of each other. */
    private static final Duration SAME_CHANGE = Duration.ofMinutes(1);

    /** The names are stored, and travel between nodes, so they never change. */
    public enum Kind {
        INCIDENT,
        RESTART,
        WORKER_DEATH,
        /** A model got or lost a version, or a version got other files. */
        VERSION,
        /** A vmodel switched to another model or version. */
        VMODEL
    }

    /** Returns the newest {@link #MAX_SHOWN} of each kind, oldest first. */
    public static List<Mark> newest(Stream<Mark> marks) {
        Map<Kind, Integer> counts = new EnumMap<>(Kind.class);
        List<Mark> kept = new ArrayList<>();
        List<Mark> all = marks.sorted(Comparator.comparing(Mark::time)).toList();
        for (int i = all.size() - 1; i >= 0; i--) {
            if (counts.merge(all.get(i).kind, 1, Integer::sum) <= MAX_SHOWN) {
                kept.add(all.get(i));
            }
        }
        Collections.reverse(kept);
        return kept;
    }

    /** Joins the marks of the nodes, by node id. A change that several nodes have seen is marked once. */
    public static List<Mark> merge(Map<String, List<Mark>> byNode) {
        List<Mark> merged = new ArrayList<>();
        byNode.forEach((node, marks) -> {
            List<Mark> ofOthers = List.copyOf(merged);
            for (Mark mark : marks) {
                if (mark.model == null && !node.isEmpty()) {
                    merged.add(new Mark(
                            mark.time, mark.until, mark.kind, null, "Node " + Text.quote(node) + ": " + mark.text));
                } else if (ofOthers.stream().noneMatch(mark::isSameChange)) {
                    merged.add(mark);
                }
            }
        });
        return merged;
    }

    private boolean isSameChange(Mark other) {
        return kind == other.kind
                && Objects.equals(model, other.model)
                && text.equals(other.text)
                && Duration.between(time, other.time).abs().compareTo(SAME_CHANGE) <= 0;
    }
}
