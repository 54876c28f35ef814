package dev.glasshive.core.execution;

import static dev.glasshive.inference.DataType.BYTES;
import static dev.glasshive.testing.Tensors.shape;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.inference.DataType;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.Tensor;
import dev.glasshive.testing.Tensors;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;

class RowsTest {
    @Property(seed = "1", tries = 300)
    void whatIsJoinedSplitsIntoTheSameTensors(@ForAll DataType type, @ForAll Random random) {
        long width = random.nextInt(4);
        long[] rows = random.longs(1 + random.nextInt(5), 1, 4).toArray();
        List<List<Tensor>> inputs = Arrays.stream(rows)
                .mapToObj(count -> List.of(
                        Tensors.random("a", type, shape(count, width), random),
                        Tensors.random("b", BYTES, shape(count), random)))
                .toList();

        List<Tensor> joined = Rows.join(inputs.stream()
                .map(tensors -> new InferenceRequest(tensors, List.of("y")))
                .toList());

        assertThat(Rows.mismatch(joined, rows)).isNull();
        assertThat(Rows.split(joined, rows)).isEqualTo(inputs);
    }
}
