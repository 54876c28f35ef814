package dev.glasshive.core.execution;

import dev.glasshive.common.RunFolder;
import dev.glasshive.common.Threads;
import dev.glasshive.core.config.ServerSettings;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.inference.Cancellation;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.Tensor;
import dev.glasshive.metrics.Merger;
import dev.glasshive.metrics.Registry;
import dev.glasshive.rpc.CurrentLoop;
import dev.glasshive.time.Timers;
import dev.glasshive.worker.host.ModelFacts;
import dev.glasshive.worker.host.ModelHost;
import dev.glasshive.worker.host.PreparedFolder;
import dev.glasshive.worker.host.Runtimes;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** Runs models in the server's own process: all of them, or beside worker processes those whose runtime is safe there. */
public final class LocalWorker implements Worker, Workers {
    private static final long HEARTBEAT_NANOS = TimeUnit.SECONDS.toNanos(1);

    /** A model's bound is for a cold cache, so such a run usually takes a fifth of this. */
    private static final long INLINE_NANOS = TimeUnit.MILLISECONDS.toNanos(1);

    private final Runtimes runtimes;
    private final ServerSettings settings;
    private final WorkerEvents events;
    private final Merger merger;
    private final Timers timers;
    private final Registry registry =
            Registry.builder().withoutThread().linger(Duration.ZERO).build();
    private final ModelHost host;

    private final AtomicInteger runs = new AtomicInteger();

    /** It gets at most one run for each slot, which bounds its queue. */
    private final ExecutorService compute;

    /** Takes the runs that find every thread of {@link #compute} busy. It has no thread until there is one. */
    private final ExecutorService spare = Executors.newCachedThreadPool(Threads.named("spare"));

    /** The scheduler sends no more loads at once than this pool has threads. */
    private final ExecutorService loaders;
    /** Its queue holds at most one release for each replica, and one heartbeat. */
    private final ExecutorService maintenance = Threads.pool("unload", 1);

    /** Counts replicas, loading ones too. After {@link #close} the pools stay until each has ended its runs and is freed. */
    private final AtomicInteger replicas = new AtomicInteger();

    private volatile boolean closed;
    private volatile Timers.Alarm heartbeats = () -> {};

    public LocalWorker(Runtimes runtimes, ServerSettings settings, WorkerEvents events, Merger merger, Timers timers) {
        this.runtimes = runtimes;
        this.settings = settings;
        this.events = events;
        this.merger = merger;
        this.timers = timers;
        this.host = new ModelHost(
                runtimes,
                registry,
                settings.runs().memory().filter(plan -> isAlone()),
                settings.residency().memory());
        this.compute = Threads.pool("compute", settings.threads());
        this.loaders = Threads.pool("load", ModelHost.loadThreads(settings.threads()));
    }

    @Override
    public CompletableFuture<?> start() {
        // The folder can go at once: a loaded library needs no file, and no other process will load it.
        try (RunFolder folder = new RunFolder()) {
            Optional<Path> chosen = settings.workers().nativeFolder().or(PreparedFolder::folder);
            runtimes.start(
                    settings.threads(),
                    chosen.isPresent() ? chosen.get() : folder.path(),
                    settings.workers().customOps());
        } catch (ModelException | IOException e) {
            return CompletableFuture.failedFuture(new ModelException(ModelHost.describe(e), e));
        }
        events.up(this);
        if (isAlone() || !runtimes.metrics().isEmpty()) {
            heartbeat();
            heartbeats = timers.every(HEARTBEAT_NANOS, maintenance, this::heartbeat);
        }
        return CompletableFuture.completedFuture(true);
    }

    @Override
    public Optional<String> outage() {
        return Optional.empty();
    }

    @Override
    public List<WorkerStatus> statuses() {
        return List.of();
    }

    @Override
    public int id() {
        return isAlone() ? 0 : SERVER;
    }

    @Override
    public int runs() {
        return runs.get();
    }

    @Override
    public CompletableFuture<Replica> load(LoadSpec spec) {
        CompletableFuture<Replica> loaded = new CompletableFuture<>();
        ModelSource source = spec.source();
        replicas.incrementAndGet();
        loaders.execute(() -> {
            try {
                loaded.complete(new LocalReplica(host.load(
                        spec.runtime(),
                        source.name(),
                        source.versionName(),
                        source.file(),
                        source.settings().imported().triton(),
                        source.settings().imported().parameters(),
                        spec.size(),
                        spec.warnings())));
            } catch (ModelException | RuntimeException | Error e) {
                stopIfUnused(replicas.decrementAndGet());
                loaded.completeExceptionally(e);
            }
        });
        return loaded;
    }

    @Override
    public void close() {
        closed = true;
        heartbeats.cancel();
        stopIfUnused(replicas.get());
    }

    private void stopIfUnused(int replicasLeft) {
        if (closed && replicasLeft == 0) {
            compute.shutdown();
            spare.shutdown();
            loaders.shutdown();
            maintenance.shutdown();
        }
    }

    /** Reports the runtimes' metrics as a worker process does, so that the series are the same in both modes. */
    private void heartbeat() {
        merger.merge("server", 0, registry.report());
        events.measured(this, isAlone() ? host.excessBytes() : 0);
    }

    private boolean isAlone() {
        return settings.workers().count() == 0;
    }

    private final class LocalReplica implements Replica {
        private final ModelHost.Hosted hosted;
        private final CompletableFuture<Boolean> gone = new CompletableFuture<>();

        LocalReplica(ModelHost.Hosted hosted) {
            this.hosted = hosted;
        }

        @Override
        public Worker worker() {
            return LocalWorker.this;
        }

        @Override
        public ModelFacts facts() {
            return hosted.facts();
        }

        @Override
        public Runnable run(Batch batch, RunListener listener) {
            Cancellation cancellation = new Cancellation();
            Runnable run = () -> runNow(batch.request(), cancellation, listener);
            boolean hasSlot = runs.incrementAndGet() <= settings.threads();
            if (batch.pace() != Batch.Pace.OFFLOADED && runsInline(batch.request())) {
                run.run();
                return () -> {};
            }
            try {
                if (batch.pace() != Batch.Pace.QUICK || !CurrentLoop.lend(run)) {
                    (hasSlot ? compute : spare).execute(run);
                }
            } catch (RuntimeException | Error e) {
                runs.decrementAndGet();
                throw e;
            }
            return cancellation::cancel;
        }

        @Override
        public boolean runsInline(InferenceRequest request) {
            return hosted.model().boundNanos(request).orElse(Long.MAX_VALUE) <= INLINE_NANOS
                    && CurrentLoop.isEventLoop();
        }

        @Override
        public CompletableFuture<String> lost() {
            return new CompletableFuture<>();
        }

        @Override
        public CompletableFuture<?> gone() {
            return gone;
        }

        @Override
        public void release() {
            maintenance.execute(() -> {
                try {
                    hosted.close().run();
                } finally {
                    stopIfUnused(replicas.decrementAndGet());
                    gone.complete(true);
                }
            });
        }

        private void runNow(InferenceRequest request, Cancellation cancellation, RunListener listener) {
            List<Tensor> outputs;
            Map<String, Object> parameters;
            try {
                listener.started();
                outputs = host.run(hosted, request, settings.maxBuffered(), cancellation);
                parameters = hosted.model().replyParameters(request, outputs);
            } catch (ModelException | RuntimeException | Error e) {
                runs.decrementAndGet();
                Outcome outcome = e instanceof ModelException failure && failure.isInvalidRequest()
                        ? Outcome.INVALID
                        : Outcome.RUNTIME_ERROR;
                listener.failed(cancellation.isCancelled() ? Outcome.CANCELLED : outcome, ModelHost.describe(e));
                return;
            }
            runs.decrementAndGet();
            listener.succeeded(outputs, parameters);
        }
    }
}
