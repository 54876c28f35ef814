package dev.glasshive.core.tenant;

import com.fasterxml.jackson.annotation.JsonRawValue;
import dev.glasshive.common.Json;
import dev.glasshive.common.Secrets;
import dev.glasshive.common.Text;
import dev.glasshive.core.model.catalog.StoreTable;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.request.JsonFields;
import dev.glasshive.core.request.NameRules;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.state.Store;
import dev.glasshive.core.tenant.event.Event;
import dev.glasshive.core.tenant.event.EventBus;
import dev.glasshive.core.tenant.event.EventSink;
import dev.glasshive.core.tenant.event.EventType;
import dev.glasshive.core.tenant.event.Subscription;
import dev.glasshive.time.Timers;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Handles the frameworks' subscriptions and calls. Changes run on one thread, the frameworks' thread, and are stored
 * before they are acknowledged.
 */
public final class Frameworks {
    /** Half of the connections that the operations port takes by default. */
    private static final int MAX_COUNT = 5000;

    final EventBus events;
    final StoreTable table;
    /** The frameworks' thread. Its queue holds at most one task for each open connection. */
    final Executor thread;

    final Map<String, Framework> all = new ConcurrentHashMap<>();
    volatile boolean closed;

    private final FrameworkResources resources;
    private final FrameworkMetrics metrics;
    private final Timers timers;
    private final FrameworkRelay cluster;
    private final Teardowns teardowns;
    private final FrameworkHandoff handoff;

    /** The body of a stream's first event. The interval is text, so that it is never written with an exponent. */
    private record Subscribed(
            String frameworkId, String secret, @JsonRawValue String heartbeatIntervalSeconds, String after) {}

    public Frameworks(
            EventBus events,
            FrameworkResources resources,
            FrameworkMetrics metrics,
            Store store,
            FrameworkRelay cluster,
            Timers timers,
            Executor thread) {
        this.cluster = cluster;
        this.teardowns = new Teardowns(this, resources);
        this.handoff = new FrameworkHandoff(this, cluster, teardowns);
        this.events = events;
        this.resources = resources;
        this.metrics = metrics;
        this.table = new StoreTable(store, "framework/");
        this.timers = timers;
        this.thread = thread;
        table.forEach((id, stored) -> all.put(id, restore(id, FrameworkRecord.decode(stored))));
    }

    /** Starts the failover timeouts and finishes interrupted teardowns. Call it once the models are registered. */
    public void start() {
        thread.execute(() -> all.values().forEach(teardowns::awaitFailover));
        if (isCluster()) {
            handoff.start();
        } else {
            thread.execute(() ->
                    events.owners().stream().filter(owner -> !owner.isActive()).forEach(teardowns::removeResources));
        }
    }

    /** Returns the frameworks, sorted by name. */
    public List<Framework> list() {
        return all.values().stream()
                .sorted(Comparator.comparing(Framework::name).thenComparing(Framework::id))
                .toList();
    }

    /**
     * Opens a framework's stream. Once the call is accepted, {@code reply} gets the stream's id and begins the reply.
     */
    public CompletableFuture<?> subscribe(FrameworkCall call, Function<String, EventSink> reply) {
        JsonFields body = call.body().allowOnly(List.of("name", "id", "secret", "after", FrameworkRecord.TIMEOUT));
        Optional<String> id = body.text("id").or(call::frameworkId);
        if (!call.frameworkId().stream().allMatch(id.orElse("")::equals)) {
            throw Refusal.invalid("framework_id and subscribe.id differ");
        }
        Optional<String> after = body.text("after");
        Optional<Duration> timeout = body.seconds(FrameworkRecord.TIMEOUT, FrameworkRecord.MAX_TIMEOUT_SECONDS);
        if (id.isEmpty() && body.has("secret")) {
            throw Refusal.invalid("subscribe.secret needs its subscribe.id; a new framework is given both");
        }
        return CompletableFuture.runAsync(
                () -> {
                    Event.startMapper();
                    if (closed) {
                        throw Refusal.rejected("the server is shutting down");
                    }
                    String secret =
                            id.isEmpty() ? Secrets.make() : body.text("secret").orElse("");
                    Framework framework = table.store()
                            .atomically(() -> id.isEmpty()
                                    ? register(body.requiredText("name"), secret, timeout)
                                    : resubscribe(id.get(), secret, body.text("name"), timeout));
                    connect(framework, secret, after, reply);
                },
                thread);
    }

    /**
     * Executes any call but SUBSCRIBE, here or on the node that has the framework's stream, and returns the JSON of the
     * reply. {@code json} is the body that the call was read from.
     */
    public CompletableFuture<byte[]> call(FrameworkCall call, byte[] json, @Nullable String streamId) {
        if (!isCluster()) {
            return callHere(call, streamId);
        }
        Framework framework = call.frameworkId().map(all::get).orElse(null);
        Framework.Connection connection =
                framework == null ? null : framework.openConnection().orElse(null);
        return framework != null && connection != null && connection.hasId(streamId)
                ? execute(framework, connection, call)
                : handoff.relay(call, json, streamId);
    }

    /** Executes a call that another node has received. */
    public CompletableFuture<byte[]> callRelayed(byte[] json, @Nullable String streamId) {
        return callHere(FrameworkCall.read(json), streamId);
    }

    CompletableFuture<byte[]> callHere(FrameworkCall call, @Nullable String streamId) {
        String id = call.frameworkId().orElseThrow(() -> Refusal.invalid("the field framework_id is missing"));
        Framework framework = all.get(id);
        if (framework == null) {
            throw Refusal.invalid("there is no framework " + Text.quote(id));
        }
        Framework.Connection connection = framework
                .openConnection()
                .orElseThrow(() -> Refusal.forbidden("framework " + Text.quote(id) + " is not subscribed"));
        if (!connection.hasId(streamId)) {
            throw Refusal.invalid(
                    streamId == null
                            ? "the header Glasshive-Stream-Id is missing"
                            : "the Glasshive-Stream-Id is not that of the framework's present stream");
        }
        return execute(framework, connection, call);
    }

    /** Tears a framework down at the operator's request. */
    public CompletableFuture<?> remove(String id) {
        return teardowns.tearDown(
                find(id), () -> {}, stream -> stream.fail("the operator has torn the framework down"));
    }

    public void close() {
        closed = true;
        all.values().forEach(framework -> {
            framework.failStream("the server is stopping");
            thread.execute(() -> framework.failover.cancel());
        });
    }

    Framework restore(String id, FrameworkRecord stored) {
        return new Framework(events.owner(id), stored, metrics);
    }

    void save(Framework framework, FrameworkRecord next) {
        table.put(framework.id(), next.encode());
        framework.stored = next;
    }

    boolean isOnThisNode(Framework framework) {
        return framework.node().equals(cluster.nodeId());
    }

    /** Runs a step on the frameworks' thread after a delay. */
    Timers.Alarm after(long nanos, Runnable step) {
        return timers.after(nanos, () -> thread.execute(step));
    }

    Framework find(String id) {
        Framework framework = all.get(id);
        if (framework == null) {
            throw new Refusal(
                    Outcome.NOT_FOUND, "there is no framework " + Text.quote(id) + "; it may have been torn down");
        }
        return framework;
    }

    private boolean isCluster() {
        return !cluster.nodeId().isEmpty();
    }

    private CompletableFuture<byte[]> execute(
            Framework framework, Framework.Connection connection, FrameworkCall call) {
        if (call.type() == CallType.TEARDOWN) {
            call.body().allowOnly(List.of());
            return teardowns
                    .tearDown(framework, () -> framework.meters().called(CallType.TEARDOWN), Subscription::finish)
                    .thenApply(done -> Json.bytes(Json.of(FrameworkResources.ACCEPTED)));
        }
        return resources
                .execute(framework.owner, call, connection.subscription())
                .thenApply(reply -> {
                    framework.meters().called(call.type());
                    return Json.bytes(Json.of(reply));
                });
    }

    private Framework register(String name, String secret, Optional<Duration> timeout) {
        FrameworkRecord stored = new FrameworkRecord(
                NameRules.checkPrintable(name, "framework"), Secrets.hash(secret), timeout, cluster.nodeId());
        if (all.size() >= MAX_COUNT) {
            throw Refusal.conflict("there are " + MAX_COUNT + " frameworks, which is the limit");
        }
        String id = UUID.randomUUID().toString();
        table.put(id, stored.encode());
        Framework framework = restore(id, stored);
        all.put(id, framework);
        return framework;
    }

    private Framework resubscribe(String id, String secret, Optional<String> name, Optional<Duration> timeout) {
        Framework framework = find(id);
        FrameworkRecord known = framework.stored;
        if (!Secrets.match(secret, known.secretHash())) {
            throw Refusal.forbidden("subscribe.secret is missing, or is not that of framework " + Text.quote(id));
        }
        if (!name.orElse(known.name()).equals(known.name())) {
            throw Refusal.conflict("framework " + Text.quote(id) + " is named " + Text.quote(known.name())
                    + ", and cannot be renamed");
        }
        save(framework, new FrameworkRecord(known.name(), known.secretHash(), timeout, cluster.nodeId()));
        return framework;
    }

    private void connect(
            Framework framework, String secret, Optional<String> after, Function<String, EventSink> reply) {
        framework.failover.cancel();
        framework.failStream("the framework has subscribed again, on another stream");
        framework.meters().called(CallType.SUBSCRIBE);
        String streamId = Secrets.make();
        EventSink sink = reply.apply(streamId);
        Subscription stream = new Subscription(
                framework.owner.log(),
                after,
                sink,
                new Subscription.Options("", events.heartbeatInterval(), framework.meters()::sent),
                timers);
        Framework.Connection connection = new Framework.Connection(streamId, stream, sink);
        framework.connection = connection;
        stream.start(Optional.of(greeting(framework, secret, stream)), true);
        sink.closed()
                .thenRunAsync(
                        () -> {
                            if (connection.equals(framework.connection)) {
                                teardowns.awaitFailover(framework);
                            }
                        },
                        thread);
    }

    private Event greeting(Framework framework, String secret, Subscription stream) {
        BigDecimal seconds = BigDecimal.valueOf(events.heartbeatInterval().toNanos(), 9);
        Subscribed body = new Subscribed(
                framework.id(), secret, seconds.stripTrailingZeros().toPlainString(), stream.cursor());
        return events.event(null, EventType.SUBSCRIBED, List.of(), body);
    }
}
