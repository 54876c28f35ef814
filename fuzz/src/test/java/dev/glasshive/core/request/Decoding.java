package dev.glasshive.core.request;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.core.observe.Outcome;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.TensorSpec;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.stream.Stream;

/** Decodes a body for a model that has an input of each datatype, named as the type is. */
public final class Decoding {
    private static final Contract CONTRACT = Contract.of(
            new Signature(
                    Stream.of(DataType.values())
                            .map(type -> new TensorSpec(type.name(), type, null, type != DataType.FP32, List.of()))
                            .toList(),
                    List.of(new TensorSpec("y", DataType.FP32, null, false, List.of()))),
            Map.of(),
            Optional.empty());

    private Decoding() {}

    /** Checks that a reader gives well-formed tensors or a refusal, and uses memory in proportion to the body. */
    public static void check(byte[] bytes, BiConsumer<Payload, RequestBuilder> reader) {
        try (BufferBudget.Lease lease = new BufferBudget(1024 + 64L * bytes.length).lease()) {
            Payload body = new Payload(lease);
            body.write(bytes, 0, bytes.length);
            RequestBuilder request = new RequestBuilder(CONTRACT, lease);
            reader.accept(body, request);
            assertThat(request.build().inputs())
                    .allMatch(tensor -> tensor.byteSize()
                            >= tensor.elementCount() * tensor.type().width());
        } catch (Refusal refusal) {
            assertThat(refusal.outcome()).as(refusal::getMessage).isEqualTo(Outcome.INVALID);
        }
    }
}
