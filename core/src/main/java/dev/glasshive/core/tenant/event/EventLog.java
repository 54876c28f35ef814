package dev.glasshive.core.tenant.event;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.LongSupplier;

/**
 * The latest events of one owner or of the whole server, numbered and bounded by their size. Each reader keeps only its
 * position, so a slow reader holds no memory. No other lock is taken while a log's lock is held.
 */
public final class EventLog {
    /** A random prefix of this log's cursors, which tells them from another log's and from those before a restart. */
    private final String epoch =
            HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextLong()) + "-";

    private final LongSupplier maxBytes;
    private final List<Runnable> readers = new CopyOnWriteArrayList<>();

    // The events from first up to, but not including, next.
    @GuardedBy("this")
    private Map<Long, Event> retained = new HashMap<>(0);

    @GuardedBy("this")
    private long first = 1;

    @GuardedBy("this")
    private long next = 1;

    @GuardedBy("this")
    private long bytes;

    /** Consecutive events. {@code first} is higher than the number asked for if events have been dropped. */
    record Page(long first, List<Event> events) {}

    EventLog(LongSupplier maxBytes) {
        this.maxBytes = maxBytes;
    }

    void append(Event event) {
        synchronized (this) {
            retained.put(next++, event);
            bytes += event.weight;
            dropOldest();
        }
        readers.forEach(Runnable::run);
    }

    /** Drops events, and frees their slots, after the log's limit has been lowered. */
    synchronized void shrink() {
        dropOldest();
        retained = new HashMap<>(retained);
    }

    synchronized Page read(long from, int maxEvents) {
        long start = Math.max(from, first);
        List<Event> events = new ArrayList<>();
        for (long number = start; number < next && events.size() < maxEvents; number++) {
            events.add(requireNonNull(retained.get(number)));
        }
        return new Page(start, events);
    }

    synchronized long first() {
        return first;
    }

    synchronized long next() {
        return next;
    }

    String cursorOf(long number) {
        return epoch + number;
    }

    /** Returns the number that follows a cursor, or empty if the cursor is not this log's. */
    OptionalLong after(String cursor) {
        String number = cursor.startsWith(epoch) ? cursor.substring(epoch.length()) : "";
        return number.matches("\\d{1,18}") && Long.parseLong(number) < next()
                ? OptionalLong.of(Long.parseLong(number) + 1)
                : OptionalLong.empty();
    }

    /** Runs the reader after each new event, on the appending thread and outside the lock. Run the result to stop. */
    Runnable watch(Runnable reader) {
        readers.add(reader);
        return () -> readers.remove(reader);
    }

    @GuardedBy("this")
    private void dropOldest() {
        while (bytes > maxBytes.getAsLong() && next - first > 1) {
            bytes -= requireNonNull(retained.remove(first++)).weight;
        }
    }
}
