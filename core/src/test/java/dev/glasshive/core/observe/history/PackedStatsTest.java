package dev.glasshive.core.observe.history;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.core.observe.Outcome;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The literal numbers and bytes are those of released nodes. Changing one breaks a rolling upgrade. */
class PackedStatsTest {
    @ParameterizedTest
    @CsvSource({
        "OK, 0, 193",
        "INVALID, 1, 194",
        "NOT_FOUND, 2, 195",
        "REJECTED, 3, 196",
        "DEADLINE, 4, 197",
        "CANCELLED, 5, 198",
        "LOAD_FAILED, 6, 199",
        "UNPLACEABLE, 7, 200",
        "QUARANTINED, 8, 201",
        "WORKER_LOST, 9, 202",
        "RUNTIME_ERROR, 10, 203"
    })
    void anOutcomeKeepsItsNumbers(Outcome outcome, int inLists, int packed) {
        assertThat(outcome.wireNumber()).isEqualTo(inLists);
        assertThat(numberOf(StatFields.of(outcome))).isEqualTo(packed);
    }

    @ParameterizedTest
    @CsvSource({"LOAD, 204", "RELOAD, 205", "EVICTION, 206", "LOSS, 207", "COLD_REQUEST, 208", "OVER_RATE, 2005"})
    void anOccurrenceKeepsItsNumber(ModelOccurrence occurrence, int packed) {
        assertThat(numberOf(StatFields.of(occurrence))).isEqualTo(packed);
    }

    @ParameterizedTest
    @CsvSource({
        "DECODE, 0, 220, 283",
        "LOAD_WAIT, 1, 221, 284",
        "BATCH_QUEUE, 2, 222, 285",
        "WORKER_QUEUE, 3, 223, 286",
        "TRANSPORT, 4, 224, 287",
        "COMPUTE, 5, 225, 288",
        "ENCODE, 6, 226, 289"
    })
    void aStageKeepsItsNumbers(Stage stage, int inLists, int inFirstBand, int inLastBand) {
        assertThat(stage.wireNumber()).isEqualTo(inLists);
        assertThat(numberOf(StatFields.seconds(0, stage.ordinal()))).isEqualTo(inFirstBand);
        assertThat(numberOf(StatFields.seconds(StatFields.FIRST_LOAD_BAND, stage.ordinal())))
                .isEqualTo(inLastBand);
    }

    @Test
    void theOtherFieldsKeepTheirNumbers() {
        assertThat(IntStream.of(
                                LatencyBuckets.indexOf(Long.MAX_VALUE),
                                StatFields.BAND_REQUESTS,
                                StatFields.BAND_REQUESTS + StatFields.FIRST_LOAD_BAND,
                                StatFields.REQUEST_BYTES,
                                StatFields.REPLY_BYTES,
                                StatFields.seconds(0, StatFields.DELAY_PART),
                                StatFields.seconds(StatFields.FIRST_LOAD_BAND, StatFields.NEIGHBOUR_PART))
                        .map(PackedStatsTest::numberOf))
                .containsExactly(192, 209, 216, 218, 219, 227, 291);
    }

    @Test
    void noNumberIsUsedTwiceAndTheListsHaveNoGaps() {
        assertThat(IntStream.range(0, StatFields.COUNT).map(PackedStatsTest::numberOf))
                .doesNotHaveDuplicates();
        assertThat(Stream.of(Stage.values())
                        .mapToInt(Stage::wireNumber)
                        .sorted()
                        .toArray())
                .isEqualTo(IntStream.range(0, Stage.values().length).toArray());
        assertThat(Stream.of(Outcome.values())
                        .mapToInt(Outcome::wireNumber)
                        .sorted()
                        .toArray())
                .isEqualTo(IntStream.range(0, Outcome.values().length).toArray());
    }

    @Test
    void aCountThatAFloatCannotHoldIsWrittenAsADouble() {
        WindowStats stats = new WindowStats();
        stats.values[LatencyBuckets.indexOf(1_000_000)] = 3;
        stats.values[StatFields.of(Outcome.OK)] = 16_777_217;
        stats.values[StatFields.SLOT_SECONDS] = 0.5;
        PackedStats released = parse("003040400000 80c14170000010000000 00d93f000000");

        assertThat(PackedStats.of(stats)).isEqualTo(released);
        assertThat(released.unpack().values).isEqualTo(stats.values);
    }

    @Test
    void theNumbersOfALaterReleaseAreSkipped() {
        WindowStats stats =
                parse("03f340400000 8bf84170000010000000 00c140000000").unpack();

        assertThat(stats.requests(Outcome.OK)).isEqualTo(2);
        assertThat(Arrays.stream(stats.values).sum()).isEqualTo(2);
    }

    private static int numberOf(int field) {
        WindowStats stats = new WindowStats();
        stats.values[field] = 1;
        return PackedStats.of(stats).bytes().getChar();
    }

    private static PackedStats parse(String hex) {
        return new PackedStats(ByteBuffer.wrap(HexFormat.of().parseHex(hex.replace(" ", ""))));
    }
}
