package dev.glasshive.core.tenant.event;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.time.Timers;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Appends each event to the whole server's log and to its owner's.
 *
 * <p>Lock order: the bus's lock, which serializes changes to the set of owners, comes before an {@link EventLog}'s.
 * Publishing takes only the logs' locks, one at a time, so a caller may publish while it holds a lock of its own.
 */
public final class EventBus {
    private static final long MAX_LOG_BYTES = 4 << 20;
    /** The limit on all owners' logs together. Each gets an equal share, so a busy owner drops no other's events. */
    private static final long ALL_OWNER_LOGS_BYTES = 128 << 20;

    private static final int MAX_STREAMS = 100;

    private final Timers timers;
    private final Duration heartbeatInterval;
    private final EventLog serverLog = new EventLog(() -> MAX_LOG_BYTES);
    private final Map<String, Owner> owners = new ConcurrentHashMap<>();
    private final Set<Subscription> streams = ConcurrentHashMap.newKeySet();
    private volatile long ownerLogBytes = MAX_LOG_BYTES;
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

    public void publish(@Nullable Owner owner, Event event) {
        if (!closed) {
            serverLog.append(event);
            if (owner != null) {
                owner.log().append(event);
            }
        }
    }

    /** Tells every reader that events have been lost on their way to this node. */
    public void gap(String reason) {
        Stream.concat(Stream.of(serverLog), owners().stream().map(Owner::log))
                .forEach(log -> log.append(Event.gap(reason, log.cursorOf(log.next() - 1), timers.epochMillis())));
    }

    /** Returns the owner with this id. If there is none, it creates an inactive one. */
    public synchronized Owner owner(String id) {
        Owner owner = owners.computeIfAbsent(id, unused -> new Owner(id, new EventLog(() -> ownerLogBytes)));
        resizeOwnerLogs();
        return owner;
    }

    public List<Owner> owners() {
        return List.copyOf(owners.values());
    }

    public synchronized void forget(Owner owner) {
        owners.remove(owner.id());
        resizeOwnerLogs();
    }

    /**
     * Streams the whole server's events: all that are retained, or those after a cursor. Do not call it on an event
     * loop.
     *
     * @param sink is called only if there is room for another stream
     */
    public void stream(String subject, Optional<String> after, boolean follow, Supplier<EventSink> sink) {
        Event.startMapper();
        if (streams.size() >= MAX_STREAMS) {
            throw Refusal.rejected(MAX_STREAMS + " streams of the server's events are open; try again later");
        }
        EventSink opened = sink.get();
        Subscription stream = new Subscription(
                serverLog,
                after.or(() -> Optional.of(serverLog.cursorOf(serverLog.first() - 1))),
                opened,
                new Subscription.Options(subject, heartbeatInterval, type -> {}),
                timers);
        streams.add(stream);
        opened.closed().thenRun(() -> streams.remove(stream));
        stream.start(Optional.empty(), follow);
    }

    /** Ends the streams, and drops later events: the unloads of a stopping server are not reported. */
    public void close() {
        closed = true;
        streams.forEach(stream -> stream.fail("the server is stopping"));
    }

    /** Rounds each owner's share down to a power of two, so that it seldom changes. */
    @GuardedBy("this")
    private void resizeOwnerLogs() {
        long fair = Math.min(MAX_LOG_BYTES, Long.highestOneBit(ALL_OWNER_LOGS_BYTES / Math.max(1, owners.size())));
        boolean falls = fair < ownerLogBytes;
        ownerLogBytes = fair;
        if (falls) {
            owners.values().forEach(owner -> owner.log().shrink());
        }
    }
}
