package dev.glasshive.cli;

import java.util.Optional;
import java.util.function.Consumer;

/** The settings whose defaults follow from the cores and the memory that the server has. */
record Resources(int cpus, int threads, MemoryPlan memory, int maxRequestSize, int maxConnections) {
    /** An open connection, with a head that it has begun and its socket, takes up to about this much. */
    private static final long BYTES_PER_CONNECTION = 16 << 10;

    /** More cores than this are unlikely to be what a pod without a CPU limit has asked for. */
    private static final int LIKELY_NODE_CORES = 16;

    static Resources read(SettingSources sources, Machine machine, boolean inKubernetes, Consumer<String> warnings) {
        int cpus = sources.get(Setting.CPUS).orElse(machine.cores());
        if (inKubernetes
                && cpus >= LIKELY_NODE_CORES
                && sources.get(Setting.CPUS).isEmpty()) {
            warnings.accept("the server plans with " + cpus + " cores; if its pod has requested fewer, set --cpus");
        }
        Optional<Long> chosenTotal = sources.get(Setting.TOTAL_MEMORY);
        long total = chosenTotal.orElse(machine.memory());
        int workers = sources.get(Setting.WORKERS);
        int pythonWorkers =
                sources.get(Setting.PYTHON_WORKERS).orElse(Math.min(cpus, MemoryPlan.affordablePythonWorkers(total)));
        boolean isHardLimit = machine.memoryIsLimited() || chosenTotal.isPresent();
        MemoryPlan plan = MemoryPlan.of(new MemoryPlan.Given(
                total,
                isHardLimit,
                workers,
                sources.get(Setting.PYTHON).isPresent() ? pythonWorkers : 0,
                sources.get(Setting.MEMORY),
                sources.get(Setting.MAX_BUFFERED),
                sources.get(Setting.RUN_MEMORY),
                sources.get(Setting.MAX_REQUEST_SIZE).orElse(16L << 20)));
        if (plan.models() > total) {
            warnings.accept("--memory is more than the " + (total >> 20) + "m that the machine or container allows");
        } else if (isHardLimit && !plan.fits()) {
            warnings.accept("with --memory, --max-buffered and --run-memory all in use, the processes take about "
                    + (plan.sum() >> 20) + "m, and the limit is " + (total >> 20) + "m; lower one of them");
        }
        // Buffers that were chosen by hand do not lower the largest request.
        long largest = sources.get(Setting.MAX_BUFFERED).isPresent()
                ? 64L << 20
                : Math.min(64L << 20, (plan.buffers() * 3 / 4) >> 18 << 18);
        return new Resources(
                cpus,
                sources.get(Setting.THREADS).orElse(Math.max(1, cpus / Math.max(1, workers))),
                plan,
                Math.toIntExact(sources.get(Setting.MAX_REQUEST_SIZE).orElse(largest)),
                sources.get(Setting.MAX_CONNECTIONS).orElse((int) Math.min(10_000, total / 12 / BYTES_PER_CONNECTION)));
    }
}
