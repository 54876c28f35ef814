package dev.glasshive.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LauncherIT {
    @ParameterizedTest
    @CsvSource({
        "JAVA_OPTS, -XX:+UseTLAB -XX:+DisableExplicitGC, UseSerialGC += true",
        "JAVA_OPTS, -XX:MaxHeapSize=64m, MaxHeapSize += 67108864",
        "JAVA_OPTS, -XX:MaxMetaspaceSize=1g, \\sMetaspaceSize += 67108864",
        "_JAVA_OPTIONS, -XX:+UseG1GC, UseG1GC += true",
        "JAVA_TOOL_OPTIONS, -XX:MaxRAMPercentage=10, MaxRAMPercentage += 10\\.",
    })
    void theUsersOptionsHoldAndDisplaceNoOthers(String variable, String options, String flag) throws IOException {
        try (Program jvm = Glasshive.run(Map.of(variable, options + " -XX:+PrintFlagsFinal"), "--version")) {
            assertThat(jvm.awaitExit()).as(jvm::output).isZero();
            assertThat(jvm.output()).containsPattern(flag);
        }
    }
}
