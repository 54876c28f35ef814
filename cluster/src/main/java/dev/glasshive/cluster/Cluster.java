package dev.glasshive.cluster;

import static java.util.Objects.requireNonNull;

import dev.glasshive.cluster.etcd.Etcd;
import dev.glasshive.cluster.etcd.EtcdStore;
import dev.glasshive.cluster.etcd.PrefixWatcher;
import dev.glasshive.cluster.leader.Leadership;
import dev.glasshive.cluster.membership.Lease;
import dev.glasshive.cluster.membership.LinkSetup;
import dev.glasshive.cluster.membership.Member;
import dev.glasshive.cluster.membership.MemberList;
import dev.glasshive.cluster.membership.NodeLink;
import dev.glasshive.cluster.protocol.ClusterKeys;
import dev.glasshive.cluster.reporting.ClusterMetrics;
import dev.glasshive.cluster.reporting.LocalReplicas;
import dev.glasshive.cluster.reporting.NodeReporter;
import dev.glasshive.cluster.reporting.NoticeExchange;
import dev.glasshive.cluster.reporting.PeerReports;
import dev.glasshive.cluster.routing.ClusterFrameworkRelay;
import dev.glasshive.cluster.routing.ClusterPortAdapter;
import dev.glasshive.cluster.routing.Forwarder;
import dev.glasshive.cluster.routing.ReplicaContents;
import dev.glasshive.cluster.routing.ReplicaLocator;
import dev.glasshive.cluster.routing.RoutingTable;
import dev.glasshive.cluster.routing.StateSync;
import dev.glasshive.common.FileReloader;
import dev.glasshive.common.SettingsException;
import dev.glasshive.common.Threads;
import dev.glasshive.core.config.ClusterSettings;
import dev.glasshive.core.config.ServerSettings;
import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.model.catalog.ClusterPort;
import dev.glasshive.core.model.catalog.Registrar;
import dev.glasshive.core.model.placement.ScheduledPlacement;
import dev.glasshive.core.observe.diagnosis.NodeSummary.ClusterRole;
import dev.glasshive.core.observe.diagnosis.PeerQuery;
import dev.glasshive.core.observe.metrics.Telemetry;
import dev.glasshive.core.request.Calls;
import dev.glasshive.core.tenant.FrameworkRelay;
import dev.glasshive.core.tenant.Frameworks;
import dev.glasshive.core.tenant.event.EventBus;
import dev.glasshive.rpc.Agent;
import dev.glasshive.rpc.Credentials;
import dev.glasshive.rpc.RpcMetrics;
import dev.glasshive.rpc.Transport;
import dev.glasshive.time.Timers;
import dev.glasshive.worker.host.ModelHost;
import dev.glasshive.worker.link.Link;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Builds the parts that make a server a node of a cluster, and starts and stops them in order. */
public final class Cluster implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Cluster.class);
    /** In effect there is no limit here, since each node's --max-buffered decides what it accepts. */
    private static final long MAX_MESSAGE_BYTES = 1L << 40;

    private static final long CHECK_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

    private final Etcd etcd;
    private final Timers timers;
    private final ClusterSettings settings;
    private final Agent client;
    private final Agent listener;
    /** Sends reports and removes dead members. Its backlog is one report, its receipt and the checks that are due. */
    private final ExecutorService thread = Threads.pool("node", 1);
    /** Completes when a leader knows this node, or the node has waited long enough for one. */
    private final CompletableFuture<Boolean> joined = new CompletableFuture<>();

    private final Member self;
    private final MemberList members;
    private final Lease lease;
    private final Leadership leadership;
    private final NodeReporter reporter;
    private final NoticeExchange notices;
    private final NodeService service;
    private final StateSync state;
    private final ReplicaContents contents;
    private final ClusterPort port;
    private final PeerReports peers;
    private final ClusterWatch watch;
    private final PrefixWatcher watcher;
    private volatile Timers.Alarm memberChecks = () -> {};

    /** The parts of the server that exist before the models are registered. */
    public record Parts(
            ServerSettings settings,
            Transport transport,
            Timers timers,
            Telemetry telemetry,
            Catalog catalog,
            Calls calls,
            EventBus events,
            FileReloader reloader,
            Executor background) {}

    /**
     * The parts of the server that answer the other nodes' calls.
     *
     * @param impaired whether the leader should give this node no models
     */
    public record Services(
            ScheduledPlacement placement,
            Registrar registrar,
            Frameworks frameworks,
            PeerQuery.Responder responder,
            BooleanSupplier impaired) {}

    /**
     * Opens the port and reads the cluster's keys. No other node knows of this one before {@link #join}.
     *
     * @throws SettingsException if the port, the secret or a certificate cannot be used
     */
    public Cluster(EtcdStore store, Parts parts) {
        ServerSettings server = parts.settings;
        etcd = store.etcd();
        timers = parts.timers;
        settings = server.cluster().orElseThrow();
        Credentials credentials = LinkSetup.credentials(server, settings, parts.reloader);
        String host = LinkSetup.advertisedHost(server, settings);
        RpcMetrics rpc = parts.telemetry.workers().rpc();
        client = Link.agent("node-client", 0, MAX_MESSAGE_BYTES, parts.transport, timers, rpc)
                .require(credentials);
        listener = Link.agent("node-server", 0, MAX_MESSAGE_BYTES, parts.transport, timers, rpc)
                .require(credentials);
        int rpcPort = listen(server.host());
        String id = settings.nodeId().orElse(host + ":" + rpcPort);
        boolean tls = LinkSetup.usesTls(server, settings);
        int workers = Math.max(1, server.workers().count());
        int loads = ModelHost.loadsAtOnce(server.threads()) * workers;
        String proof = Member.proofOf(id, host, rpcPort, credentials);
        self = new Member(
                id,
                host,
                rpcPort,
                tls,
                server.residency().memory(),
                loads,
                proof,
                server.workers().count() > 0);

        members = new MemberList(id, client);
        lease = new Lease(etcd, timers, self, members);
        leadership = new Leadership(etcd, timers, members, lease);
        LocalReplicas replicas = new LocalReplicas(parts.catalog, server.threads() * workers);
        reporter = new NodeReporter(members, replicas, server.workers().python().isPresent(), timers, thread);
        notices = new NoticeExchange(id, etcd, lease, parts.catalog, parts.events);
        RoutingTable routes = new RoutingTable(parts.catalog);
        contents = new ReplicaContents(members, routes, parts.catalog);
        state = new StateSync(store, members, lease, timers, parts.background);
        service =
                new NodeService(listener, parts.catalog, parts.calls, replicas, reporter, leadership, state, contents);
        Supplier<ClusterRole> role = () -> new ClusterRole(
                self.address(),
                leadership.leads(),
                members.isLeaving(),
                etcd.isWritable(),
                etcd.isFull(),
                replicas.loadedCount());
        peers = new PeerReports(members, role, parts.telemetry.historyBudget(), timers, parts.background);

        ClusterMetrics metrics = new ClusterMetrics(parts.telemetry, leadership, etcd, contents::differing);
        Forwarder forwarder = new Forwarder(members, routes, replicas, contents, metrics, timers);
        ReplicaLocator locator = new ReplicaLocator(members, routes, contents, parts.catalog, etcd, joined);
        boolean polls = !server.residency().pollInterval().isZero();
        port = new ClusterPortAdapter(members, routes, forwarder, locator, contents, state, reporter, notices, polls);
        watch = new ClusterWatch(
                members,
                lease,
                leadership,
                routes,
                reporter,
                notices,
                member -> member.incompatibility(credentials, tls));
        watcher = new PrefixWatcher(etcd, ClusterKeys.PREFIX, ClusterKeys.LEADER, watch);
    }

    public ClusterPort port() {
        return port;
    }

    public PeerQuery peers() {
        return peers;
    }

    public FrameworkRelay frameworkRelay() {
        return new ClusterFrameworkRelay(members, leadership);
    }

    /** Call this once the server can serve. It returns when a leader knows this node, or after a few seconds without one. */
    public void join(Services services) {
        watch.incompatibilityAtStart().ifPresent(why -> {
            throw new SettingsException("this node cannot join the cluster: " + why);
        });
        leadership.prepare(services.placement::newScheduler);
        service.serve(self.id(), services.registrar, services.frameworks, peers.answerWith(services.responder));
        lease.start();
        reporter.start(() -> new NodeReporter.Health(
                services.impaired.getAsBoolean() || !lease.isFresh(), services.placement.excessBytes()));
        checkMembers();
        memberChecks = timers.every(CHECK_NANOS, Runnable::run, this::checkMembers);
        reporter.acknowledged
                .copy()
                .completeOnTimeout(false, etcd.isFull() ? 0 : Lease.TIME_TO_LIVE.toSeconds() + 2, TimeUnit.SECONDS)
                .join();
        notices.start();
        joined.complete(true);
    }

    /**
     * Drops readiness while the node goes on serving. The future completes when other nodes have loaded this one's hot
     * models, or after {@code --handover-timeout}.
     */
    public CompletableFuture<?> handOver() {
        members.markLeaving();
        if (members.others().noneMatch(NodeLink::isUsable) || members.leaderLink() == null || !etcd.isWritable()) {
            return CompletableFuture.completedFuture(true);
        }
        reporter.reportSoon();
        CompletableFuture<String> done = reporter.handedOver;
        Timers.Alarm alarm = timers.after(
                settings.handoverTimeout().toNanos(),
                () -> done.complete(
                        "--handover-timeout has passed, so the remaining models load when they are next asked for"));
        return done.thenAccept(outcome -> {
            alarm.cancel();
            LOG.info("{}", outcome);
        });
    }

    @Override
    public void close() {

        memberChecks.cancel();
        watcher.close();
        reporter.close();
        notices.close();
        contents.close();
        leadership.close();
        members.links().forEach(NodeLink::close);
        thread.shutdown();
        listener.close();
        lease.close();
        client.close();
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

    private void checkMembers() {

        members.links().forEach(NodeLink::pingIfSuspect);
        thread.execute(watch::removeDeadMembers);
        state.check();
        contents.compareDue();
        leadership.resignIfCutOff(self.address());
    }
}
