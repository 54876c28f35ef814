package dev.glasshive.cli;

import dev.glasshive.common.SettingsException;
import dev.glasshive.worker.host.RunMemory;
import java.util.Optional;

/**
 * Divides the memory that the server and its workers may take together. Each default follows from the total, so that
 * all parts add up to less than it.
 *
 * @param models the value of {@code --memory}
 * @param buffers the value of {@code --max-buffered}
 * @param runs the value of {@code --run-memory}
 */
record MemoryPlan(long total, int workers, int pythonWorkers, long models, long buffers, long runs) {
    private static final long MB = 1 << 20;

    // What the processes have been measured to take under load, without models and buffers.
    private static final long SERVER_BYTES = 160 * MB;
    private static final long WORKER_BYTES = 110 * MB;
    private static final long PYTHON_BYTES = 160 * MB;

    // A buffered byte lies on the heap, has a copy there that awaits collection, and in the server passes a socket's
    // memory.
    private static final int SERVER_COPIES = 3;
    private static final int WORKER_COPIES = 2;

    /** Less than this for models, buffers and runs together would serve nothing. */
    private static final long LEAST_WORKING_BYTES = 48 * MB;

    /**
     * What the operator and the machine have decided.
     *
     * @param isHardLimit whether passing the total gets all processes killed, as in a container
     * @param largestRequest the size of the bodies that should fit, if memory allows
     */
    record Given(
            long total,
            boolean isHardLimit,
            int workers,
            int pythonWorkers,
            Optional<Long> models,
            Optional<Long> buffers,
            Optional<Long> runs,
            long largestRequest) {}

    /** @throws SettingsException if the total is too small to serve at all */
    static MemoryPlan of(Given given) {
        long total = given.total;
        long processes = processBytes(given.workers, given.pythonWorkers);
        long working = usable(total) - processes;
        if (working < LEAST_WORKING_BYTES) {
            throw tooSmall(given, processes);
        }
        int copies = copies(given.workers, given.pythonWorkers);
        // Buffers get a quarter, and up to three fifths where the largest request and its tensors need that.
        long forLargest = Math.min(given.largestRequest * 3 / 2, working * 3 / 5 / copies);
        long buffers =
                given.buffers.orElse(wholeMegabytes(Math.min(256 * MB, Math.max(working / 4 / copies, forLargest))));
        long rest = working - copies * buffers;
        long models = given.models.orElse(wholeMegabytes(
                Math.min(total / 2, given.buffers.isPresent() ? Math.max(total / 16, rest * 3 / 4) : rest * 3 / 4)));
        boolean chosenByHand = given.models.isPresent() || given.buffers.isPresent();
        long forRuns = chosenByHand ? Math.max(total / 16, rest - models) : rest - models;
        // On a whole machine the kernel kills only the process that has grown, so each may have all that is left.
        long runs = given.runs.orElse(wholeMegabytes(
                given.isHardLimit
                        ? forRuns / runners(given.workers, given.pythonWorkers)
                        : Math.max(total / 2, forRuns)));
        return new MemoryPlan(total, given.workers, given.pythonWorkers, models, buffers, runs);
    }

    /** How many Python processes fit into a quarter of the total. */
    static int affordablePythonWorkers(long total) {
        return (int) Math.max(1, Math.min(Setting.MAX_PYTHON_WORKERS, total / 4 / PYTHON_BYTES));
    }

    /** Whether the parts add up to no more than the total, less a margin for the kernel's own memory. */
    boolean fits() {
        return sum() <= usable(total);
    }

    long sum() {
        return processBytes(workers, pythonWorkers)
                + copies(workers, pythonWorkers) * buffers
                + models
                + runners(workers, pythonWorkers) * runs;
    }

    RunMemory runMemory() {
        return new RunMemory(runs, buffers);
    }

    private static long usable(long total) {
        return total - total / 16;
    }

    private static long processBytes(int workers, int pythonWorkers) {
        return SERVER_BYTES + workers * WORKER_BYTES + pythonWorkers * PYTHON_BYTES;
    }

    private static int copies(int workers, int pythonWorkers) {
        return SERVER_COPIES + WORKER_COPIES * workers + pythonWorkers;
    }

    private static int runners(int workers, int pythonWorkers) {
        return Math.max(1, workers) + pythonWorkers;
    }

    private static long wholeMegabytes(long bytes) {
        return Math.max(MB, bytes / MB * MB);
    }

    private static SettingsException tooSmall(Given given, long processes) {
        long needed = (processes + LEAST_WORKING_BYTES) * 16 / 15 / MB + 1;
        return new SettingsException("the memory limit of " + given.total / MB + "m is too small: the server with"
                + " --workers " + given.workers
                + (given.pythonWorkers > 0 ? " and --python-workers " + given.pythonWorkers : "")
                + " needs at least " + needed + "m. Raise the container's limit or --total-memory"
                + (given.workers > 0 || given.pythonWorkers > 1 ? ", or run fewer workers" : ""));
    }
}
