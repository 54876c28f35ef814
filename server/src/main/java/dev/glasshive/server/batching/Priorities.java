package dev.glasshive.server.batching;

import dev.glasshive.server.settings.QueueRules;
import java.util.ArrayDeque;
import java.util.Deque;

/** Keeps a queue in the order of its jobs' levels, and within a level in that of their arrival. */
final class Priorities {
    private Priorities() {}

    static void insert(Deque<Job> queue, Job job) {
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

    static boolean isFull(Deque<Job> queue, long level, QueueRules.Policy policy) {
        return policy.maxWaiting() > 0
                && queue.size() >= policy.maxWaiting()
                && queue.stream().filter(job -> job.level == level).count() >= policy.maxWaiting();
    }
}
