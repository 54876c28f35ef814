package dev.glasshive.core.model.placement;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.FileStamp;
import dev.glasshive.common.Threads;
import dev.glasshive.core.config.ModelSettings;
import dev.glasshive.core.config.Quotas;
import dev.glasshive.core.config.ResidencySettings;
import dev.glasshive.core.config.ServerSettings;
import dev.glasshive.core.config.WorkerSettings;
import dev.glasshive.core.execution.PoolStarter;
import dev.glasshive.core.execution.Worker;
import dev.glasshive.core.execution.WorkerEvents;
import dev.glasshive.core.execution.WorkerPool;
import dev.glasshive.core.observe.metrics.Telemetry;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.repository.source.RepositorySource;
import dev.glasshive.inference.ModelException;
import dev.glasshive.scheduler.FairTurns;
import dev.glasshive.scheduler.HostState;
import dev.glasshive.scheduler.MemoryPool;
import dev.glasshive.scheduler.Profile;
import dev.glasshive.scheduler.Scheduler;
import dev.glasshive.scheduler.builtin.FrameworkQuota;
import dev.glasshive.scheduler.plugin.Model;
import dev.glasshive.scheduler.plugin.Plugin;
import dev.glasshive.time.Timers;
import dev.glasshive.worker.host.ModelHost;
import dev.glasshive.worker.host.Runtimes;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Places models through the scheduler, whose hosts are this server's workers and its own process. They share one budget. */
public final class ScheduledPlacement implements Placement, WorkerEvents, AutoCloseable {
    /** The part of {@link #usedBytes} that belongs to no model. */
    public static final String EXCESS_FIGURE = "excess_bytes";

    private static final String SERVER_GROUP = "server";

    /** An interpreter does one load at a time, in order. One more is kept ready, and the rest wait here, where they take turns. */
    private static final int POOL_LOADS = 2;

    private final Runtimes runtimes;
    final Timers timers;
    final Scheduler scheduler;
    final long capacity;

    private final MemoryPool pool;
    private final Quotas quotas;
    private final ResidencySettings residency;
    /** By the worker's id, as are the {@link #workers} that are up. */
    private final Map<Integer, HostState> hosts = new ConcurrentHashMap<>();

    private final Map<Integer, Worker> workers = new ConcurrentHashMap<>();
    private final ExecutorService thread = Threads.pool("scheduler", 1);

    private final FileInspector inspector;

    /** Empty for a repository that is a folder. */
    final Optional<DownloadStep> downloads;

    private final WorkerSettings workerSettings;
    private volatile @Nullable PoolStarter pools;

    /** @throws SettingsException if a plugin or a weight cannot be used */
    public ScheduledPlacement(
            Runtimes runtimes, ServerSettings settings, RepositorySource files, Telemetry telemetry, Timers timers) {
        this.runtimes = runtimes;
        this.timers = timers;
        this.workerSettings = settings.workers();
        this.inspector = new FileInspector(timers);
        this.downloads = files.downloads().map(remote -> new DownloadStep(files, remote, runtimes, inspector));
        this.capacity = settings.residency().memory();
        this.pool = new MemoryPool(capacity);
        this.quotas = settings.frameworks().quotas();
        this.residency = settings.residency();
        this.scheduler = withProfile(profile -> new Scheduler(profile, telemetry.registry(), thread, timers));
        telemetry.models().watchMemory(() -> (double) pool.usedBytes(), capacity);
        int processes = settings.workers().count();
        for (int id = processes == 0 ? 0 : Worker.SERVER; id < Math.max(1, processes); id++) {
            int loads = ModelHost.loadsAtOnce(settings.threads());
            hosts.put(id, addHost(id, id == Worker.SERVER ? SERVER_GROUP : "", settings.threads(), loads));
        }
    }

    /** Call this before the first load, if there is an interpreter. */
    public void startPoolsWith(PoolStarter starter) {
        pools = starter;
    }

    /** Makes the scheduler of a cluster's leader. It has new instances of the same plugins, and no hosts yet. */
    public Scheduler newScheduler(Executor leaderThread) {
        return withProfile(profile -> scheduler.sibling(profile, leaderThread));
    }

    /** The memory that the workers take beyond the sum of their replicas, as far as it takes room from replicas. */
    public long excessBytes() {
        return pool.countedExcessBytes();
    }

    @Override
    public Placing place(Order order) {
        ReplicaPlacement placing = new ReplicaPlacement(this, order);
        placing.start();
        return placing;
    }

    @Override
    public CompletableFuture<Long> inspect(ModelSource source, MemoryFootprint footprint) {
        // Nothing is downloaded until it is to load.
        if (downloads.isPresent() && source.problem() == null) {
            return CompletableFuture.completedFuture(downloads.get().guessBytes(source, footprint));
        }
        return estimate(source, footprint, false, FairTurns.Flow.OTHER)
                .thenApply(estimate -> estimate.size().expected());
    }

    @Override
    public boolean hasCurrentFiles(ModelSource source, MemoryFootprint footprint) {
        return downloads.isEmpty() || downloads.get().isCurrent(source, footprint);
    }

    /** The bytes that count against the budget now. */
    public long usedBytes() {
        return pool.usedBytes();
    }

    public long capacityBytes() {
        return capacity;
    }

    /** The {@linkplain Scheduler#figures figures of the scheduler}, and {@link #EXCESS_FIGURE}. */
    public Map<String, Long> figures() {
        Map<String, Long> figures = new LinkedHashMap<>(scheduler.figures());
        figures.put(EXCESS_FIGURE, pool.excessBytes());
        return figures;
    }

    @Override
    public void retryAll() {
        scheduler.retryAll();
    }

    @Override
    public void noteIdle() {
        scheduler.noteIdle();
    }

    @Override
    public void up(Worker worker) {
        worker.pool()
                .ifPresent(own -> hosts.computeIfAbsent(
                        worker.id(), id -> addHost(id, groupOf(own), WorkerPool.SLOTS, POOL_LOADS)));
        workers.put(worker.id(), worker);
        hostOf(worker).setDraining(false);
    }

    @Override
    public synchronized void down(Worker worker) {
        workers.remove(worker.id());
        hostOf(worker).setDraining(true);
        hostOf(worker).setExcess(0);
    }

    @Override
    public synchronized void removed(int id) {
        Optional.ofNullable(hosts.remove(id)).ifPresent(scheduler::removeHost);
    }

    @Override
    public synchronized void silent(Worker worker, boolean silent) {
        if (worker.equals(workers.get(worker.id()))) {
            hostOf(worker).setDraining(silent);
        }
    }

    @Override
    public synchronized void measured(Worker worker, long excessBytes) {
        if (worker.equals(workers.get(worker.id()))) {
            // An interpreter's models are each measured, so evicting one frees none of the rest. Only a new process
            // does.
            boolean retained = worker.pool().isPresent();
            hostOf(worker).setExcess(retained ? 0 : excessBytes, retained ? excessBytes : 0);
        }
    }

    @Override
    public void close() {
        thread.shutdown();
        inspector.close();
    }

    private Scheduler withProfile(Function<Profile, Scheduler> make) {
        List<Plugin> builtIn = quotas.limitMemory()
                ? List.of(new FrameworkQuota(name -> quotas.of(name).memory()))
                : List.of();
        return PluginFolder.withProfile(residency, builtIn, make);
    }

    private HostState addHost(int id, String group, int slots, int loadsAtOnce) {
        return scheduler.addHost(
                Integer.toString(id),
                group,
                pool,
                loadsAtOnce,
                () -> worker(id).map(Worker::runs).orElse(0) / (double) slots);
    }

    private HostState hostOf(Worker worker) {
        return requireNonNull(hosts.get(worker.id()));
    }

    private static String groupOf(WorkerPool pool) {
        return pool.runtime() + " " + pool.interpreter();
    }

    /**
     * Gives the group of hosts that can run the model, once it has a worker. Fails with a {@link ModelException}.
     *
     * @param ended completes when the replica has gone, or has failed to load
     */
    CompletableFuture<String> hostGroupFor(Order order, MemoryFootprint.Estimate estimate, CompletableFuture<?> ended) {
        if (!runtimes.needsInterpreter(estimate.runtime())) {
            return CompletableFuture.completedFuture(
                    estimate.inServer() && hosts.containsKey(Worker.SERVER) ? SERVER_GROUP : "");
        }
        return interpreterOf(order.source().settings(), ended).thenCompose(interpreter -> {
            WorkerPool own = new WorkerPool(estimate.runtime(), interpreter, workerSettings.pythonWorkers());
            return requireNonNull(pools)
                    .provide(own, order.source(), order.need(), ended)
                    .thenApply(started -> groupOf(own));
        });
    }

    private CompletableFuture<Path> interpreterOf(ModelSettings settings, CompletableFuture<?> ended) {
        return settings.environmentTarball()
                .map(tarball -> inspector
                        .inspect(tarball, () -> FileStamp.of(List.of(tarball)))
                        .thenCompose(stamp -> requireNonNull(pools).unpack(tarball, stamp, ended)))
                .orElseGet(() -> CompletableFuture.completedFuture(
                        settings.python().or(workerSettings::python).orElseThrow()));
    }

    void afterLoad(Order order, MemoryFootprint.Estimate estimate) {
        if (!estimate.partStamps().isEmpty()) {
            inspector
                    .inspect(order.source().file(), () -> order.footprint().afterLoad(estimate))
                    .thenAccept(warnings -> warnings.forEach(order.warnings()));
        }
    }

    void afterFailedLoad(Order order, MemoryFootprint.Estimate estimate) {
        if (order.source().isPython()) {
            inspector.inspect(order.source().file(), () -> {
                order.footprint().afterFailedLoad(order.source(), estimate);
                return true;
            });
        }
    }

    OptionalLong quotaOf(Model model) {
        return quotas.of(model.framework()).memory();
    }

    Optional<Worker> worker(int id) {
        return Optional.ofNullable(workers.get(id));
    }

    CompletableFuture<MemoryFootprint.Estimate> estimate(
            ModelSource source, MemoryFootprint footprint, boolean isFirst, FairTurns.Flow flow) {
        if (source.problem() != null) {
            return CompletableFuture.failedFuture(new ModelException(source.problem()));
        }
        return inspector.inspect(
                source.file(), flow, () -> footprint.estimate(source, runtimes, isFirst, timers.nanoTime()));
    }
}
