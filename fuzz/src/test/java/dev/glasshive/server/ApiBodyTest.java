package dev.glasshive.server;

import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.junit.FuzzTest;
import dev.glasshive.core.model.vmodel.VModelUpdate;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.request.JsonFields;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.tenant.FrameworkCall;

class ApiBodyTest {
    @FuzzTest
    void isReadOrRefused(byte[] bytes) {
        try {
            JsonFields body = FrameworkCall.read(bytes).body();
            body.seconds("failover_timeout_seconds", 1000);
            VModelUpdate.read(body, "name");
        } catch (Refusal refusal) {
            assertThat(refusal.outcome()).isEqualTo(Outcome.INVALID);
        }
    }
}
