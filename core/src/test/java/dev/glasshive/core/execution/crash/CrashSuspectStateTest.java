package dev.glasshive.core.execution.crash;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CrashSuspectStateTest {
    @ParameterizedTest
    @CsvSource({
        "CRASH, BRIEF",
        "CRASH CRASH-alone, blamed",
        "CRASH CRASH, FULL",
        "CRASH CRASH CRASH CRASH-alone, blamed",
        "CRASH NONE-alone NONE, BRIEF",
        "CRASH KILL-alone, FULL",
        "KILL, NONE",
        "KILL KILL KILL-alone, FULL",
        "KILL KILL KILL-alone KILL-alone, blamed"
    })
    void deathsLeadTo(String deaths, String expected) {
        CrashSuspectState suspectState = new CrashSuspectState();
        boolean blamed = false;
        for (String death : deaths.split(" ")) {
            assertThat(blamed).isFalse();
            blamed = suspectState.isProvenBy(new WorkerLoss(
                    "", WorkerLoss.Involvement.valueOf(death.split("-")[0]), death.endsWith("alone"), 0));
        }
        assertThat(blamed ? "blamed" : suspectState.isolation().name()).isEqualTo(expected);
    }
}
