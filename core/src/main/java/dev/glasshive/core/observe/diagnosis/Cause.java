package dev.glasshive.core.observe.diagnosis;

import java.util.List;

/**
 * One reason why a model is slow or failing.
 *
 * @param weight puts the causes in order; about the share of the requests that it makes slow
 * @param summary one sentence
 * @param models others that have a part in it
 */
public record Cause(Kind kind, double weight, String summary, String evidence, String advice, List<String> models) {
    /** Its lower-case name is what the API shows. */
    public enum Kind {
        COMPUTE,
        EVICTED,
        NEIGHBOUR,
        BACKLOG,
        BATCH_DELAY,
        LARGE_PAYLOADS,
        /** Outside the queues and the run, with small payloads. */
        OVERHEAD,
        /** Requests wait for a load that no eviction or crash has caused. */
        SLOW_LOAD,
        WORKER_CRASHES,
        INVALID_REQUESTS,
        RUNTIME_ERRORS,
        REJECTED,
        DEADLINES,
        LOAD_FAILED,
        UNPLACEABLE,
        UNLOADED
    }

    Cause(Kind kind, double weight, String summary, String evidence, String advice) {
        this(kind, weight, summary, evidence, advice, List.of());
    }
}
