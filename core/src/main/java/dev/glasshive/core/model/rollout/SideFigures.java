package dev.glasshive.core.model.rollout;

import dev.glasshive.common.Text;
import dev.glasshive.core.observe.history.LatencyBuckets;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;

/**
 * How the requests to one side have ended.
 *
 * @param crashes the errors whose input was blamed for a worker's death, and the shadows that hung
 * @param latencies the number of requests in each of the {@link LatencyBuckets}, of those that succeeded without a load
 */
record SideFigures(
        long requests, long errors, long nonFinite, long crashes, Map<Integer, Long> latencies, String lastError) {
    static final SideFigures NONE = new SideFigures(0, 0, 0, 0, Map.of(), "");

    private static final int MAX_ERROR_CHARACTERS = 300;

    /** Counts requests one by one. Not thread-safe. */
    static final class Counter {
        private final long[] latencies = new long[LatencyBuckets.COUNT];
        private long requests;
        private long errors;
        private long nonFinite;
        private long crashes;
        private String lastError = "";

        /** {@code nanos} is negative for a request whose time says nothing about the model. */
        void succeeded(long nanos, boolean finite) {
            requests++;
            nonFinite += finite ? 0 : 1;
            if (nanos >= 0) {
                latencies[LatencyBuckets.indexOf(nanos)]++;
            }
        }

        void failed(String error, boolean crash) {
            requests++;
            errors++;
            crashes += crash ? 1 : 0;
            lastError = error;
        }

        long requests() {
            return requests;
        }

        SideFigures read() {
            Map<Integer, Long> used = new TreeMap<>();
            IntStream.range(0, latencies.length)
                    .filter(bucket -> latencies[bucket] > 0)
                    .forEach(bucket -> used.put(bucket, latencies[bucket]));
            return new SideFigures(
                    requests, errors, nonFinite, crashes, used, Text.shorten(lastError, MAX_ERROR_CHARACTERS));
        }
    }

    SideFigures plus(SideFigures other) {
        Map<Integer, Long> sum = new TreeMap<>(latencies);
        other.latencies.forEach((bucket, count) -> sum.merge(bucket, count, Long::sum));
        return new SideFigures(
                requests + other.requests,
                errors + other.errors,
                nonFinite + other.nonFinite,
                crashes + other.crashes,
                sum,
                other.lastError.isEmpty() ? lastError : other.lastError);
    }

    long timed() {
        return slowerThan(-1);
    }

    long slowerThan(double seconds) {
        return latencies.entrySet().stream()
                .filter(bucket -> LatencyBuckets.seconds(bucket.getKey()) > seconds)
                .mapToLong(Map.Entry::getValue)
                .sum();
    }

    /** Returns 0 if no request was timed. */
    double quantileSeconds(double share) {
        double rank = Math.max(1, Math.ceil(share * (double) timed()));
        for (Map.Entry<Integer, Long> bucket : new TreeMap<>(latencies).entrySet()) {
            rank -= (double) bucket.getValue();
            if (rank <= 0) {
                return LatencyBuckets.seconds(bucket.getKey());
            }
        }
        return 0;
    }
}
