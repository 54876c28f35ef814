package dev.glasshive.api.security;

import dev.glasshive.common.RateLimiter;
import dev.glasshive.common.Text;
import dev.glasshive.core.request.Refusal;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Whoever has sent a request, and what they may do. Each check throws a {@link Refusal}. Thread-safe. */
public final class Caller {
    /** The sender of every request to a server without {@code --callers}, and the server itself. */
    public static final Caller ANYONE = new Caller("", model -> true, null, null);

    private final String name;
    private final Predicate<String> models;
    private final @Nullable Rate rate;
    private final @Nullable String whyUnknown;

    /** A caller's {@code max_rate}, and the limiter that holds the caller to it. */
    record Rate(double perSecond, RateLimiter limiter) {}

    private Caller(String name, Predicate<String> models, @Nullable Rate rate, @Nullable String whyUnknown) {
        this.name = name;
        this.models = models;
        this.rate = rate;
        this.whyUnknown = whyUnknown;
    }

    static Caller named(String name, Predicate<String> models, @Nullable Rate rate) {
        return new Caller(name, models, rate, null);
    }

    /** Returns a sender without a caller's key, whom every check refuses with this message. */
    static Caller unknown(String why) {
        return new Caller("", model -> false, null, why);
    }

    /** The name in the callers file, or an empty text if the sender is not in it. */
    public String name() {
        return name;
    }

    /** Whether the caller may call and see the model or vmodel of this name. */
    public boolean mayUse(String model) {
        return models.test(model);
    }

    public void checkKey() {
        if (whyUnknown != null) {
            throw Refusal.unauthenticated(whyUnknown);
        }
    }

    /** This goes by the name alone, so the answer cannot tell whether such a model exists. */
    public void checkMayUse(String model) {
        checkKey();
        if (!mayUse(model)) {
            throw Refusal.forbidden("the caller " + Text.quote(name) + " may not use " + Text.quote(model)
                    + ", which is not among its models in --callers");
        }
    }

    /** Refuses an inference request whose model is not known yet, if it would be refused now whatever the model. */
    public void checkBeforeBody() {
        checkKey();
        if (rate != null) {
            refuseIfWaiting(rate, rate.limiter.nanosUntilFree(rate.perSecond));
        }
    }

    /** Lets an inference request in, and counts it against the caller's rate. */
    public void admit(String model) {
        checkMayUse(model);
        if (rate != null) {
            refuseIfWaiting(rate, rate.limiter.tryAcquire(rate.perSecond));
        }
    }

    private void refuseIfWaiting(Rate limit, long waitNanos) {
        if (waitNanos > 0) {
            throw Refusal.overRate("the caller " + Text.quote(name), limit.perSecond, "--callers", waitNanos);
        }
    }
}
