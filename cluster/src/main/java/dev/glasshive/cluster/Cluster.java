package dev.glasshive.cluster;

import static java.util.Objects.requireNonNull;

import com.google.protobuf.ByteString;
import com.google.protobuf.BytesValue;
import dev.glasshive.cluster.etcd.Etcd;
import dev.glasshive.cluster.etcd.PrefixWatcher;
import dev.glasshive.cluster.leader.ClusterTotals;
import dev.glasshive.cluster.reporting.PeerReports;
import dev.glasshive.cluster.wire.Answer;
import dev.glasshive.cluster.wire.Question;
import dev.glasshive.cluster.wire.RelayedCall;
import dev.glasshive.common.SettingsException;
import dev.glasshive.common.Text;
import dev.glasshive.common.Timers;
import dev.glasshive.core.config.ClusterSettings;
import dev.glasshive.core.config.ServerSettings;
import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.model.catalog.ClusterPort;
import dev.glasshive.core.model.catalog.Registrar;
import dev.glasshive.core.model.placement.ScheduledPlacement;
import dev.glasshive.core.observe.diagnosis.NodeSummary;
import dev.glasshive.core.observe.diagnosis.PeerQuery.Answers;
import dev.glasshive.core.observe.metrics.Telemetry;
import dev.glasshive.core.request.Calls;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.tenant.FrameworkRelay;
import dev.glasshive.core.tenant.Frameworks;
import dev.glasshive.core.tenant.event.EventBus;
import dev.glasshive.rpc.Agent;
import dev.glasshive.rpc.Credentials;
import dev.glasshive.rpc.RpcMetrics;
import dev.glasshive.rpc.Transport;
import dev.glasshive.worker.host.ModelHost;
import dev.glasshive.worker.link.Link;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A server's part in a cluster, put together, started and stopped in order. */
public final class Cluster implements PeerReports.Broadcaster, FrameworkRelay, AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Cluster.class);
    /** Each node's own --max-buffered decides what it takes. */
    private static final long MAX_MESSAGE_BYTES = 1L << 40;

    private static final long CHECK_NANOS = TimeUnit.MILLISECONDS.toNanos(500);
    private static final int CHECKS_TO_RESIGN = 30;
    private static final Duration ASK_TIMEOUT = Duration.ofSeconds(5);
    private static final Duration RELAY_TIMEOUT = Duration.ofMinutes(30);

    private final Parts parts;
    private final ClusterSettings settings;
    private final Agent caller;
    private final Agent listener;
    private final Member self;
    private final Node node;
    private final ClusterWatch watch;
    private final PrefixWatcher mirror;
    private volatile Timers.Alarm nextCheck = () -> {};
    private volatile boolean closed;
    /** The checks in a row at which it has led and heard from no other node. No two checks overlap. */
    private int checksAlone;

    /** What it needs of the server before the models are registered. */
    public record Parts(
            ServerSettings settings,
            Transport transport,
            Timers timers,
            Telemetry telemetry,
            Catalog catalog,
            Calls calls,
            EventBus events) {}

    /**
     * What the other nodes may ask of the server.
     *
     * @param impaired whether it should be given no models
     */
    public record Services(
            ScheduledPlacement placement,
            Registrar registrar,
            Frameworks frameworks,
            Function<Question, CompletableFuture<Answer>> answers,
            BooleanSupplier impaired) {}

    /**
     * Opens the port, and learns what the cluster has. No other node knows of this one before {@link #join}.
     *
     * @throws SettingsException if the port, the secret or a certificate cannot be used, or differs from the others'
     */
    public Cluster(Etcd etcd, Parts parts) {
        this.parts = parts;
        ServerSettings server = parts.settings;
        this.settings = server.cluster().orElseThrow();
        Credentials credentials = LinkSetup.credentials(server, settings);
        String host = LinkSetup.advertisedHost(server, settings);
        RpcMetrics metrics = parts.telemetry.workers().rpc();
        this.caller = Link.agent("node-client", 0, MAX_MESSAGE_BYTES, parts.transport, parts.timers, metrics)
                .require(credentials);
        this.listener = Link.agent("node-server", 0, MAX_MESSAGE_BYTES, parts.transport, parts.timers, metrics)
                .require(credentials);
        int port = listen(server.host());
        String id = settings.nodeId().orElse(host + ":" + port);
        boolean tls = LinkSetup.usesTls(server, settings);
        int loads = ModelHost.loadsAtOnce(server.threads())
                * Math.max(1, server.workers().count());
        this.self = new Member(
                id, host, port, tls, server.residency().memory(), loads, Member.proofOf(id, host, port, credentials));
        this.node = new Node(new Node.Identity(id, tls, credentials), etcd, caller, parts);
        this.watch = new ClusterWatch(node);
        this.mirror = new PrefixWatcher(etcd, Keys.PREFIX, watch);
    }

    public ClusterPort fleet() {
        return node;
    }

    /** Once the server can serve. It returns when a leader knows of this node, or after a few seconds without one. */
    public void join(Services services) {
        watch.objection().ifPresent(why -> {
            throw new SettingsException("this node cannot join the cluster: " + why);
        });
        node.leadership.prepare(services.placement::newScheduler);
        NodeService.serve(listener, node, services);
        Lease lease = new Lease(
                node.etcd, parts.timers, self, () -> node.roster.leader().isEmpty() && !node.leaving);
        node.lease = lease;
        lease.start();
        node.reporter.start(() -> new NodeReporter.Health(
                services.impaired.getAsBoolean() || !lease.isFresh(), services.placement.excessBytes()));
        checkLinks();
        node.reporter
                .known
                .copy()
                .completeOnTimeout(false, Lease.TIME_TO_LIVE.toSeconds() + 2, TimeUnit.SECONDS)
                .join();
        node.joined.complete(true);
    }

    /** Drops readiness, and goes on serving. Completes when others have loaded its hot models, or the time for that is over. */
    public CompletableFuture<?> handOver() {
        node.leaving = true;
        if (node.others().noneMatch(NodeLink::isUsable)
                || node.roster.leaderLink() == null
                || !node.etcd.isReachable()) {
            return CompletableFuture.completedFuture(true);
        }
        node.reporter.soon();
        CompletableFuture<String> done = node.reporter.handedOver;
        Timers.Alarm alarm = parts.timers.after(
                settings.handoverTimeout().toNanos(),
                () -> done.complete(
                        "--handover-timeout has passed, so the remaining models load when they are next asked for"));
        return done.thenAccept(outcome -> {
            alarm.cancel();
            LOG.info("{}", outcome);
        });
    }

    @Override
    public String nodeId() {
        return self.id();
    }

    @Override
    public NodeSummary.ClusterRole role() {
        return new NodeSummary.ClusterRole(
                self.address(), node.leads(), node.leaving, node.etcd.isReachable(), node.held.loadedCount());
    }

    @Override
    public CompletableFuture<Answers<Answer>> ask(Question question) {
        Map<String, Answer> answers = new ConcurrentSkipListMap<>();
        Set<String> silent = new ConcurrentSkipListSet<>();
        node.others().forEach(link -> silent.add(link.id()));
        return CompletableFuture.allOf(node.others()
                        .filter(NodeLink::isUsable)
                        .map(link -> link.ask(NodeMethod.ASK, question, Answer.parser(), ASK_TIMEOUT)
                                .thenAccept(answer -> {
                                    answers.put(link.id(), answer);
                                    silent.remove(link.id());
                                }))
                        .toArray(CompletableFuture<?>[]::new))
                .handle((all, failure) -> new Answers<>(answers, List.copyOf(silent)));
    }

    @Override
    public boolean leads() {
        return node.leads();
    }

    @Override
    public boolean isMember(String id) {
        return node.roster.link(id) != null;
    }

    @Override
    public CompletableFuture<byte[]> relay(String id, byte[] json, @Nullable String streamId) {
        RelayedCall.Builder call = RelayedCall.newBuilder().setJson(ByteString.copyFrom(json));
        Optional.ofNullable(streamId).ifPresent(call::setStreamId);
        NodeLink link = node.roster.link(id);
        Refusal unreachable = Refusal.rejected(
                "the node " + Text.quote(id) + ", which has the framework's stream, does not answer; subscribe again");
        if (link == null || !link.isUsable()) {
            return CompletableFuture.failedFuture(unreachable);
        }
        return link.ask(NodeMethod.FRAMEWORK_CALL, call.build(), BytesValue.parser(), RELAY_TIMEOUT)
                .thenApply(reply -> reply.getValue().toByteArray())
                .exceptionallyCompose(failure -> CompletableFuture.failedFuture(
                        failure.getCause() instanceof Refusal refusal ? refusal : unreachable));
    }

    @Override
    public void close() {
        closed = true;
        nextCheck.cancel();
        mirror.close();
        node.close();
        listener.close();
        Optional.ofNullable(node.lease).ifPresent(Lease::close);
        caller.close();
    }

    private int listen(String host) {
        try {
            return ((InetSocketAddress) listener.listen(new InetSocketAddress(host, settings.rpcPort()))).getPort();
        } catch (IOException e) {
            throw new SettingsException(
                    "cannot listen on " + host + ":" + settings.rpcPort() + " (--rpc-port): "
                            + requireNonNull(e.getCause()).getMessage(),
                    e);
        }
    }

    /** A leader that holds its lease and hears from nobody would keep the cluster without one for good. */
    private void resignIfCutOff() {
        ClusterTotals totals = node.leadership.totals();
        checksAlone = node.leads() && totals.nodes() > 1 && totals.reportingNodes() <= 1 ? checksAlone + 1 : 0;
        if (checksAlone == CHECKS_TO_RESIGN) {
            LOG.warn(
                    "no other node reaches this one at {} (--advertise-host, --rpc-port), so it gives up the leadership",
                    self.address());
            requireNonNull(node.lease).resign();
        }
    }

    private void checkLinks() {
        if (!closed) {
            node.roster.links().forEach(NodeLink::check);
            node.thread.execute(watch::dropLapsed);
            resignIfCutOff();
            nextCheck = parts.timers.after(CHECK_NANOS, this::checkLinks);
        }
    }
}
