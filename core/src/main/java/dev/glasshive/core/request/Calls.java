package dev.glasshive.core.request;

import dev.glasshive.common.Timers;
import dev.glasshive.core.observe.metrics.RequestMetrics;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;

/** Begins calls, and knows how many have not ended. */
public final class Calls {
    final Timers timers;
    final RequestMetrics metrics;
    final Executor codecs;
    final Duration defaultTimeout;

    private final BufferBudget budget;
    private final AtomicLong outstanding = new AtomicLong();
    /** The calls that other nodes have forwarded. */
    private final AtomicLong forwardedHere = new AtomicLong();

    private final CompletableFuture<Boolean> drained = new CompletableFuture<>();
    private volatile boolean draining;

    /** Slow decoding and encoding runs on {@code codecs}; its backlog is bounded by the budget. */
    public Calls(Timers timers, RequestMetrics metrics, BufferBudget budget, Executor codecs, Duration defaultTimeout) {
        this.timers = timers;
        this.metrics = metrics;
        this.budget = budget;
        this.codecs = codecs;
        this.defaultTimeout = defaultTimeout;
        metrics.watch(() -> (double) outstanding.get(), () -> (double) budget.used());
    }

    public Call begin(Exchange exchange) {
        (exchange.isForwarded() ? forwardedHere : outstanding).incrementAndGet();
        return new Call(this, exchange, budget.lease());
    }

    public long outstanding() {
        return outstanding.get();
    }

    public BufferBudget budget() {
        return budget;
    }

    /** Asked after {@link #begin}, so that no call slips in unseen by {@link #drain}. */
    public boolean isDraining() {
        return draining;
    }

    /** Completes when no call is outstanding, which their deadlines guarantee. */
    public CompletableFuture<?> drain() {
        draining = true;
        if (outstanding.get() + forwardedHere.get() == 0) {
            drained.complete(true);
        }
        return drained;
    }

    void ended(boolean forwarded) {
        if ((forwarded ? forwardedHere : outstanding).decrementAndGet() == 0 && draining) {
            drain();
        }
    }
}
