package dev.glasshive.core.execution.verify;

import dev.glasshive.common.Text;
import dev.glasshive.core.config.ModelSettings;
import dev.glasshive.core.execution.Rows;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.inference.Signature;
import dev.glasshive.worker.host.ModelFacts;
import dev.glasshive.worker.host.Runtimes;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether a loaded model's requests may be merged, from its settings, its graph and the checks so far.
 *
 * @param hazard what in the model itself speaks against merging
 */
public record MergePolicy(ModelSettings.Batching mode, Optional<String> hazard, MergeVerdict verdict) {
    /** The state of batching, as the operator sees it. */
    public enum State {
        /** Requests run singly while merged runs are compared with them. */
        CHECKING,
        ON,
        OFF
    }

    public static MergePolicy of(ModelSource source, ModelFacts replica, MergeVerdict verdict) {
        ModelSettings.Batching mode = source.settings().batching();
        // A graph's hazard is a fact, while that of Python code is only a doubt, which its owner can settle.
        boolean isVouchedFor = mode == ModelSettings.Batching.REQUESTED
                && source.runtimeChoices().contains(Runtimes.PYTHON);
        return new MergePolicy(
                mode,
                replica.mergeHazard().filter(doubt -> !isVouchedFor).or(() -> withoutBatchAxis(replica.signature())),
                verdict);
    }

    public State state() {
        if (reasonOff() != null) {
            return State.OFF;
        }
        return isChecked() && !verdict.isTrusted() ? State.CHECKING : State.ON;
    }

    /** Why batching is off, or null if it is not. */
    public @Nullable String reasonOff() {
        return switch (mode) {
            case ON -> null;
            case ON_UNLESS_HAZARD -> hazard.orElse(null);
            case OFF -> "its settings say so";
            case AUTO, REQUESTED -> hazard.isPresent() ? hazard.get() : verdict.disabledReason();
        };
    }

    public boolean isChecked() {
        return mode == ModelSettings.Batching.AUTO || mode == ModelSettings.Batching.REQUESTED;
    }

    private static Optional<String> withoutBatchAxis(Signature signature) {
        return signature.inputs().stream()
                .filter(input -> !signature.open() && !input.optional() && !Rows.hasBatchAxis(input.shape()))
                .map(input -> "input " + Text.quote(input.name()) + " has no free first dimension")
                .findFirst();
    }
}
