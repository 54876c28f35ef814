package dev.glasshive.core.observe.history;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.Text;
import dev.glasshive.metrics.Clock;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Comparator;
import java.util.Deque;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The restarts, workers' deaths and changes that this node has seen. Thread-safe, and it takes no other lock. */
public final class MarkLog {
    /** Each kind has its own limit, so that a release of many models does not push out the restarts. */
    private static final int MAX_OF_A_KIND = 2000;

    private static final int MAX_CHARACTERS = 300;

    private final Clock clock;

    /** Oldest first. */
    @GuardedBy("this")
    private final Map<Mark.Kind, Deque<Mark>> byKind = new EnumMap<>(Mark.Kind.class);

    MarkLog(Clock clock) {
        this.clock = clock;
    }

    /** Marks the present time. {@code model} is null for the whole server. */
    public void add(Mark.Kind kind, @Nullable String model, String text) {
        Instant now = Instant.ofEpochMilli(clock.epochMillis());
        add(new Mark(now, null, kind, model, Text.shorten(Text.printable(text), MAX_CHARACTERS)));
    }

    /** Returns the newest marks of the server and of these models or vmodels; if none is named, of all. */
    public List<Mark> since(Instant time, Collection<String> models) {
        return Mark.newest(all().stream()
                .filter(mark -> !mark.time().isBefore(time))
                .filter(mark -> models.isEmpty() || mark.model() == null || models.contains(mark.model())));
    }

    /** Adds the marks of earlier runs. */
    public synchronized void restore(List<Mark> earlier) {
        List<Mark> marks = Stream.concat(earlier.stream(), all().stream())
                .sorted(Comparator.comparing(Mark::time))
                .toList();
        byKind.clear();
        marks.forEach(this::add);
    }

    private synchronized void add(Mark mark) {
        Deque<Mark> marks = byKind.computeIfAbsent(mark.kind(), unused -> new ArrayDeque<>());
        marks.addLast(mark);
        if (marks.size() > MAX_OF_A_KIND) {
            marks.removeFirst();
        }
    }

    public synchronized List<Mark> all() {
        return byKind.values().stream().flatMap(Deque::stream).toList();
    }
}
