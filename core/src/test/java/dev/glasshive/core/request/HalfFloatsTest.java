package dev.glasshive.core.request;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class HalfFloatsTest {
    @ParameterizedTest
    @CsvSource({
        "FP16, 3c00, 1",
        "FP16, 0001, 5.9604645E-8",
        "FP16, 7bff, 65504",
        "FP16, fc00, -Infinity",
        "BF16, c049, -3.140625"
    })
    void knowsTheStandardsValues(HalfFloats format, String bits, float value) {
        assertThat(format.toFloat((short) Integer.parseInt(bits, 16))).isEqualTo(value);
    }

    @ParameterizedTest
    @EnumSource(HalfFloats.class)
    void everyValueRoundsToItselfAndEveryTieToEven(HalfFloats format) {
        for (short bits = 0; Float.isFinite(format.toFloat((short) (bits + 1))); bits++) {
            double value = format.toFloat(bits);
            double tie = (value + format.toFloat((short) (bits + 1))) / 2;

            assertThat(new int[] {
                        format.fromDouble(value),
                        format.fromDouble(-value) & 0xffff,
                        format.fromDouble(Math.nextDown(tie)),
                        format.fromDouble(tie),
                        format.fromDouble(Math.nextUp(tie))
                    })
                    .isEqualTo(new int[] {bits, bits | 0x8000, bits, bits + (bits & 1), bits + 1});
        }
    }
}
