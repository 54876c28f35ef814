package dev.glasshive.core.execution.crash;

import static dev.glasshive.testing.Tensors.longs;
import static dev.glasshive.testing.Tensors.shape;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.core.request.RequestForm;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.JsonValue;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.Tensor;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class BlamedPayloadsTest {
    private static final long MINUTE = TimeUnit.MINUTES.toNanos(1);

    private final BlamedPayloads blamed = new BlamedPayloads();

    @Test
    void onlyThreeDifferentPayloadsWithinFiveMinutesQuarantine() {
        assertThat(List.of(add(1, 0), add(1, 1), add(1, 2), add(2, 3), add(3, 6), add(4, 7)))
                .containsExactly(false, false, false, false, false, true);
    }

    @Test
    void theOldestPayloadIsForgottenPastTheLimit() {
        IntStream.rangeClosed(0, 256).forEach(value -> add(value, 0));

        assertThat(Stream.of(0, 1, 256, 257).map(value -> blamed.contains(request(value), RequestForm.FIXED)))
                .containsExactly(false, true, true, false);
    }

    @Test
    void killsExcuseAPayloadOnce() {
        assertThat(Stream.of(1, 2, 1).map(value -> blamed.recordFirstKill(request(value), RequestForm.FIXED)))
                .containsExactly(true, true, false);
    }

    @Test
    void theHashForAFixedSignatureIsThatOfEarlierReleases() {
        // printf 'x INT64[1] 8\1\0\0\0\0\0\0\0' | sha256sum
        assertThat(BlamedPayloads.hashOf(request(1), RequestForm.FIXED))
                .isEqualTo("c7bf6334415d24040c9472ed56c538c4338f4f1eafc5b4b9bfaf74b201f448f1");
    }

    @Test
    void theHashForAnOpenSignatureCoversParametersAndOutputs() {
        Signature open = new Signature(List.of(), List.of(), List.of(), true);
        List<Tensor> inputs = request(1).inputs();

        assertThat(Stream.of(
                                request(1),
                                request(2),
                                new InferenceRequest(inputs, List.of()),
                                new InferenceRequest(inputs, List.of("y"), Map.of("p", "1"), List.of(), ""),
                                new InferenceRequest(inputs, List.of("y"), Map.of("p", 1L), List.of(), ""),
                                new InferenceRequest(inputs, List.of("y"), Map.of("p", "[1]"), List.of(), ""),
                                new InferenceRequest(
                                        inputs, List.of("y"), Map.of("p", new JsonValue("[1]")), List.of(), ""),
                                new InferenceRequest(inputs, List.of("y"), Map.of(), List.of(Map.of("p", 1L)), ""),
                                new InferenceRequest(
                                        List.of(inputs.get(0).withParameters(Map.of("p", "1"))), List.of("y")))
                        .map(request -> BlamedPayloads.hashOf(request, RequestForm.of(request, open))))
                .doesNotHaveDuplicates();
    }

    @Test
    void theIdIsNoPartOfTheHash() {
        Signature open = new Signature(List.of(), List.of(), List.of(), true);
        InferenceRequest named = new InferenceRequest(request(1).inputs(), List.of("y"), Map.of(), List.of(), "r1");

        assertThat(BlamedPayloads.hashOf(named, RequestForm.of(named, open)))
                .isEqualTo(BlamedPayloads.hashOf(request(1), RequestForm.of(request(1), open)));
    }

    private boolean add(long value, long minute) {
        return blamed.add(request(value), RequestForm.FIXED, minute * MINUTE);
    }

    private static InferenceRequest request(long value) {
        return new InferenceRequest(List.of(longs("x", shape(1), value)), List.of("y"));
    }
}
