package dev.glasshive.core.execution.queue;

import dev.glasshive.common.Text;
import dev.glasshive.core.config.ModelSettings;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.worker.host.ModelFacts;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Whether one loaded copy's requests may be merged: the setting, the graph and the verdict, taken together. */
public record MergePolicy(ModelSettings.Batching mode, Optional<String> hazard, MergeVerdict verdict) {
    /** Where batching stands, for the operator. */
    public enum State {
        /** Requests run singly while merged runs are compared with them. */
        CHECKING,
        ON,
        OFF
    }

    public static MergePolicy of(ModelSettings settings, ModelFacts copy, MergeVerdict verdict) {
        return new MergePolicy(
                settings.batching(), copy.mergeHazard().or(() -> withoutBatchAxis(copy.signature())), verdict);
    }

    public State state() {
        if (reasonOff() != null) {
            return State.OFF;
        }
        return isChecked() && !verdict.isTrusted() ? State.CHECKING : State.ON;
    }

    /** Null unless batching is off. */
    public @Nullable String reasonOff() {
        return switch (mode) {
            case ON -> null;
            case OFF -> "its settings say so";
            case AUTO -> hazard.isPresent() ? hazard.get() : verdict.objection();
        };
    }

    boolean isChecked() {
        return mode == ModelSettings.Batching.AUTO;
    }

    private static Optional<String> withoutBatchAxis(Signature signature) {
        return signature.inputs().stream()
                .filter(input -> !input.optional() && !hasBatchAxis(input.shape()))
                .map(input -> "input " + Text.quote(input.name()) + " has no free first dimension")
                .findFirst();
    }

    static boolean hasBatchAxis(@Nullable List<Long> declared) {
        return declared == null || (!declared.isEmpty() && declared.get(0) == TensorSpec.FREE);
    }
}
