package dev.glasshive.core.tenant.event;

import dev.glasshive.common.Timers;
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
 * One stream. It has no thread and no queue: it keeps its place in a feed, and has one write under way at most. Every
 * event goes out through {@link #send}, and is counted there. Its plain fields belong to the outlet's thread.
 */
public final class Subscription {
    private static final int EVENTS_IN_A_WRITE = 128;
    /** How long a slow reader has for a stream's last events. */
    private static final long LAST_WORDS_NANOS = TimeUnit.SECONDS.toNanos(5);

    private final EventLog feed;
    private final EventSink outlet;
    private final Timers timers;
    private final Wishes wishes;
    private final AtomicBoolean awake = new AtomicBoolean();
    /** The number of the feed's first event that has not gone out. */
    private volatile long position;

    private volatile int statesLeft;
    private volatile Timers.Alarm alarm = () -> {};

    /** Those that are in no feed and go first: at most one of each type. */
    private final Map<EventType, Event> urgent = new EnumMap<>(EventType.class);

    private Iterator<Supplier<List<Event>>> states = Collections.emptyIterator();
    /** The number at which the stream ends. */
    private long limit = Long.MAX_VALUE;

    private boolean writing;

    /**
     * What a reader wants.
     *
     * @param subject only what is about this model or vmodel; empty for all
     * @param counter is told of each event just before it is sent
     */
    public record Wishes(String subject, Duration heartbeatInterval, Consumer<EventType> counter) {}

    private record ErrorBody(String message) {}

    private record Heartbeat() {}

    /** It begins after the cursor, or without one, at the next event. */
    public Subscription(EventLog feed, Optional<String> after, EventSink outlet, Wishes wishes, Timers timers) {
        this.feed = feed;
        this.outlet = outlet;
        this.wishes = wishes;
        this.timers = timers;
        OptionalLong resumed = after.map(feed::after).orElse(OptionalLong.empty());
        position = resumed.orElse(feed.next());
        if (after.isPresent() && resumed.isEmpty()) {
            urgent.put(EventType.GAP, gap("the cursor is from before a restart, or from another stream", position));
        }
    }

    /** What a reader gives as {@code after} if it has had no event with a sequence yet. */
    public String cursor() {
        return feed.cursorOf(position - 1);
    }

    /** Starts with a greeting, if there is one. Unless it is to {@code follow}, it ends at what the feed has now. */
    public void start(Optional<Event> greeting, boolean follow) {
        greeting.ifPresent(event -> urgent.put(event.type, event));
        limit = follow ? limit : feed.next();
        Runnable unwatch = feed.watch(this::wake);
        beatLater();
        outlet.closed().thenRun(() -> {
            unwatch.run();
            alarm.cancel();
            statesLeft = 0;
        });
        wake();
    }

    /** The events that wait for it, or did when it closed and have come since. */
    public long backlog() {
        return Math.max(0, feed.next() - Math.max(position, feed.first())) + statesLeft;
    }

    /** Sends these in the place of any that are left from before. Each is made as it is sent, so it is never older than the feed. */
    public void replay(List<Supplier<List<Event>>> present) {
        change(() -> {
            states = present.iterator();
            statesLeft = present.size();
        });
    }

    /** Ends the stream after what the feed has now. */
    public void finish() {
        end(() -> limit = Math.min(limit, feed.next()));
    }

    /** Ends the stream with an ERROR, and without whatever still waits. */
    public void fail(String message) {
        end(() -> {
            limit = position;
            urgent.put(EventType.ERROR, event(EventType.ERROR, new ErrorBody(message)));
        });
    }

    private void end(Runnable how) {
        change(() -> {
            if (!outlet.closed().isDone()) {
                how.run();
                states = Collections.emptyIterator();
                urgent.remove(EventType.HEARTBEAT);
                alarm.cancel();
                alarm = timers.after(LAST_WORDS_NANOS, outlet::abort);
            }
        });
    }

    private void beatLater() {
        alarm = timers.after(
                wishes.heartbeatInterval.toNanos(),
                () -> change(() -> {
                    if (limit == Long.MAX_VALUE && !outlet.closed().isDone()) {
                        urgent.put(EventType.HEARTBEAT, event(EventType.HEARTBEAT, new Heartbeat()));
                        beatLater();
                    }
                }));
    }

    private void change(Runnable step) {
        outlet.execute(() -> {
            step.run();
            pump();
        });
    }

    private void wake() {
        if (!awake.get() && awake.compareAndSet(false, true)) {
            change(() -> awake.set(false));
        }
    }

    private void pump() {
        if (writing || outlet.closed().isDone()) {
            return;
        }
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        urgent.values().forEach(event -> send(event, "", out));
        urgent.clear();
        boolean caughtUp = sendFromFeed(out);
        for (int i = 0; caughtUp && i < EVENTS_IN_A_WRITE && states.hasNext(); i++) {
            states.next().get().forEach(event -> send(event, "", out));
            statesLeft = Math.max(0, statesLeft - 1);
        }
        if (out.size() > 0) {
            writing = true;
            // Through the queue, so that other connections get their turns.
            outlet.write(out.toByteArray(), () -> change(() -> writing = false));
        } else if (position >= limit) {
            writing = true;
            outlet.end();
        } else if (!caughtUp || states.hasNext()) {
            wake();
        }
    }

    /** True if that was all. */
    private boolean sendFromFeed(ByteArrayOutputStream out) {
        if (position >= limit) {
            return true;
        }
        EventLog.Page page = feed.read(position, (int) Math.min(EVENTS_IN_A_WRITE, limit - position));
        if (page.first() > position) {
            send(gap((page.first() - position) + " events were dropped before they were read", page.first()), "", out);
        }
        long number = page.first();
        for (Event event : page.events()) {
            if (wishes.subject.isEmpty() || event.type == EventType.GAP || event.subjects.contains(wishes.subject)) {
                send(event, feed.cursorOf(number), out);
            }
            number++;
        }
        position = number;
        return page.events().size() < EVENTS_IN_A_WRITE;
    }

    private void send(Event event, String sequence, ByteArrayOutputStream out) {
        // Before the write, so that no reader is ahead of the count.
        wishes.counter.accept(event.type);
        event.writeTo(out, sequence);
    }

    private Event gap(String reason, long resumesAt) {
        return Event.gap(reason, feed.cursorOf(resumesAt - 1), timers.epochMillis());
    }

    private Event event(EventType type, Record body) {
        return new Event(type, List.of(), timers.epochMillis(), body);
    }
}
