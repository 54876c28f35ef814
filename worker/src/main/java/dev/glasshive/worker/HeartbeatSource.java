package dev.glasshive.worker;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.ResidentMemory;
import dev.glasshive.metrics.EntityKind;
import dev.glasshive.metrics.Registry;
import dev.glasshive.metrics.Scope;
import dev.glasshive.rpc.Agent;
import dev.glasshive.rpc.Message;
import dev.glasshive.worker.host.ProcessFamilies;
import dev.glasshive.worker.link.wire.Headers.Heartbeat;
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;

/**
 * Measures this process for each heartbeat. Lock order: this lock comes before the memory ledger's and the metrics'.
 */
final class HeartbeatSource {
    private final Registry registry;
    private final Agent work;
    private final ModelService models;
    private final ProcessFamilies families;
    private final Scope scope;

    // These are the totals at the last heartbeat, from which the counters' increments are worked out.
    @GuardedBy("this")
    private long cpuNanos;

    @GuardedBy("this")
    private long gcPauses;

    @GuardedBy("this")
    private long gcPauseNanos;

    HeartbeatSource(int worker, Registry registry, Agent work, ModelService models) {
        this.registry = registry;
        this.work = work;
        this.models = models;
        EntityKind workers = registry.kind("worker");
        this.families = ProcessFamilies.of(workers);
        this.scope = workers.open(Integer.toString(worker));
        // This first report makes the registry keep the last counts of a replica that closes under that replica's name.
        registry.report();
    }

    synchronized Message heartbeat() {
        recordTimes();
        Heartbeat.Builder heartbeat = Heartbeat.newBuilder()
                .addAllRuns(List.copyOf(models.running()))
                .setExcessBytes(models.excessBytes())
                .setRssBytes(ResidentMemory.bytes())
                .setCpuNanos(cpuNanos)
                .setGcPauseNanos(gcPauseNanos)
                .setLocalQueue(work.queuedCalls());
        work.getMetrics().forEach((key, value) -> heartbeat.addAgentKeys(key).addAgentValues(value.doubleValue()));
        families.residentBytes().set(scope, (double) heartbeat.getRssBytes());
        families.localQueue().set(scope, heartbeat.getLocalQueue());
        return new Message(
                List.of(ByteBuffer.wrap(heartbeat.build().toByteArray()), ByteBuffer.wrap(registry.report())));
    }

    @GuardedBy("this")
    private void recordTimes() {
        long cpu = ProcessHandle.current()
                .info()
                .totalCpuDuration()
                .map(Duration::toNanos)
                .orElse(cpuNanos);
        long pauses = 0;
        long paused = 0;
        for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans()) {
            // ZGC and Shenandoah also report their concurrent cycles, which stop nothing.
            if (!collector.getName().endsWith("Cycles")) {
                pauses += collector.getCollectionCount();
                paused += TimeUnit.MILLISECONDS.toNanos(collector.getCollectionTime());
            }
        }
        families.cpu().addNanos(scope, cpu - cpuNanos);
        families.gcPauses().add(scope, pauses - gcPauses);
        families.gcPauseTime().addNanos(scope, paused - gcPauseNanos);
        cpuNanos = cpu;
        gcPauses = pauses;
        gcPauseNanos = paused;
    }
}
