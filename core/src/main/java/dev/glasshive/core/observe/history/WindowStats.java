package dev.glasshive.core.observe.history;

import com.google.protobuf.ByteString;
import dev.glasshive.core.observe.Outcome;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The requests of one stretch of time, added up. Counts are exact, and sums good to four digits. Not thread-safe. */
public final class WindowStats {
    private static final List<Outcome> OUTCOMES = List.of(Outcome.values());

    /** Marks a count that a float cannot hold. */
    private static final int WIDE = 1 << 15;

    final double[] values = new double[StatFields.COUNT];

    /**
     * The requests that took at least so long, without those that waited for a first load.
     *
     * @param delaySeconds the part of their time in the queues that went to {@code max_batch_delay}
     * @param neighbourSeconds the part of it in which other models had the slots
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

    /** Counted as a failure in every ranking and report. A caller that leaves is none. */
    public static boolean isFailure(Outcome outcome) {
        return outcome != Outcome.OK && outcome != Outcome.CANCELLED;
    }

    public static WindowStats unpack(ByteString packed) {
        WindowStats figures = new WindowStats();
        figures.add(packed);
        return figures;
    }

    /** Each field that is not zero, as its number and its value. Nodes exchange these, so the numbering is a wire format. */
    public ByteString pack() {
        ByteBuffer out = ByteBuffer.allocate((Character.BYTES + Long.BYTES)
                * (int) Arrays.stream(values).filter(value -> value != 0).count());
        for (int field = 0; field < values.length; field++) {
            double value = values[field];
            if (value != 0 && (field >= StatFields.FIRST_SUM || value == (float) value)) {
                out.putChar((char) field).putFloat((float) value);
            } else if (value != 0) {
                out.putChar((char) (field | WIDE)).putDouble(value);
            }
        }
        return ByteString.copyFrom(out.flip());
    }

    public void add(ByteString packed) {
        for (ByteBuffer in = packed.asReadOnlyByteBuffer(); in.hasRemaining(); ) {
            int field = in.getChar();
            values[field & ~WIDE] += (field & WIDE) == 0 ? in.getFloat() : in.getDouble();
        }
    }

    public void clear() {
        Arrays.fill(values, 0);
    }

    public long requests() {
        return errors() + requests(Outcome.OK) + requests(Outcome.CANCELLED);
    }

    public long requests(Outcome outcome) {
        return (long) values[StatFields.OUTCOMES + outcome.ordinal()];
    }

    public long errors() {
        long errors = 0;
        for (int i = 0; i < OUTCOMES.size(); i++) {
            errors += isFailure(OUTCOMES.get(i)) ? requests(OUTCOMES.get(i)) : 0;
        }
        return errors;
    }

    public long count(ModelOccurrence happening) {
        return (long) values[StatFields.HAPPENINGS + happening.ordinal()];
    }

    /** The least latency that this share of the requests does not exceed; 0 if there are none. */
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

    /** Of all the requests together. */
    public double secondsIn(Stage stage) {
        return sum(0, StatFields.BANDS, stage.ordinal());
    }

    /** How long its runs held a compute slot. Unlike the stage, this counts a merged run once. */
    public double slotSeconds() {
        return values[StatFields.SLOT_SECONDS];
    }

    public double requestBytes() {
        return values[StatFields.REQUEST_BYTES];
    }

    public double replyBytes() {
        return values[StatFields.REPLY_BYTES];
    }

    /** From that of all requests to that of the slowest. */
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
        Map<Stage, Double> stages = new EnumMap<>(Stage.class);
        for (Stage stage : Stage.values()) {
            stages.put(stage, sum(fromBand, toBand, stage.ordinal()));
        }
        long requests =
                (long) Arrays.stream(values, StatFields.BAND_REQUESTS + fromBand, StatFields.BAND_REQUESTS + toBand)
                        .sum();
        return new Slice(
                atLeast,
                requests,
                stages,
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

    WindowStats copy() {
        WindowStats copy = new WindowStats();
        System.arraycopy(values, 0, copy.values, 0, values.length);
        return copy;
    }
}
