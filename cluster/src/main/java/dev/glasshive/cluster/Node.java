package dev.glasshive.cluster;

import static java.util.Objects.requireNonNull;

import com.google.protobuf.Empty;
import dev.glasshive.cluster.etcd.Etcd;
import dev.glasshive.common.Text;
import dev.glasshive.common.Threads;
import dev.glasshive.common.Timers;
import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.model.ReplicaNotice;
import dev.glasshive.core.model.VersionKey;
import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.model.catalog.ClusterPort;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.request.Call;
import dev.glasshive.core.request.Calls;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.state.StoreException;
import dev.glasshive.core.tenant.event.EventBus;
import dev.glasshive.inference.Signature;
import dev.glasshive.rpc.Agent;
import dev.glasshive.rpc.Credentials;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** This server as a node: the parts that the others of this package share, and what its models see of the cluster. */
final class Node implements ClusterPort {
    final Etcd etcd;
    final Timers timers;
    final Catalog catalog;
    final Calls calls;
    final EventBus events;
    final Credentials credentials;
    /** For reports, and for dropping lapsed members. Its backlog is a report, its answer and the checks that are due. */
    final ExecutorService thread = Threads.pool("node", 1);

    final MemberList roster;
    final RoutingTable routes;
    final LocalReplicas held;
    final NodeReporter reporter;
    final NoticeExchange notices;
    final Leadership leadership = new Leadership(this);
    final ClusterMetrics metrics;
    /** Completes when a leader knows this node, or it has waited long enough for one. */
    final CompletableFuture<Boolean> joined = new CompletableFuture<>();

    volatile @Nullable Lease lease;
    volatile boolean leaving;

    private static final Duration REFRESH_TIMEOUT = Duration.ofMinutes(30);

    private final Identity identity;
    private final boolean polls;

    private final Forwarder forwarder = new Forwarder(this);
    private final ExecutorService noticeThread = Threads.pool("notices", 1);

    record Identity(String id, boolean usesTls, Credentials credentials) {}

    Node(Identity identity, Etcd etcd, Agent caller, Cluster.Parts parts) {
        this.identity = identity;
        this.polls = !parts.settings().residency().pollInterval().isZero();
        this.etcd = etcd;
        this.timers = parts.timers();
        this.catalog = parts.catalog();
        this.calls = parts.calls();
        this.events = parts.events();
        this.credentials = identity.credentials;
        this.roster = new MemberList(caller);
        this.routes = new RoutingTable(catalog);
        this.held = new LocalReplicas(
                catalog,
                parts.settings().threads()
                        * Math.max(1, parts.settings().workers().count()));
        this.reporter = new NodeReporter(this);
        this.notices = new NoticeExchange(this, noticeThread);
        this.metrics = new ClusterMetrics(parts.telemetry(), this);
    }

    String id() {
        return identity.id;
    }

    boolean usesTls() {
        return identity.usesTls;
    }

    boolean leads() {
        Lease present = lease;
        return present != null && present.isFresh() && leadership.director().isPresent();
    }

    boolean holdsLease(long id) {
        Lease present = lease;
        return present != null && present.isOwn(id);
    }

    /** The leader has changed, or this node's own entry has. */
    void review(boolean entryGone) {
        Optional.ofNullable(lease).ifPresent(present -> present.review(entryGone));
        reporter.soon();
    }

    /** This blocks. */
    boolean tryToPut(String key, String value) {
        try {
            requireNonNull(lease).put(key, value);
            return true;
        } catch (StoreException e) {
            return false;
        }
    }

    Stream<NodeLink> others() {
        return roster.links().stream().filter(link -> !link.id().equals(id()));
    }

    void close() {
        reporter.close();
        notices.close();
        leadership.close();
        roster.links().forEach(NodeLink::close);
        noticeThread.shutdown();
        thread.shutdown();
    }

    @Override
    public String nodeId() {
        return id();
    }

    @Override
    public boolean isLeaving() {
        return leaving;
    }

    @Override
    public ModelStatus elsewhere(VersionKey version) {
        ReplicaRoute route = routes.find(Keys.of(version));
        return route == null ? ModelStatus.COLD : route.status(roster);
    }

    @Override
    public boolean forward(ModelVersion version, Call call) {
        return forwarder.forward(version, call);
    }

    @Override
    public CompletableFuture<Optional<Signature>> locate(ModelVersion version, ModelSource from, boolean failedHere) {
        return new ReplicaLocator(this, version, from, failedHere).locate();
    }

    @Override
    public void changed(ModelVersion version) {
        if (held.changed(version)) {
            reporter.soon();
        }
    }

    @Override
    public void announce(VersionKey version, ReplicaNotice notice) {
        notices.announce(version, notice);
    }

    /** A node that does not answer catches up by its own looks, if it takes any. */
    @Override
    public CompletableFuture<?> refreshOthers(String name) {
        return CompletableFuture.allOf(others().filter(link -> link.isUsable() || !polls)
                .map(link -> link.ask(NodeMethod.REFRESH, Keys.of(name, ""), Empty.parser(), REFRESH_TIMEOUT)
                        .exceptionally(failure -> {
                            if (failure.getCause() instanceof Refusal refusal
                                    && refusal.outcome() != Outcome.NOT_FOUND) {
                                throw refusal;
                            }
                            if (!polls && !(failure.getCause() instanceof Refusal)) {
                                throw Refusal.rejected(
                                        "the node " + Text.quote(link.id())
                                                + " does not answer, and with --poll-interval 0 it would keep the old files; call again");
                            }
                            return Empty.getDefaultInstance();
                        }))
                .toArray(CompletableFuture<?>[]::new));
    }
}
