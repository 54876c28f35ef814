package dev.glasshive.core.model.catalog;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.common.FileStamp;
import dev.glasshive.common.ManualTimers;
import dev.glasshive.core.config.Quotas;
import dev.glasshive.core.execution.Batch;
import dev.glasshive.core.execution.ManualReplica;
import dev.glasshive.core.execution.Replica;
import dev.glasshive.core.execution.Worker;
import dev.glasshive.core.execution.dispatch.Dispatcher;
import dev.glasshive.core.model.ModelStatus;
import dev.glasshive.core.model.VersionKey;
import dev.glasshive.core.model.placement.LoadedVersion;
import dev.glasshive.core.model.placement.MemoryFootprint;
import dev.glasshive.core.model.placement.Placement;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.repository.Repository;
import dev.glasshive.core.request.Call;
import dev.glasshive.core.request.CallFixture;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.tenant.event.EventBus;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.Signature;
import dev.glasshive.scheduler.Occupant;
import dev.glasshive.scheduler.Ticket;
import dev.glasshive.testing.Tensors;
import dev.glasshive.worker.host.ModelFacts;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * The real catalog, registrar and repository on the test's thread. What takes time in a server waits in {@link #steps}
 * until the test runs it: tasks of the pools, loads, inspections, the cluster's answers and other nodes' writes.
 */
final class SimulatedNode {
    final CallFixture fixture = new CallFixture();
    final List<Runnable> steps = new ArrayList<>();
    final Catalog catalog = new Catalog();
    final VModelReferences references = new VModelReferences();
    final LaggingStore store = new LaggingStore(references, steps::add);
    final EventBus events = new EventBus(fixture.timers, Duration.ofSeconds(15));
    final Registrar registrar;
    final ModelRegistrations registrations;

    /** Every replica that has been loaded and not yet freed or lost. */
    final List<FileReplica> replicas = new ArrayList<>();

    /** What the other nodes hold. */
    final Map<VersionKey, ModelStatus> elsewhere = new HashMap<>();

    /** Answers the cluster's search for a node. */
    Function<ModelVersion, Optional<Signature>> locator = version -> Optional.empty();

    /** While set, a load ends in a fault that nothing in the server expects. */
    boolean faulty;

    private final Repository repository;

    SimulatedNode(Path folder, boolean inCluster) {
        ClusterPort cluster = inCluster ? new Peers() : ClusterPort.NONE;
        Placement placement = new FilePlacement();
        ManualTimers timers = fixture.timers;
        ModelEventPublisher publisher = new ModelEventPublisher(events, cluster);
        ReplicaLoader loader = new ReplicaLoader(
                placement,
                new Dispatcher(0, 1, 0, timers),
                new LoadedVersion.Limits(1, 1, inCluster),
                publisher,
                timers);
        EffectRunner effects = new EffectRunner(placement, loader, cluster, publisher, timers, steps::add);
        ModelEntry.Factory entries = new ModelEntry.Factory(
                timers, cluster, fixture.telemetry, effects, new StartupPins(), DefaultVersions.HIGHEST);
        fixture.telemetry.models().watchCache(catalog::countFailed, catalog::oldestUseNanos);
        fixture.telemetry.models().watchMemory(() -> 0, 1);
        repository = new Repository(folder);
        registrar = new Registrar(catalog, repository, entries, references, store, steps::add);
        registrations = new ModelRegistrations(registrar, catalog, repository, references, events, Quotas.NONE, store);
    }

    /** As the repository's watch does once a model's files have stopped changing. */
    CompletableFuture<?> follow(String name) throws IOException {
        return registrar.follow(repository.find(name));
    }

    void settle() {
        for (int i = 0; !steps.isEmpty(); i++) {
            assertThat(i).as("the node comes to rest").isLessThan(10_000);
            steps.remove(0).run();
        }
    }

    /** Runs steps until the condition holds. */
    void runUntil(BooleanSupplier condition) {
        while (!condition.getAsBoolean()) {
            steps.remove(0).run();
        }
    }

    /** The reply is the number in the file that answers, or the outcome of a refusal. */
    CallFixture.Caller infer(String name, String label) {
        CallFixture.Caller caller = fixture.begin(0, 0);
        caller.call.attempt(() -> catalog.find(name, label).submit(caller.call));
        return caller;
    }

    private <T> CompletableFuture<T> later(Supplier<T> work) {
        return CompletableFuture.supplyAsync(work, steps::add);
    }

    /** A model's file holds a number, which is its answer to every request. */
    private static float read(ModelSource source) {
        try {
            if (source.problem() == null) {
                return Float.parseFloat(Files.readString(source.file()));
            }
            throw new CompletionException(new ModelException(source.problem()));
        } catch (IOException | NumberFormatException e) {
            throw new CompletionException(new ModelException("the file is broken"));
        }
    }

    final class FileReplica implements Replica {
        final CompletableFuture<String> lost = new CompletableFuture<>();
        Occupant occupant;
        private final Replica shape = new ManualReplica(0, this);
        private final CompletableFuture<Boolean> gone = new CompletableFuture<>();
        private final FileStamp stamp;
        private final float answer;

        private FileReplica(ModelSource source) {
            stamp = FileStamp.of(List.of(source.file()));
            answer = read(source);
            replicas.add(this);
        }

        void crash() {
            release();
            lost.complete("the worker crashed");
        }

        @Override
        public Worker worker() {
            return shape.worker();
        }

        @Override
        public ModelFacts facts() {
            // Without a signature the queue cannot be made, which stands for any unforeseen fault.
            return new ModelFacts(
                    faulty ? null : shape.facts().signature(), Map.of(), Optional.of("it is a test"), stamp, 1);
        }

        @Override
        public Runnable run(Batch batch, RunListener listener) {
            assertThat(gone).isNotDone();
            listener.started();
            steps.add(() -> listener.succeeded(List.of(Tensors.floats("y", Tensors.shape(1), answer)), Map.of()));
            return () -> {};
        }

        @Override
        public CompletableFuture<String> lost() {
            return lost;
        }

        @Override
        public CompletableFuture<?> gone() {
            return gone;
        }

        @Override
        public void release() {
            replicas.remove(this);
            gone.complete(true);
        }
    }

    private final class FilePlacement implements Placement {
        private CompletableFuture<Boolean> nextRetry = new CompletableFuture<>();

        private record Pending(CompletableFuture<Placed> result, Optional<Ticket> ticket) implements Placing {}

        @Override
        public Placing place(Order order) {
            // Two steps, so that the file can change between its reading and the end of the load.
            return new Pending(
                    passGate(order)
                            .thenCompose(passed -> later(() -> new FileReplica(order.source())))
                            .thenCompose(replica -> later(() ->
                                    new Placed(replica, "onnx", occupant -> replica.occupant = occupant, () -> 0))),
                    Optional.empty());
        }

        @Override
        public CompletableFuture<Long> inspect(ModelSource source, MemoryFootprint footprint) {
            return later(() -> (long) read(source));
        }

        @Override
        public void retryAll() {
            CompletableFuture<Boolean> waiting = nextRetry;
            nextRetry = new CompletableFuture<>();
            steps.add(() -> waiting.complete(true));
        }

        @Override
        public void noteIdle() {}

        /** As the scheduler does, this holds a quarantined model's orders until it is told to try again. */
        private CompletableFuture<Boolean> passGate(Order order) {
            return order.model().quarantine().isEmpty()
                    ? completedFuture(true)
                    : nextRetry.thenCompose(retried -> passGate(order));
        }
    }

    private final class Peers implements ClusterPort {
        @Override
        public String nodeId() {
            return "a";
        }

        @Override
        public ModelStatus elsewhere(VersionKey version) {
            return elsewhere.getOrDefault(version, ModelStatus.COLD);
        }

        @Override
        public boolean forward(ModelVersion version, Call call) {
            boolean forwards =
                    version.queue().isEmpty() && elsewhere(version.key()).equals(ModelStatus.LOADED);
            if (forwards) {
                version.checkReady();
                call.fail(Refusal.rejected("another node has answered"));
            }
            return forwards;
        }

        @Override
        public CompletableFuture<Optional<Signature>> locate(
                ModelVersion version, ModelSource from, boolean failedHere) {
            return later(() -> locator.apply(version));
        }
    }
}
