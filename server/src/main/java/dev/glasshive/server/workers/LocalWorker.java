package dev.glasshive.server.workers;

import dev.glasshive.inference.Cancellation;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.ModelRuntime;
import dev.glasshive.inference.Outcome;
import dev.glasshive.inference.Tensor;
import dev.glasshive.metrics.Merger;
import dev.glasshive.metrics.Registry;
import dev.glasshive.server.repository.ModelSource;
import dev.glasshive.server.settings.ServerSettings;
import dev.glasshive.server.support.Threads;
import dev.glasshive.server.support.Timers;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;

/** Runs models in the server's own process. */
public final class LocalWorker implements Worker, Workers {
    private static final long MERGE_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final ModelRuntime runtime;
    private final ServerSettings settings;
    private final Placement placement;
    private final Merger merger;
    private final Timers timers;
    private final Registry registry =
            Registry.builder().withoutThread().linger(Duration.ZERO).build();
    private final ModelHost host;
    private final AtomicInteger copies = new AtomicInteger();
    private final AtomicInteger runs = new AtomicInteger();

    /** Its backlog is at most one task a slot. */
    private final ExecutorService compute;

    /** Its backlog is at most one load a model, and the releases. */
    private final ExecutorService loaders;

    public LocalWorker(
            ModelRuntime runtime, ServerSettings settings, Placement placement, Merger merger, Timers timers) {
        this.runtime = runtime;
        this.settings = settings;
        this.placement = placement;
        this.merger = merger;
        this.timers = timers;
        this.host = new ModelHost(runtime, registry);
        this.compute = Threads.pool("compute", settings.threads());
        this.loaders = Threads.pool("load", ModelHost.loadsAtOnce(settings.threads()));
    }

    @Override
    public CompletableFuture<?> start() {
        // A loaded library needs no file, and no other process will want it.
        try (RunFolder folder = new RunFolder()) {
            Optional<Path> chosen = settings.workers().nativeFolder();
            runtime.start(settings.threads(), chosen.isPresent() ? chosen.get() : folder.path());
        } catch (ModelException | IOException e) {
            return CompletableFuture.failedFuture(new ModelException(ModelHost.describe(e), e));
        }
        if (!runtime.metrics().isEmpty()) {
            mergeMetrics();
        }
        placement.workerUp(this);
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
        return 0;
    }

    @Override
    public int copies() {
        return copies.get();
    }

    @Override
    public boolean hasFreeSlot() {
        return runs.get() < settings.threads();
    }

    @Override
    public CompletableFuture<ModelCopy> load(ModelSource source, Consumer<String> warnings, Isolation isolation) {
        CompletableFuture<ModelCopy> loaded = new CompletableFuture<>();
        copies.incrementAndGet();
        loaders.execute(() -> {
            try {
                loaded.complete(new Copy(host.load(source.name(), source.version(), source.file(), warnings)));
            } catch (ModelException e) {
                copies.decrementAndGet();
                loaded.completeExceptionally(e);
            }
        });
        return loaded;
    }

    @Override
    public void close() {
        compute.shutdown();
        loaders.shutdown();
    }

    /** The same way as from a worker process, so that the series are the same too. */
    private void mergeMetrics() {
        merger.merge("server", 0, registry.report());
        timers.after(MERGE_NANOS, () -> loaders.execute(this::mergeMetrics));
    }

    private final class Copy implements ModelCopy {
        private final ModelHost.Hosted hosted;

        Copy(ModelHost.Hosted hosted) {
            this.hosted = hosted;
        }

        @Override
        public Worker worker() {
            return LocalWorker.this;
        }

        @Override
        public Facts facts() {
            return hosted.facts();
        }

        @Override
        public Runnable run(Batch batch, RunListener listener) {
            Cancellation cancellation = new Cancellation();
            runs.incrementAndGet();
            compute.execute(() -> runNow(batch.request(), cancellation, listener));
            return cancellation::cancel;
        }

        @Override
        public CompletableFuture<?> lost() {
            return new CompletableFuture<>();
        }

        @Override
        public void release() {
            copies.decrementAndGet();
            loaders.execute(hosted::close);
        }

        private void runNow(InferenceRequest request, Cancellation cancellation, RunListener listener) {
            listener.started();
            List<Tensor> outputs;
            try {
                outputs = hosted.model().run(request, settings.maxBuffered(), cancellation);
            } catch (ModelException | RuntimeException | Error e) {
                runs.decrementAndGet();
                listener.failed(
                        cancellation.isCancelled() ? Outcome.CANCELLED : Outcome.RUNTIME_ERROR, ModelHost.describe(e));
                return;
            }
            runs.decrementAndGet();
            listener.succeeded(outputs);
        }
    }
}
