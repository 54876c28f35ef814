package dev.glasshive.core.model;

import static java.util.Objects.requireNonNull;

import dev.glasshive.core.execution.crash.WorkerLoss;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.repository.source.Downloads;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.inference.ModelException;
import dev.glasshive.worker.host.ModelHost;
import java.time.Duration;
import java.util.concurrent.CompletionException;

/** A version's state, and for one that is not ready, what callers are told. */
public record ModelStatus(ModelState state, String reason) {
    public static final ModelStatus COLD = new ModelStatus(ModelState.COLD, "");
    public static final ModelStatus LOADING = new ModelStatus(ModelState.LOADING, "");
    public static final ModelStatus LOADED = new ModelStatus(ModelState.LOADED, "");
    public static final Duration QUARANTINE = Duration.ofMinutes(5);

    private static final String FAILED_TO_LOAD = ") failed to load: ";

    public static ModelStatus quarantined(ModelSource source, String why) {
        return new ModelStatus(
                ModelState.QUARANTINED,
                source.title() + " is quarantined for " + QUARANTINE.toMinutes() + " minutes, because " + why);
    }

    /** For a source whose {@link ModelSource#problem} is plain without a load. */
    public static ModelStatus broken(ModelSource source) {
        return failed(source, new ModelException(requireNonNull(source.problem())));
    }

    /** After a load or an inspection has failed. */
    public static ModelStatus failed(ModelSource source, Throwable failure) {
        Throwable cause = failure instanceof CompletionException ? requireNonNull(failure.getCause()) : failure;
        if (cause instanceof Refusal ofAnotherNode) {
            ModelState state = switch (ofAnotherNode.outcome()) {
                case UNPLACEABLE -> ModelState.UNPLACEABLE;
                case QUARANTINED -> ModelState.QUARANTINED;
                default -> ModelState.LOAD_FAILED;
            };
            return new ModelStatus(state, ofAnotherNode.getMessage());
        }
        if (cause instanceof WorkerLoss) {
            return quarantined(
                    source, "it keeps taking its worker down as it loads; the last time, " + cause.getMessage());
        }
        return cause instanceof Unplaceable
                ? new ModelStatus(ModelState.UNPLACEABLE, source.title() + " cannot be placed: " + cause.getMessage())
                : new ModelStatus(
                        ModelState.LOAD_FAILED,
                        source.title() + " (" + source.shownPath() + FAILED_TO_LOAD + ModelHost.describe(cause));
    }

    /** Whether this reason says that the files could not be had, which is no fault of the version's. */
    public static boolean tellsOfDownload(String reason) {
        return reason.contains(FAILED_TO_LOAD + Downloads.FAILED);
    }

    public boolean isDownloadFailure() {
        return state == ModelState.LOAD_FAILED && tellsOfDownload(reason);
    }

    /** Whether the version's own files or settings have kept it from loading. */
    public boolean isBroken() {
        return state == ModelState.LOAD_FAILED && !tellsOfDownload(reason);
    }

    public Refusal refusal() {
        Outcome outcome = switch (state) {
            case LOAD_FAILED -> Outcome.LOAD_FAILED;
            case UNPLACEABLE -> Outcome.UNPLACEABLE;
            case QUARANTINED -> Outcome.QUARANTINED;
            default -> Outcome.REJECTED;
        };
        return new Refusal(outcome, reason);
    }
}
