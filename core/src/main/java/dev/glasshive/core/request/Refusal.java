package dev.glasshive.core.request;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.Text;
import dev.glasshive.common.Units;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.state.StoreException;
import java.util.concurrent.CompletionException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Why a request is not answered, in words for its caller. Refusals are everyday events and carry no stack trace. */
public final class Refusal extends RuntimeException {
    private static final long serialVersionUID = 1;
    private static final Logger LOG = LoggerFactory.getLogger(Refusal.class);

    /** gRPC carries the message in a header, percent-encoded, and clients drop headers past 8 KB. */
    private static final int LONGEST_MESSAGE = 800;

    private final Outcome outcome;
    private final Detail detail;
    private final long retryAfterSeconds;

    /** The kinds of refusal for which the protocols have codes of their own. */
    public enum Detail {
        NONE,
        TOO_LARGE,
        TOO_SLOW,
        CONFLICT,
        UNAUTHENTICATED,
        FORBIDDEN,
        OVER_RATE
    }

    public Refusal(Outcome outcome, String message) {
        this(outcome, message, Detail.NONE);
    }

    public Refusal(Outcome outcome, String message, Detail detail) {
        this(outcome, message, detail, 0);
    }

    private Refusal(Outcome outcome, String message, Detail detail, long retryAfterSeconds) {
        super(Text.shorten(message, LONGEST_MESSAGE), null, false, false);
        this.outcome = outcome;
        this.detail = detail;
        this.retryAfterSeconds = retryAfterSeconds;
    }

    public static Refusal invalid(String message) {
        return new Refusal(Outcome.INVALID, message);
    }

    public static Refusal invalidInput(String name, String problem) {
        return invalid("input " + Text.quote(name) + ": " + problem);
    }

    public static Refusal rejected(String message) {
        return new Refusal(Outcome.REJECTED, message);
    }

    public static Refusal callerLeft() {
        return new Refusal(Outcome.CANCELLED, "the caller left");
    }

    /** Refuses a request as invalid, with the protocol's code for a body that is too large. */
    public static Refusal tooLarge(String message) {
        return new Refusal(Outcome.INVALID, message, Detail.TOO_LARGE);
    }

    public static Refusal tooSlow(String message) {
        return new Refusal(Outcome.INVALID, message, Detail.TOO_SLOW);
    }

    /** Refuses a change that is well formed, but that the present state does not allow. */
    public static Refusal conflict(String message) {
        return new Refusal(Outcome.INVALID, message, Detail.CONFLICT);
    }

    public static Refusal unauthenticated(String message) {
        return new Refusal(Outcome.INVALID, message, Detail.UNAUTHENTICATED);
    }

    public static Refusal forbidden(String message) {
        return new Refusal(Outcome.INVALID, message, Detail.FORBIDDEN);
    }

    /** Rejects a request because {@code subject} is past the {@code max_rate} that {@code place} gives it. */
    public static Refusal overRate(String subject, double perSecond, String place, long waitNanos) {
        long seconds = (long) Math.ceil((double) waitNanos / 1e9);
        String message = subject + " is past its max_rate of " + Units.rate(perSecond) + " (" + place
                + "); try again in " + seconds + " s";
        return new Refusal(Outcome.REJECTED, message, Detail.OVER_RATE, seconds);
    }

    /** Returns the refusal for whatever a step threw, and logs a failure that is unforeseen. */
    public static Refusal of(Throwable failure) {
        if (failure instanceof CompletionException && failure.getCause() != null) {
            return of(failure.getCause());
        }
        if (failure instanceof Refusal refusal) {
            return refusal;
        }
        if (failure instanceof StoreException) {
            LOG.error("{}", failure.getMessage());
            return rejected(String.valueOf(failure.getMessage()));
        }
        if (failure instanceof OutOfMemoryError) {
            return rejected("the server is out of memory; lower --max-buffered or give the JVM more");
        }
        LOG.error("a request failed in an unforeseen way", failure);
        return new Refusal(Outcome.RUNTIME_ERROR, "internal error: " + failure);
    }

    public Refusal withMessage(String other) {
        return new Refusal(outcome, other, detail, retryAfterSeconds);
    }

    public Outcome outcome() {
        return outcome;
    }

    public Detail detail() {
        return detail;
    }

    /** The whole seconds after which the request may pass, or 0 if that is not known. */
    public long retryAfterSeconds() {
        return retryAfterSeconds;
    }

    public boolean isConflict() {
        return detail == Detail.CONFLICT;
    }

    @Override
    public String getMessage() {
        return requireNonNull(super.getMessage());
    }
}
