package dev.glasshive.core.tenant.event;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.LongSupplier;

/** The latest events for one audience, numbered. Readers take them at their own pace, and hold nothing. Thread-safe. */
public final class EventLog {
    /** So that a cursor from another feed, or from before a restart, is not taken for one of this. */
    private final String epoch =
            HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextLong()) + "-";

    private final LongSupplier maxBytes;
    private final List<Runnable> readers = new CopyOnWriteArrayList<>();

    // Guarded by this object's lock. The events from first up to next are kept.
    private Map<Long, Event> kept = new HashMap<>(0);
    private long first = 1;
    private long next = 1;
    private long bytes;

    /** {@code events} begin at {@code first}, which is past what was asked for if some have been dropped. */
    record Page(long first, List<Event> events) {}

    EventLog(LongSupplier maxBytes) {
        this.maxBytes = maxBytes;
    }

    void append(Event event) {
        synchronized (this) {
            kept.put(next++, event);
            bytes += event.weight;
            dropOldest();
        }
        readers.forEach(Runnable::run);
    }

    /** Its limit has fallen. */
    synchronized void shrink() {
        dropOldest();
        kept = new HashMap<>(kept);
    }

    synchronized Page read(long from, int most) {
        long start = Math.max(from, first);
        List<Event> events = new ArrayList<>();
        for (long number = start; number < next && events.size() < most; number++) {
            events.add(requireNonNull(kept.get(number)));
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

    /** The number that follows a cursor; empty if the cursor is not this feed's. */
    OptionalLong after(String cursor) {
        String number = cursor.startsWith(epoch) ? cursor.substring(epoch.length()) : "";
        return number.matches("\\d{1,18}") && Long.parseLong(number) < next()
                ? OptionalLong.of(Long.parseLong(number) + 1)
                : OptionalLong.empty();
    }

    /** The reader is run after each new event, on the thread that appended it, until the result is run. */
    Runnable watch(Runnable reader) {
        readers.add(reader);
        return () -> readers.remove(reader);
    }

    private void dropOldest() {
        while (bytes > maxBytes.getAsLong() && next - first > 1) {
            bytes -= requireNonNull(kept.remove(first++)).weight;
        }
    }
}
