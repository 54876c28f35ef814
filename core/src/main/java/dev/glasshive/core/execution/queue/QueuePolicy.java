package dev.glasshive.core.execution.queue;

import dev.glasshive.common.Values;
import dev.glasshive.core.config.QueueRules;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.request.Call;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.request.SchedulingParameters;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.Signature;
import java.time.Duration;
import java.util.Deque;

/** Applies a model's priority levels, and each level's limits on the length of the queue and of the wait. */
record QueuePolicy(QueueRules rules, String title) {
    /** Under a queue policy a request's timeout limits its wait, as in Triton. Without one, it is a deadline. */
    Job newJob(Call call, InferenceRequest request, Signature signature, SchedulingParameters scheduling, long now) {
        long level = rules.levelOf(scheduling.priority());
        QueueRules.Policy rule = rules.policyOf(level);
        if (rule == null && scheduling.timeoutNanos() > 0) {
            call.shortenDeadline(scheduling.timeoutNanos());
        }
        long queueTimeout = rule == null ? 0 : rule.timeoutFor(scheduling.timeoutNanos());
        return new Job(call, request, signature, level, queueTimeout, now);
    }

    boolean isFull(Deque<Job> queue, long level) {
        long limit = limitAt(level);
        return limit > 0
                && queue.size() >= limit
                && queue.stream().filter(job -> job.level == level).count() >= limit;
    }

    Refusal full(long level) {
        return Refusal.rejected("the queue of " + title + " is full: max_queue_size (" + limitAt(level)
                + ") is reached; try again later");
    }

    Refusal waitedTooLong(Job job) {
        return new Refusal(
                Outcome.DEADLINE,
                "the request waited for " + title + " longer than the "
                        + Values.formatDuration(Duration.ofNanos(job.queueTimeoutNanos))
                        + " that its queue policy allows");
    }

    /** The most jobs that may wait at a level, or 0 for no limit. */
    private long limitAt(long level) {
        QueueRules.Policy rule = rules.policyOf(level);
        return rule == null ? 0 : rule.maxWaiting();
    }
}
