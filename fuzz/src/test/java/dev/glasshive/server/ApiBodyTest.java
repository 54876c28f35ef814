package dev.glasshive.server;

import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.junit.FuzzTest;
import dev.glasshive.server.frameworks.FrameworkCall;
import dev.glasshive.server.request.JsonFields;
import dev.glasshive.server.request.Refusal;
import dev.glasshive.server.support.Outcome;
import dev.glasshive.server.vmodels.Wish;

class ApiBodyTest {
    @FuzzTest
    void isReadOrRefused(byte[] bytes) {
        try {
            JsonFields body = FrameworkCall.read(bytes).body();
            body.seconds("failover_timeout_seconds", 1000);
            Wish.read(body, "name");
        } catch (Refusal refusal) {
            assertThat(refusal.outcome()).isEqualTo(Outcome.INVALID);
        }
    }
}
