package dev.glasshive.core.model.rollout;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.core.request.Call;
import dev.glasshive.core.request.CallFixture;
import java.time.Duration;
import org.junit.jupiter.api.Test;

class TallyTest {
    @Test
    void theWayToAnotherNodeIsNotHeldAgainstAVersion() {
        CallFixture fixture = new CallFixture();
        Call call = fixture.begin(1, 1).call;
        call.enter(Stage.TRANSPORT, fixture.timers.nanoTime());
        fixture.timers.advance(Duration.ofMillis(5));
        call.divideTransport(fixture.timers.nanoTime(), timeline -> timeline.reassign(Stage.COMPUTE, 2_000_000));
        call.succeed(0);

        assertThat(Tally.Result.of(call, false).nanos()).isEqualTo(2_000_000);
    }
}
