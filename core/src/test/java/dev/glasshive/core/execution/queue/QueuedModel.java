package dev.glasshive.core.execution.queue;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.common.FileStamp;
import dev.glasshive.core.config.ModelSettings;
import dev.glasshive.core.execution.ManualReplica;
import dev.glasshive.core.execution.crash.BlamedPayloads;
import dev.glasshive.core.execution.crash.WorkerLoss;
import dev.glasshive.core.execution.dispatch.Dispatcher;
import dev.glasshive.core.observe.metrics.ModelMetrics;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.request.CallFixture;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** The least that owns a queue: a model that loads again at once when its last replica is lost. */
final class QueuedModel implements BatchQueue.Owner {
    final List<ManualReplica> replicas = new ArrayList<>();
    final List<BatchQueue> queues = new ArrayList<>();
    final List<String> blamed = new ArrayList<>();
    BatchQueue queue;
    ManualReplica replica;

    private final CallFixture fixture;
    private final Dispatcher dispatcher;
    private final int worker;
    private final ModelSource source;
    private final ModelMetrics.Meters meters;
    private final FileRecord file = FileRecord.blank("m", new FileStamp(""), new BlamedPayloads());

    QueuedModel(CallFixture fixture, Dispatcher dispatcher, String name, int worker, ModelSettings settings) {
        this.fixture = fixture;
        this.dispatcher = dispatcher;
        this.worker = worker;
        source = CallFixture.source(name, settings);
        meters = fixture.meters(source);
        load();
    }

    static ModelSettings settings(ModelSettings.Batching batching, Duration delay, int maxQueue) {
        return ModelSettings.imported(batching, 4, delay, maxQueue, ModelSettings.DEFAULTS.imported());
    }

    CallFixture.Caller send(float x, float bias) {
        CallFixture.Caller caller = fixture.begin(x, bias);
        assertThat(queue.admit(caller.call)).isTrue();
        return caller;
    }

    /** Replaces the queue, as a change of the model's settings does. */
    void reload() {
        BatchQueue old = queue;
        load();
        old.retire();
    }

    /** Reports a worker's death in the order that the worker does: to the replica first, and then to its runs. */
    void lose(WorkerLoss loss) {
        BatchQueue old = queue;
        ManualReplica lost = replica;
        assertThat(old.replicas().remove(lost)).isTrue();
        replicas.remove(lost);
        reload();
        old.evacuate();
        List.copyOf(lost.runs).forEach(run -> run.end().lost(loss));
    }

    private void load() {
        replica = new ManualReplica(worker, dispatcher);
        queue = new BatchQueue(dispatcher, source, replica, file, meters, this);
        replicas.add(replica);
        queues.add(queue);
    }

    @Override
    public void retry(Job job) {
        assertThat(Thread.holdsLock(dispatcher)).isFalse();
        assertThat(queue.readmit(job)).isTrue();
    }

    @Override
    public void blamed(String payloadHash) {
        blamed.add(payloadHash);
    }

    @Override
    public void backlogged() {}

    @Override
    public void quarantine(String reason) {}

    @Override
    public void idle() {}
}
