package dev.glasshive.cli.bench;

import dev.glasshive.common.Units;
import dev.glasshive.rpc.Transport;
import io.netty.channel.EventLoop;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAccumulator;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import org.HdrHistogram.Histogram;
import org.HdrHistogram.Recorder;

/**
 * Sends the load. At a fixed rate, each request is due at a fixed time and its latency counts from then, even if no
 * connection is free. A server that stalls is thus charged for every request that would have waited.
 */
public final class Bench {
    private static final int DIGITS = 3;
    private static final int MOST_UNSENT_STEPS = 100_000;
    /** The pause after a request that got no reply, so that a dead server is not called a million times a second. */
    private static final long PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(50);
    /** How long after the end a request that was due may still be sent. */
    private static final long GRACE_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final Plan plan;
    private final Target target;
    private final Transport transport;
    private final Consumer<String> progress;
    private final Recorder latencies = new Recorder(DIGITS);
    private final Map<String, LongAdder> outcomes = new ConcurrentHashMap<>();
    private final Map<String, String> firstErrors = new ConcurrentHashMap<>();
    private final AtomicLong taken = new AtomicLong();
    private final LongAccumulator lastAnswer = new LongAccumulator(Math::max, 0);
    private long start;
    /** When the run ends, in nanoseconds since its start, as are all times below. */
    private volatile long end;

    public Bench(Plan plan, Target target, Transport transport, Consumer<String> progress) {
        this.plan = plan;
        this.target = target;
        this.transport = transport;
        this.progress = progress;
    }

    /** Calls the models, or all if none is named. {@code stop} ends the run early, with a report of what was done. */
    public BenchReport run(List<String> models, Optional<ServerCounts> counts, CountDownLatch stop)
            throws IOException, InterruptedException {
        RequestMix workload = new RequestMix(models, plan, target, progress, stop);
        Optional<Map<String, Long>> before = counts.isPresent() ? counts.get().read() : Optional.empty();
        CountDownLatch lanes = new CountDownLatch(plan.connections());
        end = plan.warmUp().plus(plan.duration()).toNanos();
        start = System.nanoTime();
        for (int i = 0; i < plan.connections(); i++) {
            EventLoop loop = transport.loops().next();
            loop.execute(new Sender(workload, target.open(loop), loop, new Random(i), lanes)::next);
        }
        Histogram all = new Histogram(DIGITS);
        for (int second = 1; !lanes.await(TimeUnit.SECONDS.toNanos(second) - now(), TimeUnit.NANOSECONDS); second++) {
            end = stop.getCount() == 0 ? Math.min(end, now()) : end;
            Histogram interval = latencies.getIntervalHistogram();
            all.add(interval);
            progress.accept(describe(second, interval));
        }
        all.add(latencies.getIntervalHistogram());
        Map<String, Long> sent = new TreeMap<>();
        outcomes.forEach((outcome, count) -> sent.put(outcome, count.sum()));
        long answered = all.getTotalCount();
        long total = sent.values().stream().mapToLong(Long::longValue).sum();
        return new BenchReport(
                plan,
                workload.modelCount(),
                // Ctrl-C may have ended it within the warm-up.
                Math.max(0, Math.max(end, lastAnswer.get()) - plan.warmUp().toNanos()) / 1e9,
                answered,
                all,
                sent,
                Map.copyOf(firstErrors),
                plan.rate().isPresent() ? recordUnsent(total, all) : 0,
                before.isPresent() ? counts.orElseThrow().since(before.get()) : Optional.empty());
    }

    /**
     * Records the requests that were due and never sent with the time that they have waited, or the worst of an
     * overload would be left out. Returns their number.
     */
    private long recordUnsent(long sent, Histogram all) {
        long now = now();
        long due = (long) Math.ceil(plan.rate().getAsDouble() * (double) end / 1e9);
        // Rounding can put the last one at the very end.
        due -= dueTime(due - 1) >= end ? 1 : 0;
        long step = Math.max(1, (due - sent) / MOST_UNSENT_STEPS);
        for (long index = sent; index < due; index += step) {
            if (dueTime(index) >= plan.warmUp().toNanos()) {
                all.recordValueWithCount(Math.max(0, now - dueTime(index)), Math.min(step, due - index));
            }
        }
        return Math.max(0, due - sent);
    }

    private long dueTime(long index) {
        return (long) ((double) index * 1e9 / plan.rate().getAsDouble());
    }

    private String describe(int second, Histogram interval) {
        long errors = outcomes.entrySet().stream()
                .filter(outcome -> !outcome.getKey().equals("ok"))
                .mapToLong(outcome -> outcome.getValue().sum())
                .sum();
        String figures = second <= plan.warmUp().toSeconds()
                ? "warming up"
                : Units.count(interval.getTotalCount(), "request") + ", p50 "
                        + Units.seconds(interval.getValueAtPercentile(50) / 1e9) + ", p99 "
                        + Units.seconds(interval.getValueAtPercentile(99) / 1e9);
        return String.format(Locale.ROOT, "%4ds  %s; %s so far", second, figures, Units.count(errors, "error"));
    }

    private long now() {
        return System.nanoTime() - start;
    }

    /** One connection's requests, one after the other, on its event loop. */
    private final class Sender {
        private final RequestMix workload;
        private final Target.Lane lane;
        private final EventLoop loop;
        private final Random random;
        private final CountDownLatch done;

        Sender(RequestMix workload, Target.Lane lane, EventLoop loop, Random random, CountDownLatch done) {
            this.workload = workload;
            this.lane = lane;
            this.loop = loop;
            this.random = random;
            this.done = done;
        }

        void next() {
            sendAt(plan.rate().isPresent() ? dueTime(taken.getAndIncrement()) : now());
        }

        private void sendAt(long due) {
            long now = now();
            if (due >= end || now >= end + GRACE_NANOS) {
                done.countDown();
            } else if (due > now) {
                // Wait in steps, so as to notice an early end.
                loop.schedule(() -> sendAt(due), Math.min(due - now, GRACE_NANOS), TimeUnit.NANOSECONDS);
            } else {
                workload.sendOne(lane, random).thenAccept(result -> record(result, due));
            }
        }

        private void record(Target.Result result, long due) {
            long now = now();
            lastAnswer.accumulate(now);
            if (due >= plan.warmUp().toNanos()) {
                latencies.recordValue(now - due);
            }
            outcomes.computeIfAbsent(result.outcome(), unused -> new LongAdder())
                    .increment();
            if (!result.error().isEmpty()) {
                firstErrors.putIfAbsent(result.outcome(), result.error());
            }
            if (result.outcome().equals(Target.Result.NO_REPLY)) {
                loop.schedule(this::next, PAUSE_NANOS, TimeUnit.NANOSECONDS);
            } else {
                next();
            }
        }
    }
}
