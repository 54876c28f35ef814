package dev.glasshive.core.observe.history;

import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;

/** Where a request's time goes. At every moment a request is in exactly one stage. */
public enum Stage {
    DECODE(0),
    LOAD_WAIT(1),
    BATCH_QUEUE(2),
    WORKER_QUEUE(3),
    TRANSPORT(4),
    COMPUTE(5),
    ENCODE(6);

    /** Unlike {@link #values}, reading this allocates nothing. */
    public static final List<Stage> ALL = List.of(values());

    private final int wireNumber;

    Stage(int wireNumber) {
        this.wireNumber = wireNumber;
    }

    /** The stage's index in the lists that nodes exchange. It never changes, and a new stage takes the next number. */
    public int wireNumber() {
        return wireNumber;
    }

    /** Returns a map with an entry for every stage, in the stages' order. */
    public static Map<Stage, Double> mapOf(ToDoubleFunction<Stage> seconds) {
        Map<Stage, Double> byStage = new EnumMap<>(Stage.class);
        for (Stage stage : values()) {
            byStage.put(stage, seconds.applyAsDouble(stage));
        }
        return byStage;
    }
}
