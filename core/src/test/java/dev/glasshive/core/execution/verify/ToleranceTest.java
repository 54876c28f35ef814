package dev.glasshive.core.execution.verify;

import static dev.glasshive.testing.Tensors.floats;
import static dev.glasshive.testing.Tensors.longs;
import static dev.glasshive.testing.Tensors.shape;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.Tensor;
import dev.glasshive.testing.Tensors;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ToleranceTest {
    @ParameterizedTest
    @CsvSource({
        "1, 1.00005, 1, true",
        "1, 1.001, 1, false",
        "0, 0.000005, 1, true",
        "0, 0.000005, 0.001, false",
        "NaN, NaN, 1, true",
        "NaN, 1, 1, false",
        "Infinity, -Infinity, 1, false"
    })
    void floatsMayDifferInTheirLastDigits(float alone, float merged, double scale, boolean same) {
        assertThat(Tolerance.difference(floats("y", shape(1), alone), floats("y", shape(1), merged), scale) == null)
                .isEqualTo(same);
    }

    @Test
    void aHugeValueDoesNotExcuseItsNeighbours() {
        assertThat(Tolerance.scale(floats("y", shape(3), 1e12f, Float.NaN, 1))).isEqualTo(100);
    }

    @Test
    void integersAndStringsMustBeEqual() {
        assertThat(Tolerance.difference(longs("y", shape(1), 1L << 60), longs("y", shape(1), (1L << 60) + 1), 100))
                .isNotNull();
        assertThat(Tolerance.difference(Tensors.strings("y", "a"), Tensors.strings("y", "A"), 100))
                .isNotNull();
    }

    @Test
    void onlyClearlyDifferentRequestsAreVaried() {
        assertThat(areVaried(floats("x", shape(1), 1), floats("x", shape(2), 1, 1)))
                .isFalse();
        assertThat(areVaried(floats("x", shape(2), 1, 2), floats("x", shape(2), 1, 2)))
                .isFalse();
        assertThat(areVaried(floats("x", shape(1), 1), floats("x", shape(1), 1.000001f)))
                .isFalse();
        assertThat(areVaried(floats("x", shape(1), 1), floats("x", shape(2), 1, 2)))
                .isTrue();
    }

    private static boolean areVaried(Tensor... inputs) {
        return Tolerance.varies(
                Arrays.stream(inputs)
                        .map(input -> new InferenceRequest(List.of(input), List.of("y")))
                        .toList(),
                0);
    }
}
