package dev.glasshive.core.tenant.event;

import dev.glasshive.time.Timers;
import java.io.ByteArrayOutputStream;
import java.time.Duration;
import java.util.Collections;
import java.util.EnumMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * One event stream. It has no thread and no queue: it keeps its position in a log, and has at most one write under way.
 * Every event goes out through {@link #send}, and is counted there. Only the sink's thread uses the fields that are not
 * volatile.
 */
public final class Subscription {
    private static final int MAX_EVENTS_PER_WRITE = 128;
    /** How long a slow reader gets to read a stream's last events. */
    private static final long END_GRACE_NANOS = TimeUnit.SECONDS.toNanos(5);

    private final EventLog log;
    private final EventSink sink;
    private final Timers timers;
    private final Options options;
    private final AtomicBoolean wakeScheduled = new AtomicBoolean();
    /** The number of the log's first event that has not been sent. */
    private volatile long position;

    private volatile int statesLeft;
    private volatile Timers.Alarm alarm = () -> {};

    /** Events that are in no log and are sent first, such as heartbeats. There is at most one of each type. */
    private final Map<EventType, Event> urgent = new EnumMap<>(EventType.class);

    private Iterator<Supplier<List<Event>>> states = Collections.emptyIterator();
    /** The stream ends when its position reaches this number. */
    private long limit = Long.MAX_VALUE;

    private boolean writing;

    /**
     * A stream's settings.
     *
     * @param subject the model or vmodel whose events are sent; empty for all
     * @param counter is called for each event just before it is sent
     */
    public record Options(String subject, Duration heartbeatInterval, Consumer<EventType> counter) {}

    private record ErrorBody(String message) {}

    private record Heartbeat() {}

    /** The stream begins after the cursor or, without one, at the log's next event. */
    public Subscription(EventLog log, Optional<String> after, EventSink sink, Options options, Timers timers) {
        this.log = log;
        this.sink = sink;
        this.options = options;
        this.timers = timers;
        OptionalLong resumed = after.map(log::after).orElse(OptionalLong.empty());
        position = resumed.orElse(log.next());
        if (after.isPresent() && resumed.isEmpty()) {
            urgent.put(EventType.GAP, gap("the cursor is from before a restart, or from another stream", position));
        }
    }

    /** Returns the cursor that a reader resumes from if it has received no event with a sequence yet. */
    public String cursor() {
        return log.cursorOf(position - 1);
    }

    /**
     * Starts to send, with the greeting first. Unless it is to {@code follow}, the stream ends at the log's present
     * end.
     */
    public void start(Optional<Event> greeting, boolean follow) {
        greeting.ifPresent(event -> urgent.put(event.type, event));
        limit = follow ? limit : log.next();
        Runnable unwatch = log.watch(this::wake);
        scheduleHeartbeat();
        sink.closed().thenRun(() -> {
            unwatch.run();
            alarm.cancel();
            statesLeft = 0;
        });
        wake();
    }

    /** Returns how many events have not been sent. The figure goes on growing after the stream has closed. */
    public long backlog() {
        return Math.max(0, log.next() - Math.max(position, log.first())) + statesLeft;
    }

    /**
     * Sends the present state of each model or vmodel, and drops what is left of an earlier replay. Each state is read
     * when it is sent, so it is never older than the events before it.
     */
    public void replay(List<Supplier<List<Event>>> present) {
        change(() -> {
            states = present.iterator();
            statesLeft = present.size();
        });
    }

    /** Ends the stream after the events that the log has at this moment. */
    public void finish() {
        end(() -> limit = Math.min(limit, log.next()));
    }

    /** Ends the stream with an ERROR, and drops the events that have not been sent. */
    public void fail(String message) {
        end(() -> {
            limit = position;
            urgent.put(EventType.ERROR, event(EventType.ERROR, new ErrorBody(message)));
        });
    }

    private void end(Runnable how) {
        change(() -> {
            if (!sink.closed().isDone()) {
                how.run();
                states = Collections.emptyIterator();
                urgent.remove(EventType.HEARTBEAT);
                alarm.cancel();
                alarm = timers.after(END_GRACE_NANOS, sink::abort);
            }
        });
    }

    private void scheduleHeartbeat() {
        alarm = timers.after(
                options.heartbeatInterval.toNanos(),
                () -> change(() -> {
                    if (limit == Long.MAX_VALUE && !sink.closed().isDone()) {
                        urgent.put(EventType.HEARTBEAT, event(EventType.HEARTBEAT, new Heartbeat()));
                        scheduleHeartbeat();
                    }
                }));
    }

    private void change(Runnable step) {
        sink.execute(() -> {
            step.run();
            writeNext();
        });
    }

    private void wake() {
        if (!wakeScheduled.get() && wakeScheduled.compareAndSet(false, true)) {
            change(() -> wakeScheduled.set(false));
        }
    }

    private void writeNext() {
        if (writing || sink.closed().isDone()) {
            return;
        }
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        urgent.values().forEach(event -> send(event, "", out));
        urgent.clear();
        boolean caughtUp = sendFromLog(out);
        for (int i = 0; caughtUp && i < MAX_EVENTS_PER_WRITE && states.hasNext(); i++) {
            states.next().get().forEach(event -> send(event, "", out));
            statesLeft = Math.max(0, statesLeft - 1);
        }
        if (out.size() > 0) {
            writing = true;
            // The next write goes through the sink's queue, so that other connections get their turns.
            sink.write(out.toByteArray(), () -> change(() -> writing = false));
        } else if (position >= limit) {
            writing = true;
            sink.end();
        } else if (!caughtUp || states.hasNext()) {
            wake();
        }
    }

    /** Sends the next page of the log, and returns whether the stream has caught up. */
    private boolean sendFromLog(ByteArrayOutputStream out) {
        if (position >= limit) {
            return true;
        }
        EventLog.Page page = log.read(position, (int) Math.min(MAX_EVENTS_PER_WRITE, limit - position));
        if (page.first() > position) {
            send(gap((page.first() - position) + " events were dropped before they were read", page.first()), "", out);
        }
        long number = page.first();
        for (Event event : page.events()) {
            if (options.subject.isEmpty() || event.type == EventType.GAP || event.subjects.contains(options.subject)) {
                send(event, log.cursorOf(number), out);
            }
            number++;
        }
        position = number;
        return page.events().size() < MAX_EVENTS_PER_WRITE;
    }

    private void send(Event event, String sequence, ByteArrayOutputStream out) {
        // Count before the write, so that a reader never has an event that the metrics lack.
        options.counter.accept(event.type);
        event.writeTo(out, sequence);
    }

    private Event gap(String reason, long resumesAt) {
        return Event.gap(reason, log.cursorOf(resumesAt - 1), timers.epochMillis());
    }

    private Event event(EventType type, Record body) {
        return new Event(type, List.of(), timers.epochMillis(), body);
    }
}
