package dev.glasshive.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.common.SettingsException;
import java.util.Optional;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MemoryPlanTest {
    private static final long MB = 1 << 20;

    @Test
    void inEveryContainerTheDefaultsAddUpToLessThanItsLimitOrTheStartIsRefused() {
        Random random = new Random(1);
        int planned = 0;
        for (int i = 0; i < 20_000; i++) {
            long total = 64 * MB + random.nextLong(256 * MB << random.nextInt(10));
            int workers = random.nextInt(5);
            int python = random.nextBoolean() ? 0 : Math.min(8, MemoryPlan.affordablePythonWorkers(total));
            try {
                MemoryPlan plan = plan(total, workers, python, MB << random.nextInt(11));
                assertThat(plan.fits()).as("%s", plan).isTrue();
                assertThat(plan.sum()).isLessThan(total);
                assertThat(plan.models()).isBetween(8 * MB, total / 2);
                planned++;
            } catch (SettingsException tooSmall) {
                long needed = Long.parseLong(tooSmall.getMessage().replaceFirst(".*at least (\\d+)m.*", "$1")) * MB;
                assertThat(needed).isGreaterThan(total);
                assertThat(plan(needed, workers, python, 16 * MB).fits()).isTrue();
            }
        }
        assertThat(planned).isBetween(10_000, 19_999);
    }

    @ParameterizedTest
    @CsvSource({
        "512, 67, 24, 23",
        "1024, 390, 34, 130",
        "2048, 930, 82, 310",
        "4096, 2010, 178, 670",
        "8192, 4096, 256, 2034"
    })
    void hasTheDocumentedParts(long total, long models, long buffers, long runs) {
        assertThat(plan(total * MB, 1, 0, 16 * MB))
                .isEqualTo(new MemoryPlan(total * MB, 1, 0, models * MB, buffers * MB, runs * MB));
    }

    private static MemoryPlan plan(long total, int workers, int python, long largestRequest) {
        return MemoryPlan.of(new MemoryPlan.Given(
                total, true, workers, python, Optional.empty(), Optional.empty(), Optional.empty(), largestRequest));
    }
}
