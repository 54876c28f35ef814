package dev.glasshive.core.request;

import dev.glasshive.core.observe.metrics.Attribution;
import dev.glasshive.core.observe.metrics.RequestMetrics;
import dev.glasshive.time.Timers;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Begins calls, and counts those that have not ended. */
public final class Calls {
    private static final Logger LOG = LoggerFactory.getLogger(Calls.class);

    final Timers timers;

    final Executor codecs;
    final Duration defaultTimeout;

    private final RequestMetrics metrics;
    private final BufferBudget budget;
    private final AtomicLong outstanding = new AtomicLong();
    /** The calls that other nodes have forwarded. */
    private final AtomicLong forwardedHere = new AtomicLong();

    private final CompletableFuture<Boolean> drained = new CompletableFuture<>();
    private volatile boolean draining;

    /** Slow decoding and encoding runs on {@code codecs}, whose queue the budget bounds. */
    public Calls(Timers timers, RequestMetrics metrics, BufferBudget budget, Executor codecs, Duration defaultTimeout) {
        this.timers = timers;
        this.metrics = metrics;
        this.budget = budget;
        this.codecs = codecs;
        this.defaultTimeout = defaultTimeout;
        metrics.watch(() -> (double) outstanding.get(), () -> (double) budget.used());
    }

    public Call begin(Exchange exchange) {
        Call call = new Call(this, exchange, defaultTimeout);
        (exchange.isForwarded() ? forwardedHere : outstanding).incrementAndGet();
        return call;
    }

    /** Notes a call that names a model or a version that does not exist. */
    public void noteUnknown(Call call, String name, String version) {
        metrics.unknownNames().add(name, version, call.callerName());
    }

    public long outstanding() {
        return outstanding.get();
    }

    /** The threads for work that is too slow for an event loop. */
    public Executor codecs() {
        return codecs;
    }

    public BufferBudget budget() {
        return budget;
    }

    /** Ask this after {@link #begin}, so that {@link #drain} cannot miss a call that is let in. */
    public boolean isDraining() {
        return draining;
    }

    /** Starts to drain. The future completes when all calls have ended, which their deadlines guarantee. */
    public CompletableFuture<?> drain() {
        draining = true;
        if (outstanding.get() + forwardedHere.get() == 0) {
            drained.complete(true);
        }
        return drained;
    }

    /** Records a call's metrics, unless the node that forwarded it does, and stops counting the call. */
    void ended(Call call, @Nullable Attribution model) {
        if (call.isStep()) {
            metrics.recordStep(model, call, call.ids());
            return;
        }
        boolean forwarded = call.isForwarded();
        try {
            if (!forwarded) {
                metrics.record(model, call, call.ids());
            }
        } catch (RuntimeException | Error e) {
            LOG.error("the recording of a request failed in an unforeseen way", e);
        } finally {
            if ((forwarded ? forwardedHere : outstanding).decrementAndGet() == 0 && draining) {
                drain();
            }
        }
    }
}
