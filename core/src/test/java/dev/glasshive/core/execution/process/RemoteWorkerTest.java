package dev.glasshive.core.execution.process;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glasshive.common.FileStamp;
import dev.glasshive.common.Threads;
import dev.glasshive.core.config.ModelSettings;
import dev.glasshive.core.execution.Batch;
import dev.glasshive.core.execution.LoadSpec;
import dev.glasshive.core.execution.RecordingListener;
import dev.glasshive.core.execution.Replica;
import dev.glasshive.core.execution.Worker;
import dev.glasshive.core.execution.WorkerEvents;
import dev.glasshive.core.execution.WorkerPool;
import dev.glasshive.core.execution.crash.Isolation;
import dev.glasshive.core.execution.crash.WorkerLoss;
import dev.glasshive.core.observe.metrics.WorkerMetrics;
import dev.glasshive.core.observe.metrics.WorkerState;
import dev.glasshive.core.request.CallFixture;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.metrics.QueueMeter;
import dev.glasshive.rpc.Agent;
import dev.glasshive.rpc.Message;
import dev.glasshive.rpc.Peer;
import dev.glasshive.rpc.RpcMetrics;
import dev.glasshive.rpc.Transport;
import dev.glasshive.testing.Await;
import dev.glasshive.worker.host.SizeEstimate;
import dev.glasshive.worker.link.Link;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** However a run ends, it must stop counting. The other end of the link is an agent that answers no run by itself. */
class RemoteWorkerTest {
    private final CallFixture fixture = new CallFixture();
    private final Transport transport = Transport.start(1, Threads.named("io"));
    private final Agent server = agent("server");
    private final CompletableFuture<Message> reply = new CompletableFuture<>();
    private final Agent silent = agent("worker").handleAsync(Link.RUN, call -> reply.copy());
    private final List<ChildProcess.Exit> kills = new CopyOnWriteArrayList<>();
    private Peer peer;
    private WorkerMetrics.Meters meters;
    private RemoteWorker worker;
    private RemoteReplica replica;

    @BeforeEach
    void connect(@TempDir Path folder) throws IOException {
        peer = server.connect("worker", silent.listen(UnixDomainSocketAddress.of(folder.resolve("w"))))
                .join();
        meters = fixture.telemetry.workers().open(0, new Unwatched(), () -> WorkerState.READY);
        startWorker(Optional.empty());
    }

    private void startWorker(Optional<WorkerPool> pool) {
        worker = new RemoteWorker(
                0, pool, peer, 1, CallFixture.TIMEOUT, Duration.ofSeconds(5), fixture.timers, meters, kills::add);
        replica = new RemoteReplica(worker, 1, CallFixture.source("m", ModelSettings.DEFAULTS), warning -> {}, null);
    }

    @AfterEach
    void close() {
        server.close();
        silent.close();
        transport.close();
    }

    @Test
    void runsThatAreSentOrHeldBackWhenTheWorkerDies() {
        RecordingListener sent = new RecordingListener(() -> {});
        RecordingListener heldBack = new RecordingListener(() -> {});
        run(Isolation.FULL, sent);
        run(Isolation.NONE, heldBack);

        worker.lose(new ChildProcess.Exit("crashed", WorkerLoss.Involvement.CRASH), new AtomicLong());

        assertThat(sent.end).isCompletedWithValue("lost: CRASH");
        assertThat(heldBack.end).isCompletedWithValue("lost: NONE");
        assertUnanswered(0);
    }

    @Test
    void aRunThatCannotBeSent() {
        RecordingListener listener = new RecordingListener(() -> {
            throw new OutOfMemoryError("on purpose");
        });

        run(Isolation.NONE, listener);
        fixture.timers.advance(Duration.ZERO);

        assertThat(listener.end).isCompletedWithValue("failed: REJECTED");
        assertUnanswered(0);
    }

    @Test
    void aRunThatIsCancelledWhileItIsHeldBackIsNotChargedAsComputeTime() {
        RecordingListener heldBack = new RecordingListener(() -> {});
        run(Isolation.FULL, new RecordingListener(() -> {}));

        run(Isolation.NONE, heldBack).run();

        assertThat(heldBack.end).isCompletedWithValue("returned");
        assertUnanswered(1);
    }

    @Test
    void aLoadFailsAtItsLimitThoughTheWorkerNeverAnswers() {
        CompletableFuture<Boolean> begun = new CompletableFuture<>();
        CompletableFuture<Message> end = new CompletableFuture<>();
        silent.handle(Link.LOAD, call -> {
            begun.complete(true);
            return end.join();
        });
        try {
            CompletableFuture<Replica> load = worker.load(new LoadSpec(
                    replica.source(),
                    "python",
                    new FileStamp(""),
                    new SizeEstimate(1, 1, 1),
                    warning -> {},
                    Isolation.NONE));
            begun.join();

            fixture.timers.advance(Duration.ofMinutes(10));

            assertThat(load).isCompletedExceptionally();
            assertThatThrownBy(load::join).hasMessageContaining("it took more than 10m");
            assertThat(kills).singleElement().asString().contains("the load of model 'm'");
        } finally {
            end.complete(Message.EMPTY);
        }
    }

    @ParameterizedTest
    @CsvSource({"5, was still running", "6, hung"})
    void aPoolsWorkerGetsTheWholeGraceAfterASilentRun(int checks, String end) throws IOException {
        silent.handleAsync(Link.HEARTBEAT, call -> new CompletableFuture<>());
        startWorker(Optional.of(new WorkerPool("python", Path.of("python"), 1)));
        ChildProcess process = new ChildProcess(0, new ProcessBuilder("cat"), false);
        try {
            run(Isolation.NONE, new RecordingListener(() -> {}));
            new HeartbeatMonitor(peer, worker, process, report -> {}, all -> {}, new Unheard(), new ExcessLimit(1, 1))
                    .start();
            fixture.timers.advance(Duration.ofSeconds(1));
            reply.completeExceptionally(new IllegalStateException("on purpose"));
            Await.value(worker::isBusy, false);

            for (int i = 0; i < checks; i++) {
                fixture.timers.advance(Duration.ofSeconds(1));
            }
        } finally {
            process.kill(new ChildProcess.Exit("was still running", WorkerLoss.Involvement.NONE));
        }

        assertThat(process.exit().join().how()).startsWith(end);
    }

    private Runnable run(Isolation isolation, RecordingListener listener) {
        long deadline = fixture.timers.nanoTime() + CallFixture.TIMEOUT.toNanos();
        return replica.run(
                new Batch(new InferenceRequest(List.of(), List.of()), 1, deadline, isolation, Batch.Pace.UNKNOWN),
                listener);
    }

    private void assertUnanswered(int runs) {
        assertThat(List.of(worker.runs(), worker.depth())).containsOnly(runs);
        double arrived = fixture.metric("glasshive_worker_queue_length_count");
        assertThat(arrived).isPositive();
        assertThat(arrived - fixture.metric("glasshive_worker_round_trip_seconds_count"))
                .isEqualTo(runs);
    }

    private Agent agent(String name) {
        return Link.agent(name, 1, 1 << 20, transport, fixture.timers, RpcMetrics.unexported());
    }

    private static final class Unheard implements WorkerEvents {
        @Override
        public void up(Worker worker) {}

        @Override
        public void down(Worker worker) {}

        @Override
        public void removed(int id) {}

        @Override
        public void silent(Worker worker, boolean silent) {}

        @Override
        public void measured(Worker worker, long excessBytes) {}
    }

    private static final class Unwatched implements QueueMeter.Probe {
        @Override
        public int depth() {
            return 0;
        }

        @Override
        public OptionalLong oldestArrivalNanos() {
            return OptionalLong.empty();
        }
    }
}
