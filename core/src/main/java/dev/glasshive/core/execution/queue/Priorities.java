package dev.glasshive.core.execution.queue;

import java.util.ArrayDeque;
import java.util.Deque;

/** Keeps a queue ordered by priority level, and within a level by arrival. */
final class Priorities {
    private Priorities() {}

    static void insert(Deque<Job> queue, Job job) {
        if (job.isSuspect()) {
            // Behind others with the same fatal input, it would see one crash for each before it could be blamed.
            queue.addFirst(job);
            return;
        }
        if (queue.isEmpty() || queue.getLast().level <= job.level) {
            queue.addLast(job);
            return;
        }
        Deque<Job> overtaken = new ArrayDeque<>();
        while (!queue.isEmpty() && queue.getLast().level > job.level) {
            overtaken.addFirst(queue.removeLast());
        }
        queue.addLast(job);
        queue.addAll(overtaken);
    }

    /**
     * Under overload the head of a queue is always about to expire, and running it would waste the slot. So a job that
     * has used three quarters of its time, and has seen another expire, goes to the back of its level, once.
     */
    static void deferLate(Deque<Job> queue, long lastExpiryNanos, long now) {
        while (queue.size() > 1 && isLate(queue.getFirst(), lastExpiryNanos, now)) {
            Job late = queue.removeFirst();
            late.deferred = true;
            insert(queue, late);
        }
    }

    private static boolean isLate(Job job, long lastExpiryNanos, long now) {
        return lastExpiryNanos - job.arrivalNanos > 0
                && !job.deferred
                && !job.isSuspect()
                && !job.waitEnded
                && job.check == null
                && now - job.arrivalNanos > 3 * (job.call.deadlineNanos() - now);
    }
}
