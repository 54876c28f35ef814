package dev.glasshive.server;

import dev.glasshive.api.admin.OpsRoutes;
import dev.glasshive.api.admin.PushRoute;
import dev.glasshive.api.admin.Reports;
import dev.glasshive.api.admin.ServerReport;
import dev.glasshive.api.grpc.GrpcMetrics;
import dev.glasshive.api.grpc.GrpcPort;
import dev.glasshive.api.http.HttpMetrics;
import dev.glasshive.api.http.HttpPort;
import dev.glasshive.api.rest.RestRoutes;
import dev.glasshive.api.security.AccessPolicy;
import dev.glasshive.api.security.Callers;
import dev.glasshive.api.security.DescriptorBudget;
import dev.glasshive.api.security.PortSetup;
import dev.glasshive.api.service.InferenceService;
import dev.glasshive.cluster.Cluster;
import dev.glasshive.common.Failures;
import dev.glasshive.common.FileReloader;
import dev.glasshive.common.SettingsException;
import dev.glasshive.common.TempFolder;
import dev.glasshive.common.Text;
import dev.glasshive.common.Threads;
import dev.glasshive.core.config.ServerSettings;
import dev.glasshive.core.config.Tls;
import dev.glasshive.core.execution.LocalWorker;
import dev.glasshive.core.execution.Workers;
import dev.glasshive.core.execution.dispatch.Dispatcher;
import dev.glasshive.core.execution.process.WorkerProcesses;
import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.model.catalog.ClusterPort;
import dev.glasshive.core.model.catalog.EffectRunner;
import dev.glasshive.core.model.catalog.ModelEntry;
import dev.glasshive.core.model.catalog.ModelEventPublisher;
import dev.glasshive.core.model.catalog.ReplicaLoader;
import dev.glasshive.core.model.catalog.StartupPins;
import dev.glasshive.core.model.placement.LoadedVersion;
import dev.glasshive.core.model.placement.ScheduledPlacement;
import dev.glasshive.core.model.rollout.RolloutPeers;
import dev.glasshive.core.model.rollout.RolloutTable;
import dev.glasshive.core.model.rollout.Rollouts;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.diagnosis.DiagnosisService;
import dev.glasshive.core.observe.diagnosis.PeerQuery;
import dev.glasshive.core.observe.history.HistoryBudget;
import dev.glasshive.core.observe.history.HistoryReader;
import dev.glasshive.core.observe.incident.IncidentDetector;
import dev.glasshive.core.observe.incident.IncidentLog;
import dev.glasshive.core.observe.metrics.Telemetry;
import dev.glasshive.core.observe.storage.StoredHistory;
import dev.glasshive.core.observe.storage.StoredRecords;
import dev.glasshive.core.observe.trace.TraceExporter;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.repository.source.RepositorySource;
import dev.glasshive.core.request.BufferBudget;
import dev.glasshive.core.request.Calls;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.state.StoreException;
import dev.glasshive.core.tenant.FrameworkRelay;
import dev.glasshive.core.tenant.event.EventBus;
import dev.glasshive.inference.ModelException;
import dev.glasshive.rpc.Transport;
import dev.glasshive.time.Timers;
import dev.glasshive.worker.host.Runtimes;
import dev.glasshive.worker.triton.TritonSetup;
import io.netty.handler.ssl.SslContext;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.ThreadFactory;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A running server: its parts, put together, started and stopped in order. */
public final class GlasshiveServer implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(GlasshiveServer.class);
    /** How long finished replies get to reach slow readers at shutdown. */
    private static final Duration FLUSH_GRACE = Duration.ofSeconds(5);

    /** The operations port has buffers of its own, so that it answers while --max-buffered is used up. */
    private static final long OPS_BUFFERED = 16 << 20;

    final ModelServices models;
    final InferenceService service;

    private final Transport transport;
    private final ExecutorService codecs;

    /** For scrapes and repository calls. Its backlog is at most one task for each open call. */
    private final ExecutorService background = Threads.pool("background", 2);

    private final Workers workers;

    /** Runs the forests, and without worker processes every model. */
    private final LocalWorker localWorker;

    private final CompletableFuture<?> workersStarted;
    private final Dispatcher dispatcher;
    private final Telemetry telemetry;
    private final Calls calls;
    private final ServerState state;
    private final FileReloader reloader;
    private final Optional<Cluster> cluster;

    final Reports reports;
    private final Optional<TraceExporter> traces;
    final Optional<StoredHistory> history;
    private final EventBus events;

    private final ScheduledPlacement placement;

    private final HttpPort http;
    private final GrpcPort grpc;
    private final HttpPort ops;
    private final StartupPins pins = new StartupPins();
    private Ports ports = new Ports(0, 0, 0);

    /** The port numbers on which a server listens. */
    public record Ports(int http, int grpc, int ops) {}

    private interface Listener {
        int listen(InetSocketAddress address, Optional<SslContext> tls) throws IOException;
    }

    private GlasshiveServer(
            ServerSettings settings, RepositorySource files, Runtimes runtimes, Timers timers, ServerState state) {
        reloader = new FileReloader(timers);
        this.state = state;
        int processes = settings.workers().count();
        int cores = settings.runs().cpus();
        DescriptorBudget descriptors = DescriptorBudget.ofThisProcess(settings);
        Catalog catalog = new Catalog();
        events = new EventBus(timers, settings.frameworks().heartbeatInterval());
        telemetry = newTelemetry(settings, runtimes, timers);
        AccessPolicy access = accessOf(settings, telemetry, timers);
        placement = new ScheduledPlacement(runtimes, settings, files, telemetry, timers);
        dispatcher =
                new Dispatcher(processes, settings.threads(), settings.runs().spareThreads(), timers);
        ThreadFactory io = Threads.named("io");
        transport = processes == 0 ? Transport.lending(cores, io) : Transport.start(cores, io);
        codecs = Threads.pool("codec", cores);
        BufferBudget buffers = new BufferBudget(settings.maxBuffered(), timers);
        calls = new Calls(timers, telemetry.requests(), buffers, codecs, settings.timeout());
        Cluster.Parts parts =
                new Cluster.Parts(settings, transport, timers, telemetry, catalog, calls, events, reloader, background);
        cluster = state.shared().map(store -> new Cluster(store, parts));
        localWorker = new LocalWorker(
                processes == 0 ? runtimes.inJvm() : runtimes.inServer(),
                settings,
                placement,
                telemetry.merger(),
                timers);
        workers = processes == 0 && settings.workers().python().isEmpty()
                ? localWorker
                : newProcesses(settings, runtimes, timers);
        // They start while the rest is put together.
        workersStarted =
                processes == 0 ? localWorker.start() : CompletableFuture.allOf(workers.start(), localWorker.start());
        ClusterPort node = cluster.map(Cluster::port).orElse(ClusterPort.NONE);
        ModelEventPublisher publisher = new ModelEventPublisher(events, node);
        LoadedVersion.Limits size =
                new LoadedVersion.Limits(Math.max(1, processes), settings.threads(), node.isCluster());
        ReplicaLoader loader = new ReplicaLoader(placement, dispatcher, size, publisher, timers);
        EffectRunner effects = new EffectRunner(placement, loader, node, publisher, timers, codecs);
        models = newModels(settings, files, catalog, node, effects, timers);
        telemetry.routeRuntimeMetrics(catalog::metersOf);
        traces = Exports.start(settings, telemetry, catalog, node.nodeId(), timers);
        service = new InferenceService(
                catalog,
                models.router,
                models.registrar,
                calls,
                access,
                () -> notReady(node),
                source -> platformOf(source, runtimes),
                settings,
                timers,
                background);
        PortSetup setup = new PortSetup(transport, timers, settings.connections(), descriptors);
        http = new HttpPort(setup, buffers, new RestRoutes(service, codecs), new HttpMetrics(telemetry, timers));
        grpc = new GrpcPort(setup, service, new GrpcMetrics(telemetry, timers), codecs);
        workers.watchOutage(grpc::updateHealth);
        pins.none().thenRun(grpc::updateHealth);
        IncidentLog incidents = new IncidentLog();
        history = openHistory(settings, incidents, timers);
        reports = newReports(settings, incidents, timers);
        PushRoute push = new PushRoute(models.pushes, access, settings.connections(), timers, background);
        OpsRoutes routes =
                new OpsRoutes(telemetry, models.resources(), models.rollouts, reports, models.frameworks, events, push);
        ops = new HttpPort(setup, new BufferBudget(OPS_BUFFERED, timers), routes, null);
    }

    private Telemetry newTelemetry(ServerSettings settings, Runtimes runtimes, Timers timers) {
        return new Telemetry(
                settings.metrics(),
                settings.workers().namedInMetrics(),
                state.shared().isPresent(),
                runtimes.metrics(),
                timers,
                background);
    }

    private ModelServices newModels(
            ServerSettings settings,
            RepositorySource files,
            Catalog catalog,
            ClusterPort node,
            EffectRunner effects,
            Timers timers) {
        RolloutTable rollouts = new RolloutTable(state.store(), state.references(), timers);
        RolloutPeers peers = new ClusterRolloutPeers(cluster.map(Cluster::peers).orElse(PeerQuery.NONE));
        return new ModelServices(
                settings,
                catalog,
                new ModelEntry.Factory(timers, node, telemetry, effects, pins, rollouts),
                state,
                cluster.map(Cluster::frameworkRelay).orElse(FrameworkRelay.NONE),
                rollouts,
                placement,
                new Rollouts.Parts(calls, dispatcher::hasWaiting, events, telemetry, peers, files, timers));
    }

    private Optional<StoredHistory> openHistory(ServerSettings settings, IncidentLog incidents, Timers timers) {
        HistoryBudget budget = telemetry.historyBudget();
        return Optional.of(settings.state())
                .filter(stored -> stored.historyBytes() > 0)
                .map(stored -> new StoredHistory(
                        stored,
                        settings.workers().nativeFolder().orElse(TempFolder.path()),
                        budget,
                        () -> Stream.concat(
                                models.catalog.entries().stream().map(ModelEntry::stats),
                                telemetry.vmodelHistories().all().stream()),
                        new StoredRecords(
                                incidents, budget.marks(), telemetry.requests().trend()),
                        timers));
    }

    private Reports newReports(ServerSettings settings, IncidentLog incidents, Timers timers) {
        HistoryReader reader =
                history.isPresent() ? history.get() : new HistoryReader.InMemory(telemetry.historyBudget());
        Catalog catalog = models.catalog;
        PeerQuery peers = cluster.map(Cluster::peers).orElse(PeerQuery.NONE);
        DiagnosisService diagnoses = new DiagnosisService(
                catalog, models.vmodels, telemetry, reader, timers, peers.nodeId(), placement::usedBytes, background);
        return new Reports(
                new ServerReport(workers, placement, models.watch, catalog, service, peers),
                diagnoses,
                new IncidentDetector(
                        settings, catalog, telemetry, incidents, diagnoses, peers, placement.capacityBytes(), timers),
                models.frameworks,
                background);
    }

    private AccessPolicy accessOf(ServerSettings settings, Telemetry metrics, Timers timers) {
        Optional<Callers> callers = settings.access()
                .callersFile()
                .map(file -> Callers.watching(file, reloader, metrics.countCallers(), timers));
        AccessPolicy access = new AccessPolicy(settings.access(), settings.host(), callers, reloader);
        if (access.refusesAll()) {
            LOG.info("calls that change something are off: beyond loopback they need --admin-token-file");
        }
        return access;
    }

    /**
     * Starts the workers, reads the repository and starts to listen. The caller closes {@code files} after the server.
     *
     * @throws SettingsException if the repository, the state, a plugin or a port cannot be used, or the metrics budget is too small
     * @throws ModelException if the runtime or a worker cannot start
     */
    public static GlasshiveServer start(
            ServerSettings settings, RepositorySource files, Runtimes runtimes, Timers timers) throws ModelException {
        GlasshiveServer server = startUnreachable(settings, files, runtimes, timers);
        try {
            Optional<SslContext> https = Tls.forServer(settings.access(), server.reloader, UnaryOperator.identity());
            Optional<SslContext> http2 = Tls.forServer(settings.access(), server.reloader, GrpcPort::configureTls);
            int ops = listen(server.ops::listen, https, settings, settings.opsPort(), "--ops-port");
            int grpc = listen(server.grpc::listen, http2, settings, settings.grpcPort(), "--grpc-port");
            // Last, so that whoever it tells that the server is ready finds the others open.
            server.ports = new Ports(
                    listen(server.http::listen, https, settings, settings.httpPort(), "--http-port"), grpc, ops);
            return server;
        } catch (RuntimeException e) {
            server.close();
            throw e;
        }
    }

    /** As {@link #start}, with no port open. */
    static GlasshiveServer startUnreachable(
            ServerSettings settings, RepositorySource files, Runtimes runtimes, Timers timers) throws ModelException {
        GlasshiveServer server = assemble(settings, files, runtimes, timers);
        try {
            server.models.open();
            server.telemetry.start();
            server.transport.warmUp();
            server.workersStarted.join();
            server.cluster.ifPresent(server::join);
            return server;
        } catch (IOException e) {
            server.close();
            throw new SettingsException(
                    "the repository " + files.location() + " cannot be read: " + Failures.describe(e), e);
        } catch (RuntimeException e) {
            server.close();
            if (e.getCause() instanceof ModelException cannotStart) {
                throw cannotStart;
            }
            throw asSettingsException(e);
        }
    }

    public Ports ports() {
        return ports;
    }

    public int modelCount() {
        return models.catalog.modelCount();
    }

    /** See {@link Telemetry#describeRoom}. */
    public String describeScrapeRoom() {
        return telemetry.describeRoom();
    }

    /**
     * Drops readiness and refuses new requests; a node first hands its models over, and serves meanwhile. The future
     * completes when the accepted requests have ended.
     */
    public CompletableFuture<?> drain() {
        CompletableFuture<?> handedOver =
                cluster.isPresent() ? cluster.get().handOver() : CompletableFuture.completedFuture(true);
        grpc.updateHealth();
        return handedOver.thenCompose(done -> {
            CompletableFuture<?> drained = calls.drain();
            http.drain();
            grpc.updateHealth();
            dispatcher.flush();
            return drained;
        });
    }

    /** Closes the ports. Call {@link #drain} first to let accepted requests finish. */
    @Override
    public void close() {
        models.frameworks.close();
        events.close();
        cluster.ifPresent(Cluster::close);
        http.close(FLUSH_GRACE);
        grpc.close(FLUSH_GRACE);
        ops.close(FLUSH_GRACE);
        reloader.close();
        reports.detector().close();
        reports.diagnoses().close();
        history.ifPresent(StoredHistory::close);
        traces.ifPresent(TraceExporter::close);
        telemetry.close();
        models.close();
        workers.close();
        localWorker.close();
        placement.close();
        state.close();
        transport.close();
        codecs.shutdown();
        background.shutdown();
    }

    private WorkerProcesses newProcesses(ServerSettings settings, Runtimes runtimes, Timers timers) {
        WorkerProcesses processes =
                new WorkerProcesses(runtimes, settings, placement, telemetry, transport, timers, background);
        placement.startPoolsWith(processes.pools());
        return processes;
    }

    private Optional<String> notReady(ClusterPort node) {
        if (calls.isDraining() || node.isLeaving()) {
            return Optional.of("the server is shutting down");
        }
        Set<String> awaited = pins.names();
        return awaited.isEmpty()
                ? workers.outage()
                : Optional.of("pinned models have not loaded: " + Text.quoteAll(awaited));
    }

    private void join(Cluster nodes) {
        nodes.join(new Cluster.Services(
                placement,
                models.registrar,
                models.frameworks,
                reports.responder(models.rollouts::localFigures),
                () -> workers.outage().isPresent() || !models.watch.fault().isEmpty()));
    }

    private static GlasshiveServer assemble(
            ServerSettings settings, RepositorySource files, Runtimes runtimes, Timers timers) {
        ServerState state = null;
        try {
            state = ServerState.open(settings, timers);
            return new GlasshiveServer(
                    settings,
                    files,
                    settings.workers().python().isPresent() ? runtimes : runtimes.inJvm(),
                    timers,
                    state);
        } catch (RuntimeException e) {
            Optional.ofNullable(state).ifPresent(ServerState::close);
            throw asSettingsException(e);
        }
    }

    private static String platformOf(ModelSource source, Runtimes runtimes) {
        if (source.isPipeline()) {
            return TritonSetup.ENSEMBLE;
        }
        if (source.settings().imported().triton().filter(TritonSetup::isFil).isPresent()) {
            return TritonSetup.FIL;
        }
        try {
            return runtimes.get(source.runtime()).platform();
        } catch (ModelException e) {
            throw new Refusal(Outcome.LOAD_FAILED, source.title() + ": " + e.getMessage());
        }
    }

    private static RuntimeException asSettingsException(RuntimeException failure) {
        return failure instanceof StoreException
                ? new SettingsException(String.valueOf(failure.getMessage()), failure)
                : failure;
    }

    private static int listen(
            Listener port, Optional<SslContext> tls, ServerSettings settings, int number, String flag) {
        String host = settings.host();
        InetSocketAddress address = new InetSocketAddress(host, number);
        if (address.isUnresolved()) {
            throw new SettingsException("--host: " + Text.quote(host) + " is no address, and no name of one");
        }
        try {
            return port.listen(address, tls);
        } catch (IOException e) {
            String cause = String.valueOf((e.getCause() == null ? e : e.getCause()).getMessage());
            throw new SettingsException(
                    "cannot listen on " + host + ":" + number + " (" + flag + "): "
                            + cause.replaceFirst("^bind.*: ", ""),
                    e);
        }
    }
}
