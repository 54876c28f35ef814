package dev.glasshive.worker.host;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MemoryLedgerTest {
    private static final long MB = 1 << 20;
    private static final SizeEstimate SIZE = new SizeEstimate(50 * MB, 85 * MB, Long.MAX_VALUE);

    private long live = 40 * MB;
    private long freed;
    private final MemoryLedger ledger = new MemoryLedger(() -> freed = 0, () -> live + freed);

    @ParameterizedTest
    @CsvSource({"60, 60", "10, 50", "100, 85", "400, 400"})
    void aLoadThatWasAloneIsCorrectedByWhatItLeftAfterATrim(long grownMb, long chargedMb) {
        MemoryLedger.Charge charge = ledger.begin(SIZE);
        live += grownMb * MB;
        freed += 50 * MB;

        assertThat(charge.settle()).isEqualTo(chargedMb * MB);
    }

    @Test
    void loadsThatOverlapKeepTheirEstimatesAndTheRestShowsAsExcessOnceItLasts() {
        MemoryLedger.Charge first = ledger.begin(SIZE);
        MemoryLedger.Charge second = ledger.begin(SIZE);
        live += 1000 * MB;

        assertThat(List.of(first.settle(), second.settle())).containsOnly(85 * MB);
        assertThat(ledger.excessBytes()).isZero();
        assertThat(ledger.excessBytes()).isBetween(750 * MB, 830 * MB);
    }

    @ParameterizedTest
    @CsvSource({"0, 500", "1, 120", "50, 30"})
    void theProcesssOwnOverheadIsNoExcess(long modelsMb, long overheadMb) {
        ledger.begin(new SizeEstimate(0, modelsMb * MB, Long.MAX_VALUE)).settle();
        live = (64 + modelsMb + overheadMb) * MB;
        assertThat(List.of(ledger.excessBytes(), ledger.excessBytes())).containsOnly(0L);

        MemoryLedger.Charge large = ledger.begin(SIZE);
        live += SIZE.expected();
        large.settle();
        assertThat(List.of(ledger.excessBytes(), ledger.excessBytes())).containsOnly(0L);
    }

    @Test
    void aSmallModelThatTakesMuchMemoryIsStillNoticed() {
        ledger.begin(new SizeEstimate(0, MB, Long.MAX_VALUE)).settle();
        live += 1000 * MB;
        ledger.excessBytes();
        assertThat(ledger.excessBytes()).isBetween(800 * MB, 1000 * MB);
    }

    @Test
    void whatIsFreedIsTrimmed() {
        MemoryLedger.Charge charge = ledger.begin(SIZE);
        charge.settle();
        freed = 50 * MB;

        charge.release();

        assertThat(freed).isZero();
    }
}
