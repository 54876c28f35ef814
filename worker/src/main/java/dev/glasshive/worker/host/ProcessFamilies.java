package dev.glasshive.worker.host;

import dev.glasshive.metrics.Counter;
import dev.glasshive.metrics.Gauge;
import dev.glasshive.metrics.Instruments;
import dev.glasshive.metrics.Timer;

/** The metrics that a worker process records of itself. The server declares the same ones, to merge them into. */
public record ProcessFamilies(Gauge localQueue, Gauge residentBytes, Timer cpu, Counter gcPauses, Timer gcPauseTime) {
    public static ProcessFamilies of(Instruments workers) {
        return new ProcessFamilies(
                workers.gauge(
                        "glasshive_worker_local_queue_depth", "Runs that wait inside the worker for a compute slot."),
                workers.gauge("glasshive_worker_resident_memory_bytes", "The worker's resident memory."),
                workers.timer("glasshive_worker_cpu_seconds_total", "CPU time of the worker and its predecessors."),
                workers.counter("glasshive_worker_gc_pauses_total", "Pauses for garbage collection in the worker."),
                workers.timer("glasshive_worker_gc_pause_seconds_total", "Time that those pauses took."));
    }
}
