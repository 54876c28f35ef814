package dev.glasshive.worker.host;

import dev.glasshive.common.FileStamp;
import dev.glasshive.common.ResidentMemory;
import dev.glasshive.inference.Cancellation;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.LoadedModel;
import dev.glasshive.inference.ModelContext;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.ModelRuntime;
import dev.glasshive.inference.RuntimeMetric;
import dev.glasshive.inference.Tensor;
import dev.glasshive.metrics.EntityKind;
import dev.glasshive.metrics.Registry;
import dev.glasshive.metrics.Scope;
import dev.glasshive.worker.triton.ConfiguredModel;
import dev.glasshive.worker.triton.TritonSetup;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/** Loads models into this process, each with the runtime that it names, and gives each a scope for its metrics. */
public final class ModelHost {

    private final Runtimes runtimes;
    private final EntityKind replicas;
    private final RuntimeFamilies families;
    private final MemoryLedger ledger;
    private final DeclaredMemory declared;
    private final Optional<RunMemoryGuard> guard;
    private final AtomicLong nextReplica = new AtomicLong();

    /** A model in this process. */
    public record Hosted(LoadedModel model, ModelFacts facts, Runnable close) {}

    private record Context(
            Map<String, String> parameters, Consumer<String> warnings, RuntimeFamilies families, Optional<Scope> scope)
            implements ModelContext {
        @Override
        public void warn(String warning) {
            warnings.accept(warning);
        }

        @Override
        public void record(RuntimeMetric metric, double value) {
            families.record(metric, scope.orElseThrow(() -> RuntimeFamilies.undeclared(metric)), value);
        }
    }

    /** The runtimes' metrics are recorded in {@code registry}, whose reports the server merges. */
    public ModelHost(Runtimes runtimes, Registry registry, Optional<RunMemory> runMemory) {
        this(runtimes, registry, runMemory, 0);
    }

    /** A host in the server, where models may run whose size counts against a budget of this many bytes. */
    public ModelHost(Runtimes runtimes, Registry registry, Optional<RunMemory> runMemory, long budgetBytes) {
        this.guard = runMemory.map(plan -> new RunMemoryGuard(plan, runtimes::trim));
        this.declared = new DeclaredMemory(budgetBytes, Runtime.getRuntime().maxMemory());
        this.runtimes = runtimes;
        this.ledger = new MemoryLedger(runtimes::trim, ResidentMemory::nativeBytes);
        this.replicas = registry.kind("model", "version", "replica");
        this.families = new RuntimeFamilies(replicas, runtimes.metrics());
    }

    /** How many quick loads may be in flight at once in a worker with this many compute slots. */
    public static int loadsAtOnce(int slots) {
        return Math.max(4, slots);
    }

    /** How many loads may be in flight at most. The scheduler allows as many slow ones beside the quick ones. */
    public static int loadThreads(int slots) {
        return 2 * loadsAtOnce(slots);
    }

    /** How much more is resident in this process than its models and its own overhead explain. */
    public long excessBytes() {
        return ledger.excessBytes();
    }

    /** Runs on the calling thread, within the limit on what runs allocate. */
    public List<Tensor> run(Hosted hosted, InferenceRequest request, long maxOutputBytes, Cancellation cancellation)
            throws ModelException {
        return guard.isEmpty()
                ? hosted.model.run(request, maxOutputBytes, cancellation)
                : guard.get()
                        .run(hosted.model, attempt -> hosted.model.run(request, maxOutputBytes, attempt), cancellation);
    }

    /**
     * Loads on the calling thread.
     *
     * @param parameters see {@link ModelContext#parameters}
     */
    public Hosted load(
            String runtime,
            String name,
            String version,
            Path file,
            Optional<TritonSetup> triton,
            Map<String, String> parameters,
            SizeEstimate size,
            Consumer<String> warnings)
            throws ModelException {
        ModelRuntime loader = runtimes.get(runtime);
        Optional<Scope> scope = loader.metrics().isEmpty()
                ? Optional.empty()
                : Optional.of(replicas.open(name, version, Long.toString(nextReplica.incrementAndGet())));

        Optional<MemoryLedger.Charge> charge =
                loader.runsInServer() ? Optional.empty() : Optional.of(ledger.begin(size));
        // A load holds some of its tensors twice.
        long peakBytes = size.expected() + size.expected() / 4;
        guard.ifPresent(present -> present.watch.loadBegan(peakBytes));
        try {
            LoadedModel plain = loader.load(file, new Context(parameters, warnings, families, scope));
            LoadedModel model = triton.isPresent() ? ConfiguredModel.of(plain, triton.get()) : plain;
            Map<String, List<String>> labels =
                    model instanceof ConfiguredModel configured ? configured.labels() : Map.of();
            FileStamp stamp = FileStamp.of(List.of(file)).and(FileStamp.of(model.dataFiles()));
            long bytes = charge.isPresent() ? charge.get().settle() : declared.add(plain, size);
            guard.ifPresent(present -> present.watch.loadEnded(peakBytes, bytes));
            return new Hosted(
                    model, new ModelFacts(model.signature(), labels, model.mergeHazard(), stamp, bytes), () -> {
                        try {
                            model.close();
                        } finally {
                            scope.ifPresent(Scope::close);
                            charge.ifPresentOrElse(MemoryLedger.Charge::release, () -> {
                                declared.remove(plain);
                                ledger.freed(bytes);
                            });
                        }
                    });
        } catch (ModelException | RuntimeException | Error e) {
            scope.ifPresent(Scope::close);
            charge.ifPresent(failed -> {
                failed.settle();
                failed.release();
            });
            guard.ifPresent(present -> present.watch.loadEnded(peakBytes, 0));
            throw new ModelException(describe(e) + adviceOn(e), e);
        }
    }

    private String adviceOn(Throwable loadFailure) {
        return guard.filter(present -> RunMemoryGuard.isOutOfMemory(loadFailure))
                .map(present -> "; the load passed its estimate by more than was free of " + present.describeLimit()
                        + ", so give the model's size as memory in its model.yaml")
                .orElse("");
    }

    /** Returns the message for a caller about whatever a load or a run threw. */
    public static String describe(Throwable failure) {
        return failure instanceof ModelException ? String.valueOf(failure.getMessage()) : failure.toString();
    }
}
