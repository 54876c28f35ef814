package dev.glasshive.core.execution.queue;

import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/** Chooses the jobs of a queue's next run, and the time by which it must start. */
final class BatchPlanner {
    /** The most input that one merged run takes, and the most output that it is expected to give. */
    static final long MAX_BATCH_BYTES = 16 << 20;

    private BatchPlanner() {}

    /**
     * The jobs that could run together.
     *
     * @param full whether waiting could not make the batch larger
     */
    record Plan(List<Job> jobs, long rows, boolean full) {
        long longestTimeoutNanos() {
            return jobs.stream()
                    .mapToLong(job -> job.call.deadlineNanos() - job.arrivalNanos)
                    .max()
                    .orElse(0);
        }

        /** The latest time for the batch to start. No job spends more than half of its timeout waiting for others. */
        long dueNanos(long maxDelayNanos) {
            long due = jobs.get(0).arrivalNanos + maxDelayNanos;
            for (Job job : jobs) {
                long allowed = job.call.deadlineNanos() - job.arrivalNanos;
                long half = (job.queueTimeoutNanos > 0 ? Math.min(allowed, job.queueTimeoutNanos) : allowed) / 2;
                long own = job.arrivalNanos + Math.min(maxDelayNanos, half);
                due = own - due < 0 ? own : due;
            }
            return due;
        }
    }

    /** Takes the first job, so that none starves, and then the later ones of the same form while they fit. */
    static Plan plan(Deque<Job> queue, int maxRows, int maxRequests) {
        Job first = queue.getFirst();
        List<Job> jobs = new ArrayList<>();
        long rows = 0;
        long bytes = 0;
        for (Job job : queue) {
            if (!jobs.isEmpty() && (job.alone || !first.canMergeWith(job))) {
                continue;
            }
            if (!jobs.isEmpty() && (rows + job.rows > maxRows || bytes + job.bytes > MAX_BATCH_BYTES)) {
                return new Plan(jobs, rows, true);
            }
            jobs.add(job);
            rows += job.rows;
            bytes += job.bytes;
            if (first.alone || rows >= maxRows || jobs.size() >= maxRequests) {
                return new Plan(jobs, rows, true);
            }
        }
        return new Plan(jobs, rows, false);
    }
}
