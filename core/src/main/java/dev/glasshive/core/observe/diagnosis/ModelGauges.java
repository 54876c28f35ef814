package dev.glasshive.core.observe.diagnosis;

import dev.glasshive.core.model.catalog.ModelEntry;

/** The requests that wait for a model at this moment, and the memory that the model takes. */
public record ModelGauges(int waiting, long oldestWaitNanos, long memoryBytes) {
    static ModelGauges of(ModelEntry model, long nowNanos) {
        return new ModelGauges(model.queueDepth(), model.oldestWaitNanos(nowNanos), model.memoryBytes());
    }

    ModelGauges plus(ModelGauges other) {
        return new ModelGauges(
                waiting + other.waiting,
                Math.max(oldestWaitNanos, other.oldestWaitNanos),
                memoryBytes + other.memoryBytes);
    }
}
