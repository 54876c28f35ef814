package dev.glasshive.core.observe.history;

import java.util.List;

/** The phases into which Triton divides a request's time. Each is a sum of our stages. */
public enum TritonPhase {
    QUEUE,
    COMPUTE_INPUT,
    COMPUTE_INFER,
    COMPUTE_OUTPUT;

    public List<Stage> stages() {
        return switch (this) {
            case QUEUE -> List.of(Stage.LOAD_WAIT, Stage.BATCH_QUEUE, Stage.WORKER_QUEUE);
            case COMPUTE_INPUT -> List.of(Stage.DECODE, Stage.TRANSPORT);
            case COMPUTE_INFER -> List.of(Stage.COMPUTE);
            case COMPUTE_OUTPUT -> List.of(Stage.ENCODE);
        };
    }
}
