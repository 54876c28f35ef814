package dev.glasshive.server.workers;

import dev.glasshive.inference.LoadedModel;
import dev.glasshive.inference.ModelContext;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.ModelRuntime;
import dev.glasshive.inference.RuntimeMetric;
import dev.glasshive.metrics.EntityKind;
import dev.glasshive.metrics.Registry;
import dev.glasshive.metrics.Scope;
import dev.glasshive.server.repository.FileStamp;
import dev.glasshive.server.telemetry.RuntimeFamilies;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/** Loads models into this process, be it a worker or the server, and gives each a scope for the runtime's metrics. */
public final class ModelHost {
    private final ModelRuntime runtime;
    private final EntityKind copies;
    private final RuntimeFamilies families;
    private final AtomicLong serial = new AtomicLong();

    /** A model in this process. */
    public record Hosted(LoadedModel model, ModelCopy.Facts facts, Scope scope) {
        public void close() {
            model.close();
            scope.close();
        }
    }

    /** The registry's reports go to the server's merger. */
    public ModelHost(ModelRuntime runtime, Registry registry) {
        this.runtime = runtime;
        this.copies = registry.kind("model", "version", "copy");
        this.families = new RuntimeFamilies(copies, runtime.metrics());
    }

    /** How many loads a worker with so many compute slots has under way at once. */
    public static int loadsAtOnce(int slots) {
        return Math.max(4, slots);
    }

    /** Loads on the calling thread. */
    public Hosted load(String name, long version, Path file, Consumer<String> warnings) throws ModelException {
        // Taken first: a file that changes during the load must not pass for the one that was loaded.
        FileStamp before = FileStamp.of(List.of(file));
        Scope scope = copies.open(name, Long.toString(version), Long.toString(serial.incrementAndGet()));
        try {
            LoadedModel model = runtime.load(file, new ModelContext() {
                @Override
                public void warn(String warning) {
                    warnings.accept(warning);
                }

                @Override
                public void record(RuntimeMetric metric, double value) {
                    families.record(metric, scope, value);
                }
            });
            FileStamp stamp = before.and(FileStamp.of(model.dataFiles()));
            return new Hosted(model, new ModelCopy.Facts(model.signature(), model.mergeHazard(), stamp), scope);
        } catch (ModelException | RuntimeException | Error e) {
            scope.close();
            throw new ModelException(describe(e), e);
        }
    }

    /** What a caller is told of whatever a load or a run threw. */
    public static String describe(Throwable failure) {
        return failure instanceof ModelException ? String.valueOf(failure.getMessage()) : failure.toString();
    }
}
