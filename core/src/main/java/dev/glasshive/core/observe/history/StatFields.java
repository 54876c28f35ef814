package dev.glasshive.core.observe.history;

import dev.glasshive.core.observe.Outcome;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;

/**
 * The index of each statistic in the arrays of this package: the counts come first, and then the sums. Stage times are
 * summed separately for each band of latency, so that the slow requests can be examined by themselves. These indexes
 * never leave the process; {@link PackedStats} has the numbers that do.
 */
final class StatFields {
    static final long[] BAND_STARTS_NANOS = LongStream.of(0, 1, 5, 20, 80, 320, 1280)
            .map(TimeUnit.MILLISECONDS::toNanos)
            .toArray();
    /** This band holds the requests that waited for a load which no eviction or crash had caused. */
    static final int FIRST_LOAD_BAND = BAND_STARTS_NANOS.length;

    static final int BANDS = FIRST_LOAD_BAND + 1;

    // A band has a sum for each stage, and two for parts of the queueing: the batch delay, and waiting for other
    // models.
    static final int DELAY_PART = Stage.values().length;
    static final int NEIGHBOUR_PART = DELAY_PART + 1;
    static final int PARTS = NEIGHBOUR_PART + 1;

    static final int OUTCOMES = LatencyBuckets.COUNT;
    static final int OCCURRENCES = OUTCOMES + Outcome.values().length;
    static final int BAND_REQUESTS = OCCURRENCES + ModelOccurrence.values().length;
    static final int FIRST_SUM = BAND_REQUESTS + BANDS;

    static final int SLOT_SECONDS = FIRST_SUM;
    static final int REQUEST_BYTES = SLOT_SECONDS + 1;
    static final int REPLY_BYTES = REQUEST_BYTES + 1;
    static final int BAND_SECONDS = REPLY_BYTES + 1;
    static final int COUNT = BAND_SECONDS + BANDS * PARTS;

    private StatFields() {}

    static int of(Outcome outcome) {
        return OUTCOMES + outcome.ordinal();
    }

    static int of(ModelOccurrence occurrence) {
        return OCCURRENCES + occurrence.ordinal();
    }

    static int bandOf(long nanos) {
        int band = 0;
        while (band + 1 < BAND_STARTS_NANOS.length && nanos >= BAND_STARTS_NANOS[band + 1]) {
            band++;
        }
        return band;
    }

    static int seconds(int band, int part) {
        return BAND_SECONDS + band * PARTS + part;
    }
}
