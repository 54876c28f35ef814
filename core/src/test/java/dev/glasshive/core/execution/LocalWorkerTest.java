package dev.glasshive.core.execution;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.common.FileStamp;
import dev.glasshive.core.config.ModelSettings;
import dev.glasshive.core.config.ResidencySettings;
import dev.glasshive.core.config.RunSettings;
import dev.glasshive.core.config.ServerSettings;
import dev.glasshive.core.execution.crash.Isolation;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.request.CallFixture;
import dev.glasshive.inference.Cancellation;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.LoadedModel;
import dev.glasshive.inference.ModelContext;
import dev.glasshive.inference.ModelRuntime;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.Tensor;
import dev.glasshive.worker.host.Runtimes;
import dev.glasshive.worker.host.SizeEstimate;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Failures in the server's own process must leave no count behind. */
class LocalWorkerTest {
    private final CallFixture fixture = new CallFixture();
    private final Batch batch =
            new Batch(new InferenceRequest(List.of(), List.of()), 1, 0, Isolation.NONE, Batch.Pace.UNKNOWN);
    private LocalWorker worker;
    private Replica replica;

    /** Its models cannot be closed. */
    private record Unclosable(String platform, Signature signature, Optional<String> mergeHazard, List<Path> dataFiles)
            implements ModelRuntime, LoadedModel {
        @Override
        public LoadedModel load(Path file, ModelContext context) {
            return this;
        }

        @Override
        public List<Tensor> run(InferenceRequest request, long maxOutputBytes, Cancellation cancellation) {
            return List.of();
        }

        @Override
        public void close() {
            throw new IllegalStateException("broken on purpose");
        }
    }

    @BeforeEach
    void load() {
        ModelRuntime runtime = new Unclosable("test", new Signature(List.of(), List.of()), Optional.empty(), List.of());
        // Until it is started, the worker reads only the threads and the limits on memory, and reports no event.
        ResidencySettings residency = new ResidencySettings(1 << 20, Duration.ZERO, Optional.empty(), Map.of());
        ServerSettings settings = new ServerSettings(
                null,
                "",
                0,
                0,
                0,
                null,
                1,
                new RunSettings(1, 0, Optional.empty()),
                0,
                1 << 20,
                null,
                null,
                null,
                residency,
                null,
                null,
                null,
                Optional.empty());
        worker = new LocalWorker(Runtimes.of(Map.of(Runtimes.ONNX, runtime)), settings, null, null, fixture.timers);
        ModelSource source = CallFixture.source("m", ModelSettings.DEFAULTS);
        replica = worker.load(new LoadSpec(
                        source,
                        Runtimes.ONNX,
                        new FileStamp(""),
                        new SizeEstimate(0, 0, 0),
                        warning -> {},
                        Isolation.NONE))
                .join();
    }

    @AfterEach
    void close() {
        worker.close();
    }

    @Test
    void aRunThatFailsAsItStartsEndsAndIsNotCounted() {
        RecordingListener listener = new RecordingListener(() -> {
            throw new OutOfMemoryError("on purpose");
        });

        replica.run(batch, listener);

        assertThat(listener.end.join()).isEqualTo("failed: RUNTIME_ERROR");
        assertThat(worker.runs()).isZero();
    }

    @Test
    void aReplicaWhoseModelCannotBeClosedIsGoneAllTheSame() {
        replica.release();

        assertThat(replica.gone()).succeedsWithin(Duration.ofSeconds(20));
    }

    @Test
    void aReplicaEndsItsLastRunAndIsFreedAfterTheWorkerHasClosed() {
        RecordingListener listener = new RecordingListener(() -> {});
        worker.close();

        replica.run(batch, listener);
        assertThat(listener.end).succeedsWithin(Duration.ofSeconds(20));
        replica.release();

        assertThat(replica.gone()).succeedsWithin(Duration.ofSeconds(20));
    }
}
