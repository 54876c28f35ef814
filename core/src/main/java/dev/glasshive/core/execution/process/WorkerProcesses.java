package dev.glasshive.core.execution.process;

import dev.glasshive.common.Failures;
import dev.glasshive.common.RunFolder;
import dev.glasshive.common.Threads;
import dev.glasshive.core.config.ServerSettings;
import dev.glasshive.core.execution.PoolStarter;
import dev.glasshive.core.execution.WorkerEvents;
import dev.glasshive.core.execution.WorkerPool;
import dev.glasshive.core.execution.WorkerStatus;
import dev.glasshive.core.execution.Workers;
import dev.glasshive.core.observe.metrics.Telemetry;
import dev.glasshive.inference.ModelException;
import dev.glasshive.rpc.Agent;
import dev.glasshive.rpc.RpcMetrics;
import dev.glasshive.rpc.Transport;
import dev.glasshive.time.Timers;
import dev.glasshive.worker.host.PreparedFolder;
import dev.glasshive.worker.host.RunMemory;
import dev.glasshive.worker.host.Runtimes;
import dev.glasshive.worker.link.Link;
import dev.glasshive.worker.link.WorkerArguments;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A server's worker processes, and what their supervisors share. */
public final class WorkerProcesses implements Workers {
    private static final Logger LOG = LoggerFactory.getLogger(WorkerProcesses.class);
    private static final String AGENT = "server";
    private static final long STOP_TIMEOUT_SECONDS = 5;

    final ServerSettings settings;
    final WorkerEvents events;
    final Telemetry telemetry;
    final Timers timers;
    final Executor background;
    final Agent work;
    final Agent heartbeats;
    final AtomicLong crashEpoch = new AtomicLong();

    /** Its queue holds at most a few steps for each supervisor. */
    final ExecutorService supervisorThread = Threads.pool("supervisor", 1);

    volatile Runnable outageListener = () -> {};

    private final Runtimes runtimes;
    private final RunFolder folder = RunFolder.forSockets();

    /** Those of the JVMs, which start with the server. */
    private final List<Supervisor> supervisors;

    private final PoolSupervisors pools;

    public WorkerProcesses(
            Runtimes runtimes,
            ServerSettings settings,
            WorkerEvents events,
            Telemetry telemetry,
            Transport transport,
            Timers timers,
            Executor background) {
        this.runtimes = runtimes;
        this.settings = settings;
        this.events = events;
        this.telemetry = telemetry;
        this.timers = timers;
        this.background = background;
        this.work = Link.agent(
                AGENT,
                0,
                settings.maxBuffered(),
                transport,
                timers,
                telemetry.workers().rpc());
        this.heartbeats = Link.agent(AGENT, 0, settings.maxBuffered(), transport, timers, RpcMetrics.unexported());
        this.supervisors = IntStream.range(0, settings.workers().count())
                .mapToObj(id -> new Supervisor(id, this))
                .toList();
        // Without a JVM worker, the server's own process has the id 0.
        this.pools = new PoolSupervisors(this, folder, Math.max(1, supervisors.size()));
    }

    public PoolStarter pools() {
        return pools;
    }

    @Override
    public CompletableFuture<?> start() {
        return CompletableFuture.allOf(
                supervisors.stream().map(Supervisor::start).toArray(CompletableFuture<?>[]::new));
    }

    @Override
    public Optional<String> outage() {
        return !supervisors.isEmpty()
                        && supervisors.stream()
                                .allMatch(supervisor -> supervisor.failure().isPresent())
                ? supervisors.get(0).failure().map(why -> "no worker starts: " + why)
                : Optional.empty();
    }

    @Override
    public void watchOutage(Runnable listener) {
        outageListener = listener;
    }

    @Override
    public Map<String, Number> agentFigures() {
        return work.getMetrics();
    }

    @Override
    public List<WorkerStatus> statuses() {
        return all().map(Supervisor::status).toList();
    }

    @Override
    public void close() {
        pools.close();
        CompletableFuture.allOf(all().map(Supervisor::stop).toArray(CompletableFuture<?>[]::new))
                .completeOnTimeout(null, STOP_TIMEOUT_SECONDS, TimeUnit.SECONDS)
                .join();
        supervisorThread.shutdown();
        work.close();
        heartbeats.close();
        try {
            folder.close();
        } catch (IOException e) {
            LOG.warn("the workers' temporary folder could not be released: {}", Failures.describe(e));
        }
    }

    private Stream<Supervisor> all() {
        return Stream.concat(supervisors.stream(), pools.inUse());
    }

    ProcessBuilder command(WorkerArguments arguments, Optional<WorkerPool> pool) throws IOException, ModelException {
        if (pool.isEmpty()) {
            return WorkerCommand.of(arguments, settings.workers().javaOptions());
        }
        return runtimes.get(pool.get().runtime())
                .workerCommand(
                        pool.get().interpreter(),
                        arguments.folder(),
                        arguments.maxBuffered(),
                        arguments.runMemory().map(RunMemory::runBytes).orElse(0L))
                .orElseThrow(() -> new ModelException("its runtime gives no command for a worker"));
    }

    /** Makes an empty folder for a worker that is about to start. */
    WorkerArguments prepare(int id) throws IOException {
        Path parent = folder.path();
        return new WorkerArguments(
                id,
                runtimes.inWorkers().descriptor(),
                settings.threads(),
                settings.maxBuffered(),
                settings.runs().memory(),
                folder.emptyPart(Integer.toString(id)),
                settings.workers()
                        .nativeFolder()
                        .or(PreparedFolder::folder)
                        .orElse(parent)
                        .toAbsolutePath(),
                settings.workers().customOps().stream()
                        .map(Path::toAbsolutePath)
                        .toList());
    }
}
