package dev.glasshive.core.observe.history;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;

/** Where one pipeline's requests have spent the last hour, by step and minute. Thread-safe. */
public final class StepStats {
    private static final int MINUTES = 60;
    private static final int FIELDS = 5;

    private final int steps;

    /** For each minute with requests, oldest first. */
    @GuardedBy("this")
    private final Deque<Minute> minutes = new ArrayDeque<>(0);

    @SuppressWarnings("ArrayRecordComponent")
    private record Minute(long number, double[] sums) {}

    /**
     * One step's sums. A step is on the critical path of a request if the reply waited for it; one that ran beside a
     * slower one is not.
     *
     * @param criticalSeconds its time on the critical path
     * @param weight the same, with each request weighted by its duration, so that the slow ones decide
     */
    public record Sums(long requests, long errors, double seconds, double criticalSeconds, double weight) {
        public static final Sums NONE = new Sums(0, 0, 0, 0, 0);

        public Sums plus(Sums other) {
            return new Sums(
                    requests + other.requests,
                    errors + other.errors,
                    seconds + other.seconds,
                    criticalSeconds + other.criticalSeconds,
                    weight + other.weight);
        }
    }

    public StepStats(int steps) {
        this.steps = steps;
    }

    /** {@code wholeSeconds} is the duration of the pipeline's request if the step was on its critical path, and otherwise 0. */
    public synchronized void add(long epochMillis, int step, CompletedRequest request, double wholeSeconds) {
        long number = TimeUnit.MILLISECONDS.toMinutes(epochMillis);
        if (minutes.isEmpty() || minutes.getLast().number < number) {
            minutes.removeIf(old -> old.number < number - MINUTES);
            minutes.add(new Minute(number, new double[steps * FIELDS]));
        }
        double[] sums = minutes.getLast().sums;
        double seconds = request.timeline().totalNanos() / 1e9;
        int at = step * FIELDS;
        sums[at]++;
        sums[at + 1] += WindowStats.isFailure(request.outcome()) ? 1 : 0;
        sums[at + 2] += seconds;
        sums[at + 3] += wholeSeconds > 0 ? seconds : 0;
        sums[at + 4] += seconds * wholeSeconds;
    }

    /** Each step's sums, from the start of the minute that holds this time. */
    public synchronized List<Sums> since(Instant start) {
        long first = TimeUnit.MILLISECONDS.toMinutes(start.toEpochMilli());
        double[] all = new double[steps * FIELDS];
        minutes.stream()
                .filter(minute -> minute.number >= first)
                .forEach(minute -> Arrays.setAll(all, i -> all[i] + minute.sums[i]));
        return IntStream.iterate(0, at -> at < all.length, at -> at + FIELDS)
                .mapToObj(at -> new Sums((long) all[at], (long) all[at + 1], all[at + 2], all[at + 3], all[at + 4]))
                .toList();
    }
}
