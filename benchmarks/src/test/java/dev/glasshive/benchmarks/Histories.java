package dev.glasshive.benchmarks;

import dev.glasshive.common.Values;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.history.HistoryBudget;
import dev.glasshive.core.observe.history.HistoryKey;
import dev.glasshive.core.observe.history.ModelStats;
import dev.glasshive.core.observe.history.WindowStats;
import dev.glasshive.metrics.Clock;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.profile.GCProfiler;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;

/** Measures the cost of recording a request, and the memory and reading time of 100,000 histories after a busy hour. */
public final class Histories {
    private static final int MODELS = 100_000;
    private static final int REQUESTS_A_SECOND = 20_000;
    private static final int SECONDS = 3600;
    private static final int ONE_FAILURE_IN = 50;

    private long now;

    private Histories() {}

    public static void main(String[] arguments) throws RunnerException {
        for (RunResult result : new Runner(new OptionsBuilder()
                        .include("\\.recordRequest$")
                        .mode(Mode.AverageTime)
                        .timeUnit(TimeUnit.NANOSECONDS)
                        .forks(3)
                        .warmupIterations(3)
                        .warmupTime(TimeValue.seconds(1))
                        .measurementIterations(3)
                        .measurementTime(TimeValue.seconds(1))
                        .addProfiler(GCProfiler.class)
                        .jvmArgsAppend("-Dslf4j.internal.verbosity=ERROR")
                        .verbosity(VerboseMode.SILENT)
                        .shouldFailOnError(true)
                        .build())
                .run()) {
            System.out.printf(
                    Locale.ROOT,
                    "Recording a request, with an id %s: %.0f ns, %.1f bytes%n",
                    result.getParams().getParam("withId"),
                    result.getPrimaryResult().getScore(),
                    result.getSecondaryResults().get("gc.alloc.rate.norm").getScore());
        }
        new Histories().simulate();
    }

    /** Even traffic is the worst case, since it fills every model's share. */
    private void simulate() {
        HistoryBudget budget = new HistoryBudget(new Clock() {
            @Override
            public long nanoTime() {
                return now;
            }

            @Override
            public long epochMillis() {
                return 0;
            }
        });
        List<ModelStats> models = Stream.generate(() -> new ModelStats(budget, HistoryKey.ofModel("m")))
                .limit(MODELS)
                .toList();
        long unused = liveBytes();
        long most = 0;
        Random random = new Random(1);
        for (int second = 1; second <= SECONDS; second++) {
            now += TimeUnit.SECONDS.toNanos(1);
            for (int i = 0; i < REQUESTS_A_SECOND; i++) {
                Outcome outcome = i % ONE_FAILURE_IN == 0 ? Outcome.RUNTIME_ERROR : Outcome.OK;
                ModelStats model = models.get(random.nextInt(MODELS));
                model.addRun(now, 10_000);
                model.add(
                        SimulatedRequest.endingAt(now, random, outcome, new UUID(random.nextLong(), i).toString()),
                        "1");
            }
            if (second % 30 == 0) {
                models.forEach(ModelStats::compact);
            }
            most = second % 300 == 0 ? Math.max(most, liveBytes() - unused) : most;
        }
        System.out.printf(Locale.ROOT, "%,d models' histories take %d MB at most%n", MODELS, most / 1_000_000);
        for (Duration window : List.of(Duration.ofMinutes(5), Duration.ofHours(1))) {
            long[] millis = LongStream.generate(() -> readAll(models, budget.windowStart(window)))
                    .limit(9)
                    .sorted()
                    .toArray();
            System.out.printf(
                    Locale.ROOT,
                    "Every p99 over %s: %d ms%n",
                    Values.formatDuration(window),
                    millis[millis.length / 2]);
        }
    }

    private static long readAll(List<ModelStats> models, int from) {
        long start = System.nanoTime();
        WindowStats stats = new WindowStats();
        double worst = 0;
        for (ModelStats model : models) {
            model.addTo(stats, from);
            worst = Math.max(worst, stats.quantileSeconds(0.99));
            stats.clear();
        }
        if (worst == 0) {
            throw new IllegalStateException("the histories are empty");
        }
        return TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - start);
    }

    private static long liveBytes() {
        System.gc();
        return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
    }
}
