package dev.glasshive.inference;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;
import org.junit.jupiter.api.Test;

class TensorSpecTest {
    @Test
    void classLabelsAreStringsOrLongs() {
        assertThatThrownBy(() -> new TensorSpec("y", DataType.FP32, null, false, List.of("a", 1L, 0.5)))
                .hasMessage("the class labels of 'y' must be strings or longs");
    }
}
