package dev.glasshive.inference;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;

class CancellationTest {
    @Test
    void itHoldsThoughItsActionThrows() {
        Cancellation cancellation = new Cancellation();
        cancellation.onCancel(() -> {
            throw new IllegalStateException("on purpose");
        });

        assertThatThrownBy(cancellation::cancel).hasMessage("on purpose");

        assertThat(cancellation.isCancelled()).isTrue();
    }
}
