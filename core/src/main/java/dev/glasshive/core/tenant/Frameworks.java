package dev.glasshive.core.tenant;

import com.fasterxml.jackson.annotation.JsonRawValue;
import dev.glasshive.common.Json;
import dev.glasshive.common.Secrets;
import dev.glasshive.common.Text;
import dev.glasshive.common.Timers;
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

/** Lets frameworks subscribe, call and come back. Changes run on one thread, and are stored before they are acknowledged. */
public final class Frameworks {
    /** Half of the connections that the operations port takes by default. */
    private static final int MAX_COUNT = 5000;

    final EventBus events;
    final StoreTable table;
    /** Its backlog is a step for each open connection. */
    final Executor thread;

    final Map<String, Framework> all = new ConcurrentHashMap<>();
    volatile boolean closed;

    private final FrameworkResources holdings;
    private final FrameworkMetrics metrics;
    private final Timers timers;
    private final FrameworkRelay stations;
    private final Teardowns teardowns;
    private final FrameworkHandoff roaming;

    /** The body of a stream's first event. The interval is held as text, so that it is never written with an exponent. */
    private record Subscribed(
            String frameworkId, String secret, @JsonRawValue String heartbeatIntervalSeconds, String after) {}

    public Frameworks(
            EventBus events,
            FrameworkResources holdings,
            FrameworkMetrics metrics,
            Store store,
            FrameworkRelay stations,
            Timers timers,
            Executor thread) {
        this.stations = stations;
        this.teardowns = new Teardowns(this, holdings);
        this.roaming = new FrameworkHandoff(this, stations, teardowns);
        this.events = events;
        this.holdings = holdings;
        this.metrics = metrics;
        this.table = new StoreTable(store, "framework/");
        this.timers = timers;
        this.thread = thread;
        table.forEach((id, stored) -> all.put(id, restore(id, FrameworkRecord.decode(stored))));
    }

    /** Once the models are registered: starts the failover timeouts, and finishes the teardowns that were cut short. */
    public void start() {
        thread.execute(() -> all.values().forEach(teardowns::awaitFailover));
        if (isCluster()) {
            roaming.start();
        } else {
            thread.execute(() ->
                    events.owners().stream().filter(owner -> !owner.isActive()).forEach(teardowns::clearAway));
        }
    }

    /** By name. */
    public List<Framework> list() {
        return all.values().stream()
                .sorted(Comparator.comparing(Framework::name).thenComparing(Framework::id))
                .toList();
    }

    /** {@code reply} is given the stream's id, and begins the reply, once nothing can refuse the call any more. */
    public CompletableFuture<?> subscribe(FrameworkCall call, Function<String, EventSink> reply) {
        JsonFields body = call.body().allowOnly(List.of("name", "id", "secret", "after", FrameworkRecord.TIMEOUT));
        Optional<String> id = body.text("id").or(call::frameworkId);
        if (!call.frameworkId().stream().allMatch(id.orElse("")::equals)) {
            throw Refusal.invalid("framework_id and subscribe.id differ");
        }
        Optional<String> after = body.text("after");
        Optional<Duration> timeout = body.seconds(FrameworkRecord.TIMEOUT, FrameworkRecord.LONGEST_TIMEOUT_SECONDS);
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
                                    ? admit(body.requiredText("name"), secret, timeout)
                                    : readmit(id.get(), secret, body.text("name"), timeout));
                    connect(framework, secret, after, reply);
                },
                thread);
    }

    /** Any call but SUBSCRIBE, which was read from {@code json}. The result is its reply, and the call is counted just before. */
    public CompletableFuture<byte[]> call(FrameworkCall call, byte[] json, @Nullable String streamId) {
        if (!isCluster()) {
            return callHere(call, streamId);
        }
        Framework framework = call.frameworkId().map(all::get).orElse(null);
        Framework.Link link = framework == null ? null : framework.openLink().orElse(null);
        return framework != null && link != null && link.hasId(streamId)
                ? carryOut(framework, link, call)
                : roaming.relay(call, json, streamId);
    }

    /** For a call that another node has received. */
    public CompletableFuture<byte[]> callRelayed(byte[] json, @Nullable String streamId) {
        return callHere(FrameworkCall.read(json), streamId);
    }

    CompletableFuture<byte[]> callHere(FrameworkCall call, @Nullable String streamId) {
        String id = call.frameworkId().orElseThrow(() -> Refusal.invalid("the field framework_id is missing"));
        Framework framework = all.get(id);
        if (framework == null) {
            throw Refusal.invalid("there is no framework " + Text.quote(id));
        }
        Framework.Link link = framework
                .openLink()
                .orElseThrow(() -> Refusal.forbidden("framework " + Text.quote(id) + " is not subscribed"));
        if (!link.hasId(streamId)) {
            throw Refusal.invalid(
                    streamId == null
                            ? "the header Glasshive-Stream-Id is missing"
                            : "the Glasshive-Stream-Id is not that of the framework's present stream");
        }
        return carryOut(framework, link, call);
    }

    /** For the operator. */
    public CompletableFuture<?> remove(String id) {
        return teardowns.tearDown(
                find(id), () -> {}, stream -> stream.fail("the operator has torn the framework down"));
    }

    public void close() {
        closed = true;
        all.values().forEach(framework -> {
            framework.openLink().ifPresent(link -> link.subscription().fail("the server is stopping"));
            thread.execute(() -> framework.failover.cancel());
        });
    }

    Framework restore(String id, FrameworkRecord membership) {
        return new Framework(events.owner(id), membership, metrics);
    }

    void save(Framework framework, FrameworkRecord next) {
        table.put(framework.id(), next.encode());
        framework.membership = next;
    }

    boolean isStationedHere(Framework framework) {
        return framework.node().equals(stations.nodeId());
    }

    /** Runs a step on the frameworks' thread, after a while. */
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
        return !stations.nodeId().isEmpty();
    }

    private CompletableFuture<byte[]> carryOut(Framework framework, Framework.Link link, FrameworkCall call) {
        if (call.type() == CallType.TEARDOWN) {
            call.body().allowOnly(List.of());
            return teardowns
                    .tearDown(framework, () -> framework.meters().called(CallType.TEARDOWN), Subscription::finish)
                    .thenApply(done -> Json.bytes(Json.of(FrameworkResources.ACCEPTED)));
        }
        return holdings.carryOut(framework.owner, call, link.subscription()).thenApply(reply -> {
            framework.meters().called(call.type());
            return Json.bytes(Json.of(reply));
        });
    }

    private Framework admit(String name, String secret, Optional<Duration> timeout) {
        FrameworkRecord membership = new FrameworkRecord(
                NameRules.checkPrintable(name, "framework"), Secrets.hash(secret), timeout, stations.nodeId());
        if (all.size() >= MAX_COUNT) {
            throw Refusal.conflict("there are " + MAX_COUNT + " frameworks, which is the limit");
        }
        String id = UUID.randomUUID().toString();
        table.put(id, membership.encode());
        Framework framework = restore(id, membership);
        all.put(id, framework);
        return framework;
    }

    private Framework readmit(String id, String secret, Optional<String> name, Optional<Duration> timeout) {
        Framework framework = find(id);
        FrameworkRecord known = framework.membership;
        if (!Secrets.match(secret, known.secretHash())) {
            throw Refusal.forbidden("subscribe.secret is missing, or is not that of framework " + Text.quote(id));
        }
        if (!name.orElse(known.name()).equals(known.name())) {
            throw Refusal.conflict("framework " + Text.quote(id) + " is named " + Text.quote(known.name())
                    + ", and cannot be renamed");
        }
        save(framework, new FrameworkRecord(known.name(), known.secretHash(), timeout, stations.nodeId()));
        return framework;
    }

    private void connect(
            Framework framework, String secret, Optional<String> after, Function<String, EventSink> reply) {
        framework.failover.cancel();
        framework
                .openLink()
                .ifPresent(old -> old.subscription().fail("the framework has subscribed again, on another stream"));
        framework.meters().called(CallType.SUBSCRIBE);
        String streamId = Secrets.make();
        EventSink outlet = reply.apply(streamId);
        Subscription stream = new Subscription(
                framework.owner.feed(),
                after,
                outlet,
                new Subscription.Wishes("", events.heartbeatInterval(), framework.meters()::sent),
                timers);
        Framework.Link link = new Framework.Link(streamId, stream, outlet);
        framework.link = link;
        stream.start(Optional.of(greeting(framework, secret, stream)), true);
        outlet.closed()
                .thenRunAsync(
                        () -> {
                            if (link.equals(framework.link)) {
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
