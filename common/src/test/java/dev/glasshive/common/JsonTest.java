package dev.glasshive.common;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class JsonTest {
    private record Sample(String forModel, Double p99Seconds, String absent, List<Long> shape) {
        public boolean isHelper() {
            return true;
        }
    }

    @Test
    void aRecordHasOnlyItsComponentsInSnakeCaseAndNoNulls() {
        byte[] text = Json.bytes(Json.of(new Sample("😀", Double.NaN, null, List.of(1L))));
        assertThat(new String(text, UTF_8)).isEqualTo("{\"for_model\":\"😀\",\"p99_seconds\":\"NaN\",\"shape\":[1]}");
    }
}
