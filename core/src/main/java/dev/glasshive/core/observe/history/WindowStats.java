package dev.glasshive.core.observe.history;

import dev.glasshive.core.observe.Outcome;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The statistics of the requests in one span of time. Counts are exact, and sums have four correct digits. Not thread-safe. */
public final class WindowStats {
    private static final List<Outcome> OUTCOMES = List.of(Outcome.values());

    final double[] values = new double[StatFields.COUNT];

    /**
     * The requests that took {@code atLeast} or longer, except those that waited for a first load.
     *
     * @param delaySeconds the part of their time in the queues that went to {@code max_batch_delay}
     * @param neighbourSeconds the part of their time in the queues during which other models held the compute slots
     */
    public record Slice(
            Duration atLeast,
            long requests,
            Map<Stage, Double> stageSeconds,
            double delaySeconds,
            double neighbourSeconds) {
        public double secondsIn(Stage... stages) {
            return Stream.of(stages)
                    .mapToDouble(stage -> stageSeconds.getOrDefault(stage, 0.0))
                    .sum();
        }

        public double totalSeconds() {
            return secondsIn(Stage.values());
        }
    }

    /** Whether rankings and reports count the outcome as an error. A request that its caller cancelled is not one. */
    public static boolean isFailure(Outcome outcome) {
        return outcome != Outcome.OK && outcome != Outcome.CANCELLED;
    }

    public void add(WindowStats other) {
        for (int field = 0; field < values.length; field++) {
            values[field] += other.values[field];
        }
    }

    public void clear() {
        Arrays.fill(values, 0);
    }

    public long requests() {
        return errors() + requests(Outcome.OK) + requests(Outcome.CANCELLED);
    }

    public long requests(Outcome outcome) {
        return (long) values[StatFields.of(outcome)];
    }

    public long errors() {
        long errors = 0;
        for (int i = 0; i < OUTCOMES.size(); i++) {
            errors += isFailure(OUTCOMES.get(i)) ? requests(OUTCOMES.get(i)) : 0;
        }
        return errors;
    }

    public long count(ModelOccurrence occurrence) {
        return (long) values[StatFields.of(occurrence)];
    }

    /** Returns the lowest latency that this share of the requests does not exceed, or 0 if there are no requests. */
    public double quantileSeconds(double share) {
        double rank = Math.max(1, Math.ceil(share * (double) requests() - 1e-9));
        for (int bucket = 0; bucket < LatencyBuckets.COUNT; bucket++) {
            rank -= values[bucket];
            if (rank <= 0) {
                return LatencyBuckets.seconds(bucket);
            }
        }
        return 0;
    }

    /** As {@link #quantileSeconds}, without the requests that waited for a first load, which are taken for the slowest. */
    public double warmQuantileSeconds(double share) {
        return quantileSeconds(share * (double) warmRequests() / (double) Math.max(1, requests()));
    }

    /** The requests that did not wait for a first load. */
    public long warmRequests() {
        return requests() - (long) values[StatFields.BAND_REQUESTS + StatFields.FIRST_LOAD_BAND];
    }

    /**
     * Returns how many requests certainly took longer than this. Those that waited for a first load or passed their
     * deadline are left out.
     */
    public long slowerThan(long nanos) {
        double slower = 0;
        for (int bucket = LatencyBuckets.indexOf(nanos) + 1; bucket < LatencyBuckets.COUNT; bucket++) {
            slower += values[bucket];
        }
        long firstLoads = requests() - warmRequests();
        double firstLoadSeconds = sum(StatFields.FIRST_LOAD_BAND, StatFields.BANDS, Stage.LOAD_WAIT.ordinal());
        boolean slowFirstLoads = 2 * firstLoadSeconds * 1e9 > (double) firstLoads * (double) nanos;
        return Math.max(0, (long) slower - (slowFirstLoads ? firstLoads : 0) - requests(Outcome.DEADLINE));
    }

    /** Takes another history's counts of loads, evictions and crashes in place of its own. */
    public void takeLoadsFrom(WindowStats other) {
        for (ModelOccurrence occurrence :
                List.of(ModelOccurrence.LOAD, ModelOccurrence.RELOAD, ModelOccurrence.EVICTION, ModelOccurrence.LOSS)) {
            values[StatFields.of(occurrence)] = (double) other.count(occurrence);
        }
    }

    /** Returns the time that all the requests together spent in the stage. */
    public double secondsIn(Stage stage) {
        return sum(0, StatFields.BANDS, stage.ordinal());
    }

    /** Returns how long the model's runs held a compute slot. Unlike {@link Stage#COMPUTE}, it counts a merged run once. */
    public double slotSeconds() {
        return values[StatFields.SLOT_SECONDS];
    }

    public double requestBytes() {
        return values[StatFields.REQUEST_BYTES];
    }

    public double replyBytes() {
        return values[StatFields.REPLY_BYTES];
    }

    /** Returns a slice for each band of latency. The first has all requests, and the last has only the slowest. */
    public List<Slice> slices() {
        return IntStream.range(0, StatFields.FIRST_LOAD_BAND)
                .mapToObj(band ->
                        slice(Duration.ofNanos(StatFields.BAND_STARTS_NANOS[band]), band, StatFields.FIRST_LOAD_BAND))
                .toList();
    }

    public Slice firstLoads() {
        return slice(Duration.ZERO, StatFields.FIRST_LOAD_BAND, StatFields.BANDS);
    }

    private Slice slice(Duration atLeast, int fromBand, int toBand) {
        long requests =
                (long) Arrays.stream(values, StatFields.BAND_REQUESTS + fromBand, StatFields.BAND_REQUESTS + toBand)
                        .sum();
        return new Slice(
                atLeast,
                requests,
                Stage.mapOf(stage -> sum(fromBand, toBand, stage.ordinal())),
                sum(fromBand, toBand, StatFields.DELAY_PART),
                sum(fromBand, toBand, StatFields.NEIGHBOUR_PART));
    }

    private double sum(int fromBand, int toBand, int part) {
        double sum = 0;
        for (int band = fromBand; band < toBand; band++) {
            sum += values[StatFields.seconds(band, part)];
        }
        return sum;
    }
}
