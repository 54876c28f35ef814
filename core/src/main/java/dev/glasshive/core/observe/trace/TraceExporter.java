package dev.glasshive.core.observe.trace;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.RateLimiter;
import dev.glasshive.common.Text;
import dev.glasshive.common.Threads;
import dev.glasshive.core.config.TraceSettings;
import dev.glasshive.core.model.placement.PlacementHistory;
import dev.glasshive.core.observe.history.CompletedRequest;
import dev.glasshive.core.observe.history.ModelStats;
import dev.glasshive.core.observe.history.WindowStats;
import dev.glasshive.core.observe.metrics.Attribution;
import dev.glasshive.core.observe.metrics.RequestIds;
import dev.glasshive.core.observe.metrics.TraceSink;
import dev.glasshive.metrics.Clock;
import dev.glasshive.metrics.EntityKind;
import dev.glasshive.metrics.EnumCounter;
import dev.glasshive.metrics.Registry;
import dev.glasshive.metrics.Scope;
import io.opentelemetry.exporter.otlp.http.trace.OtlpHttpSpanExporter;
import io.opentelemetry.sdk.resources.Resource;
import io.opentelemetry.sdk.resources.ResourceBuilder;
import io.opentelemetry.sdk.trace.export.SpanExporter;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Chooses the requests to trace once they have ended, and sends their spans from a thread of its own. A request only puts
 * a record into a queue, and what does not fit there is dropped and counted.
 */
public final class TraceExporter implements TraceSink, AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(TraceExporter.class);

    /** A request to a model without a latency objective is slow from this on, or from the limit of a known incident. */
    private static final long SLOW_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    /** Slow and failed requests have rates of their own, so that a flood of one kind does not hide the other. */
    private static final double NOTABLE_PER_SECOND = 100;

    private static final double SAMPLED_PER_SECOND = 1000;
    private static final int MAX_WAITING = 2048;
    private static final int MAX_IN_BATCH = 256;
    private static final Duration BATCH_DELAY = Duration.ofMillis(500);
    private static final Duration TIMEOUT = Duration.ofSeconds(5);
    private static final int MAX_ID_LENGTH = 256;

    private final double share;
    private final Clock clock;
    private final RateLimiter slow;
    private final RateLimiter failed;
    private final RateLimiter sampled;
    private final EnumCounter<Result> results;
    private final Scope scope;
    private final BlockingQueue<SpanMaker.Trace> waiting = new ArrayBlockingQueue<>(MAX_WAITING);
    private final CountDownLatch closing = new CountDownLatch(1);
    private final Thread thread;

    private enum Result {
        EXPORTED,
        OVER_RATE,
        QUEUE_FULL,
        EXPORT_FAILED
    }

    /** {@code histories} gives a model's placement history, or an empty list. */
    public TraceExporter(
            TraceSettings settings,
            Map<String, String> resource,
            Registry registry,
            Function<String, List<PlacementHistory.Event>> histories,
            Clock clock) {
        this.share = settings.share();
        this.clock = clock;
        this.slow = new RateLimiter(clock);
        this.failed = new RateLimiter(clock);
        this.sampled = new RateLimiter(clock);
        EntityKind kind = registry.kind();
        this.results = kind.enumCounter(
                "glasshive_traces_total",
                "Requests that were to be traced, by what became of the trace.",
                "result",
                Result.class);
        this.scope = kind.open();
        this.thread =
                Threads.named("traces").newThread(() -> run(settings.endpoint().orElseThrow(), resource, histories));
        thread.start();
    }

    @Override
    public void consider(@Nullable Attribution target, CompletedRequest request, RequestIds ids) {
        if (ids.isTraced()) {
            return;
        }
        RateLimiter notable = WindowStats.isFailure(request.outcome())
                ? failed
                : target != null && isSlow(target.stats(), request) ? slow : null;
        boolean isSampled = !request.isStep()
                && (ids.parentSpanId() == null
                        ? ThreadLocalRandom.current().nextDouble() < share
                        : ids.isSampledByCaller());
        if ((notable != null && notable.tryAcquire(NOTABLE_PER_SECOND) == 0)
                || (isSampled && sampled.tryAcquire(SAMPLED_PER_SECOND) == 0)) {
            ids.trace();
        } else if ((notable != null || isSampled) && !request.isStep()) {
            results.increment(scope, Result.OVER_RATE);
        }
    }

    @Override
    public void add(CompletedRequest request, RequestIds ids) {
        SpanMaker.Trace trace = new SpanMaker.Trace(
                TracedRequest.of("", request),
                request.serverSpan(),
                requireNonNull(ids.traceId()),
                ids.parentSpanId(),
                Text.printable(Text.shorten(ids.requestId(), MAX_ID_LENGTH)),
                ids.callerName());
        if (!waiting.offer(trace)) {
            results.increment(scope, Result.QUEUE_FULL);
        }
    }

    /** Sends what waits, for at most the time of one export. */
    @Override
    public void close() {
        closing.countDown();
        try {
            thread.join(TIMEOUT.toMillis());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private static boolean isSlow(ModelStats model, CompletedRequest request) {
        long nanos = request.timeline().totalNanos();
        Optional<Duration> objective = model.objective().latency();
        if (objective.isPresent()) {
            return nanos > objective.get().toNanos();
        }
        // No incident has a limit under a millisecond, so a quick request need not take the history's lock.
        long unusual = nanos < TimeUnit.MILLISECONDS.toNanos(1) ? 0 : model.unusualNanos();
        return nanos >= SLOW_NANOS || (unusual > 0 && nanos > unusual);
    }

    /** The SDK starts here, so that it does not delay the server's start. */
    private void run(
            URI endpoint, Map<String, String> attributes, Function<String, List<PlacementHistory.Event>> histories) {
        ResourceBuilder resource = Resource.getDefault().toBuilder();
        attributes.forEach(resource::put);
        SpanMaker spans = new SpanMaker(resource.build(), histories);
        String url = endpoint.toString().replaceFirst("(/v1/traces)?/*$", "") + "/v1/traces";
        try (SpanExporter exporter = OtlpHttpSpanExporter.builder()
                .setEndpoint(url)
                .setTimeout(TIMEOUT)
                .setRetryPolicy(null)
                .build()) {
            boolean wasFailing = false;
            for (boolean isLast = false; !isLast; ) {
                isLast = closing.await(BATCH_DELAY.toMillis(), TimeUnit.MILLISECONDS);
                List<SpanMaker.Trace> batch = new ArrayList<>();
                for (; waiting.drainTo(batch, MAX_IN_BATCH) > 0; batch.clear()) {
                    long offset = TimeUnit.MILLISECONDS.toNanos(clock.epochMillis()) - clock.nanoTime();
                    boolean isSent = exporter.export(spans.spansOf(batch, offset))
                            .join(2 * TIMEOUT.toSeconds(), TimeUnit.SECONDS)
                            .isSuccess();
                    batch.forEach(trace -> results.increment(scope, isSent ? Result.EXPORTED : Result.EXPORT_FAILED));
                    if (!isSent && !wasFailing) {
                        LOG.warn(
                                "the collector of --traces-otlp-endpoint does not take traces; they are dropped until it does");
                    }
                    wasFailing = !isSent;
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
