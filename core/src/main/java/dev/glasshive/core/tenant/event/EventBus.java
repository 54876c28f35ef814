package dev.glasshive.core.tenant.event;

import dev.glasshive.common.Json;
import dev.glasshive.common.Timers;
import dev.glasshive.core.request.Refusal;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Takes each event to the whole server's feed and to its owner's. No method blocks. */
public final class EventBus {
    private static final long FEED_BYTES = 4 << 20;
    /** The owners' feeds together. Each has an equal share, so that a busy one costs no other its events. */
    private static final long ALL_FEEDS_BYTES = 128 << 20;

    private static final int MAX_FOLLOWERS = 100;

    private final Timers timers;
    private final Duration heartbeatInterval;
    private final EventLog whole = new EventLog(() -> FEED_BYTES);
    private final Map<String, Owner> owners = new ConcurrentHashMap<>();
    private final Set<Subscription> followers = ConcurrentHashMap.newKeySet();
    private volatile long share = FEED_BYTES;
    private volatile boolean closed;

    public EventBus(Timers timers, Duration heartbeatInterval) {
        this.timers = timers;
        this.heartbeatInterval = heartbeatInterval;
    }

    public Duration heartbeatInterval() {
        return heartbeatInterval;
    }

    /**
     * Makes an event, without publishing it.
     *
     * @param owner the framework that owns the subject, or null if the operator does
     * @param names the models and vmodels that the event is about
     * @param body must be immutable, since it is encoded when a stream first sends it
     */
    public Event event(@Nullable Owner owner, EventType type, List<String> names, Record body) {
        return new Event(
                type, names, timers.epochMillis(), owner == null ? body : new Event.OwnedBody(body, owner.name()));
    }

    /** Makes an event from fields that are written by hand, and at once. */
    public Event event(@Nullable Owner owner, EventType type, List<String> names, Json.Content fields) {
        String body = Json.text(json -> {
            fields.writeTo(json);
            if (owner != null) {
                json.writeStringField("framework", owner.name());
            }
        });
        return new Event(type, names, timers.epochMillis(), json -> json.writeRawValue(body), body.length());
    }

    public void publish(@Nullable Owner owner, Event event) {
        if (!closed) {
            whole.append(event);
            if (owner != null) {
                owner.feed().append(event);
            }
        }
    }

    /** Tells every reader that events have been lost on their way to this node. */
    public void gap(String reason) {
        Stream.concat(Stream.of(whole), owners().stream().map(Owner::feed))
                .forEach(feed -> feed.append(Event.gap(reason, feed.cursorOf(feed.next() - 1), timers.epochMillis())));
    }

    /** Made, and not active, if there is none with this id. */
    public synchronized Owner owner(String id) {
        Owner owner = owners.computeIfAbsent(id, unused -> new Owner(id, new EventLog(() -> share)));
        shareOut();
        return owner;
    }

    public List<Owner> owners() {
        return List.copyOf(owners.values());
    }

    public synchronized void forget(Owner owner) {
        owners.remove(owner.id());
        shareOut();
    }

    /**
     * Streams the whole server's events: those that are kept, or those after a cursor.
     *
     * @param outlet is asked for only if there is room for another stream
     */
    public void stream(String subject, Optional<String> after, boolean follow, Supplier<EventSink> outlet) {
        Event.startMapper();
        if (followers.size() >= MAX_FOLLOWERS) {
            throw Refusal.rejected(MAX_FOLLOWERS + " streams of the server's events are open; try again later");
        }
        EventSink opened = outlet.get();
        Subscription stream = new Subscription(
                whole,
                after.or(() -> Optional.of(whole.cursorOf(whole.first() - 1))),
                opened,
                new Subscription.Wishes(subject, heartbeatInterval, type -> {}),
                timers);
        followers.add(stream);
        opened.closed().thenRun(() -> followers.remove(stream));
        stream.start(Optional.empty(), follow);
    }

    /** What happens to the models as the server stops is no news. */
    public void close() {
        closed = true;
        followers.forEach(stream -> stream.fail("the server is stopping"));
    }

    /** In halves, so that it seldom changes. */
    private void shareOut() {
        long fair = Math.min(FEED_BYTES, Long.highestOneBit(ALL_FEEDS_BYTES / Math.max(1, owners.size())));
        boolean falls = fair < share;
        share = fair;
        if (falls) {
            owners.values().forEach(owner -> owner.feed().shrink());
        }
    }
}
