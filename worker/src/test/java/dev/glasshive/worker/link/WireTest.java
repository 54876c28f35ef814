package dev.glasshive.worker.link;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glasshive.common.FileStamp;
import dev.glasshive.inference.Column;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.worker.host.ModelFacts;
import dev.glasshive.worker.link.wire.Headers.LoadReply;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;

class WireTest {
    @Test
    void aSignatureKeepsItsColumnsAndOptionalOutputs() throws IOException {
        Signature signature = new Signature(
                List.of(new TensorSpec("x", DataType.FP32, List.of(-1L, 2L), false, List.of())),
                List.of(new TensorSpec("y", DataType.FP32, null, true, List.of())),
                List.of(
                        new Column("a", List.of()),
                        new Column("c", List.of(), "Lost"),
                        new Column("b", List.of("", "1", 1L, 1.0, true))));
        ModelFacts facts = new ModelFacts(signature, Map.of(), Optional.empty(), new FileStamp("s"), 1);

        LoadReply reply = LoadReply.parseFrom(Wire.replyOf(facts).build().toByteArray());

        assertThat(Wire.factsOf(reply).signature()).isEqualTo(signature);
    }

    @Property(tries = 200, seed = "1")
    void parametersKeepTheirTypes(
            @ForAll String text, @ForAll long integer, @ForAll double real, @ForAll boolean flag) {
        Map<String, Object> parameters = Map.of("s" + text, text, "i", integer, "d", real, "b", flag);

        assertThat(WireParameters.read(WireParameters.write(parameters))).isEqualTo(parameters);
    }

    @Test
    void nestedValuesKeepTheirDigitsAndOrder() {
        String text =
                "{\"z\":{\"b\":[1.0,-0.0,1e400,null,NaN,\"é😀\"],\"a\":{}},\"big\":18446744073709551616,\"n\":-Infinity}";

        assertThat(WireParameters.write(WireParameters.read(text))).isEqualTo(text);
    }

    @Test
    void parametersAreOneObject() {
        assertThat(WireParameters.read("{\"a\": null}")).isEmpty();
        assertThatThrownBy(() -> WireParameters.read("[1]")).hasMessageContaining("not a JSON object");
        assertThatThrownBy(() -> WireParameters.read("{}{}")).hasMessageContaining("go on after");
        assertThatThrownBy(() -> WireParameters.read("{\"a\": [1")).hasMessageContaining("not valid JSON");
    }
}
