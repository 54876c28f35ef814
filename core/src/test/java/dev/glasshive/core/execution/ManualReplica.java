package dev.glasshive.core.execution;

import static dev.glasshive.testing.Tensors.floats;
import static dev.glasshive.testing.Tensors.shape;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.common.FileStamp;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.worker.host.ModelFacts;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** A replica of the model {@code y = 2x + bias}, whose runs end only when a test says so. */
public final class ManualReplica implements Replica {
    private static final Signature SIGNATURE = new Signature(List.of(spec("x"), spec("bias")), List.of(spec("y")));

    /** The runs that have not ended, oldest first. */
    public final List<HeldRun> runs = new ArrayList<>();

    public int releases;
    public boolean refusesRuns;
    private final int workerId;
    private final Object forbiddenLock;

    /** No method may be called with {@code forbiddenLock} held. */
    public ManualReplica(int workerId, Object forbiddenLock) {
        this.workerId = workerId;
        this.forbiddenLock = forbiddenLock;
    }

    /** A run that has been started. */
    public final class HeldRun {
        public final Batch batch;
        public boolean stopped;
        private final RunListener listener;

        private HeldRun(Batch batch, RunListener listener) {
            this.batch = batch;
            this.listener = listener;
        }

        public void succeed() {
            ByteBuffer x = batch.request().inputs().get(0).data();
            ByteBuffer bias = batch.request().inputs().get(1).data();
            float[] y = new float[x.remaining() / Float.BYTES];
            for (int i = 0; i < y.length; i++) {
                y[i] = 2 * x.getFloat() + bias.getFloat();
            }
            end().succeeded(List.of(floats("y", shape(y.length), y)), Map.of());
        }

        /** The test must then call one of the listener's final methods. */
        public RunListener end() {
            runs.remove(this);
            return listener;
        }
    }

    /** Lets all runs succeed, including those that start meanwhile. Returns the number of requests in each. */
    public List<Integer> succeedAll() {
        List<Integer> sizes = new ArrayList<>();
        while (!runs.isEmpty()) {
            sizes.add(runs.get(0).batch.requests());
            runs.get(0).succeed();
        }
        return sizes;
    }

    @Override
    public Worker worker() {
        return new IdOnly(workerId);
    }

    @Override
    public ModelFacts facts() {
        return new ModelFacts(SIGNATURE, Map.of(), Optional.empty(), new FileStamp(""), 0);
    }

    @Override
    public Runnable run(Batch batch, RunListener listener) {
        assertThat(Thread.holdsLock(forbiddenLock)).isFalse();
        assertThat(releases).isZero();
        if (refusesRuns) {
            throw Refusal.rejected("the run cannot be sent");
        }
        HeldRun run = new HeldRun(batch, listener);
        runs.add(run);
        listener.started();
        return () -> run.stopped = true;
    }

    @Override
    public CompletableFuture<String> lost() {
        return new CompletableFuture<>();
    }

    @Override
    public CompletableFuture<?> gone() {
        return new CompletableFuture<>();
    }

    @Override
    public void release() {
        assertThat(Thread.holdsLock(forbiddenLock)).isFalse();
        assertThat(runs).isEmpty();
        releases++;
    }

    private static TensorSpec spec(String name) {
        return new TensorSpec(name, DataType.FP32, List.of(TensorSpec.FREE), false, List.of());
    }

    private record IdOnly(int id) implements Worker {
        @Override
        public int runs() {
            return 0;
        }

        @Override
        public CompletableFuture<Replica> load(LoadSpec spec) {
            throw new AssertionError("a queue loads nothing");
        }
    }
}
