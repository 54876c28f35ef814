package dev.glasshive.core.model.placement;

import dev.glasshive.common.FileStamp;
import dev.glasshive.core.execution.queue.BatchQueue;
import dev.glasshive.core.execution.queue.Job;
import dev.glasshive.core.observe.history.StepStats;
import dev.glasshive.core.request.Call;
import dev.glasshive.inference.Signature;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A version while it can answer: a model's replicas behind their queue, or a pipeline's checked steps. */
public interface ServingVersion {
    Signature signature();

    String runtime();

    /** Of the files as they were when the load ended. */
    FileStamp stamp();

    /** Empty for a pipeline, whose members have the queues. */
    Optional<BatchQueue> batchQueue();

    /**
     * Decodes the call and sees it to its end. Returns false, leaving the call alone, once this has been retired.
     *
     * @param job null unless the call has been in a batch queue already
     */
    boolean admit(Call call, @Nullable Job job);

    /** The sums of a pipeline's steps since this time. */
    default List<StepStats.Sums> stepsSince(Instant start) {
        return List.of();
    }

    /** Call this once the requests that waited for the load have been admitted. */
    default void activate() {}

    /** The version sends no more requests here. Those that it has sent still run. */
    default void retire() {}

    /** Frees a load that nobody wants any more. */
    default void discard() {}

    /** {@code forModel} names the model that needs the room, and is empty if none does. */
    default void evictAll(String why, String forModel) {}
}
