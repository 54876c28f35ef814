package dev.glasshive.inference;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;

/** A model in memory. Several threads may run it at once. */
public interface LoadedModel extends AutoCloseable {
    /** Its inputs and outputs, which do not change. Requests are checked against them before they run. */
    Signature signature();

    /** Why joining requests into one run could change their answers, if the model itself shows that. */
    Optional<String> mergeHazard();

    /** The files besides the model's own from which it was loaded, such as external weights. */
    List<Path> dataFiles();

    /** The memory that it takes, for a runtime that {@linkplain ModelRuntime#runsInServer runs in the server}. If it is empty, the estimate stands. */
    default OptionalLong memoryBytes() {
        return OptionalLong.empty();
    }

    /**
     * The longest that a run of this request should take on a usual core, if that is known beforehand. A short run in the
     * server then takes place on the thread that has read the request.
     */
    default OptionalLong boundNanos(InferenceRequest request) {
        return OptionalLong.empty();
    }

    /**
     * Runs the model on the calling thread.
     *
     * @param maxOutputBytes the run fails rather than return more than this
     * @param cancellation once it is cancelled, the run should fail as soon as it can
     * @return the outputs that the request names, in its order
     */
    List<Tensor> run(InferenceRequest request, long maxOutputBytes, Cancellation cancellation) throws ModelException;

    /**
     * The parameters of a successful run's reply as a whole, with values as in {@link InferenceRequest#parameters}. It is
     * called on the run's thread.
     */
    default Map<String, Object> replyParameters(InferenceRequest request, List<Tensor> outputs) {
        return Map.of();
    }

    /** Frees the model once the runs under way have ended. Later runs fail. */
    @Override
    void close();
}
