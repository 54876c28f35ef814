package dev.glasshive.core.request;

import dev.glasshive.inference.Tensor;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The observers of one call, and what is kept for them. One step of the call sets each field. */
final class Observation {
    final CallObserver observer;
    final boolean wantsCopy;

    volatile @Nullable CallCopy copy;

    Observation(@Nullable Observation earlier, CallObserver added, boolean wantsCopy) {
        this.wantsCopy = wantsCopy || (earlier != null && earlier.wantsCopy);
        this.observer = (call, kept) -> {
            if (earlier != null) {
                earlier.observer.ended(call, kept);
            }
            added.ended(call, wantsCopy ? kept : null);
        };
    }

    void answered(List<Tensor> outputs) {
        CallCopy decoded = copy;
        if (decoded != null) {
            copy = new CallCopy(decoded.body(), decoded.bytes() + Elements.totalBytes(outputs), outputs);
        }
    }
}
