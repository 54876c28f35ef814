package dev.glasshive.core.request;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.common.SystemTimers;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.inference.Column;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.Tensor;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.metrics.Clock;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.stream.Stream;

/** Decodes a body for several models: one with an input of each datatype, named as the type is, and two with a matrix. */
public final class Decoding {
    private static final List<TensorSpec> OUTPUTS = List.of(new TensorSpec("y", DataType.FP32, null, false, List.of()));
    private static final Signature EACH_TYPE = new Signature(
            Stream.of(DataType.values())
                    .map(type -> new TensorSpec(type.name(), type, null, type != DataType.FP32, List.of()))
                    .toList(),
            OUTPUTS);
    private static final Signature NAMED_COLUMNS = new Signature(
            List.of(new TensorSpec("x", DataType.FP32, List.of(TensorSpec.FREE, 3L), false, List.of())),
            OUTPUTS,
            List.of(
                    new Column("a", List.of()),
                    new Column("b", List.of("red", "green")),
                    new Column("c", List.of(10L, 0.5, true))));
    private static final Signature UNNAMED_COLUMNS = new Signature(
            List.of(new TensorSpec("x", DataType.INT16, List.of(TensorSpec.FREE, TensorSpec.FREE), false, List.of())),
            OUTPUTS);
    private static final List<Contract> CONTRACTS = List.of(
            new Contract(EACH_TYPE, Map.of(), false, 0, InputRules.STRICT),
            new Contract(EACH_TYPE, Map.of(), false, 0, InputRules.CONVERT),
            new Contract(NAMED_COLUMNS, Map.of(), true, 0, InputRules.CONVERT),
            new Contract(UNNAMED_COLUMNS, Map.of(), true, 4, InputRules.CONVERT_DATA_FRAMES));

    private static final Clock CLOCK = new SystemTimers();

    private Decoding() {}

    /** Checks that a reader gives the model's own tensors or a refusal, and uses memory in proportion to the body. */
    public static void check(byte[] bytes, BiConsumer<Payload, RequestBuilder> reader) {
        for (Contract contract : CONTRACTS) {
            try (BufferBudget.Lease lease = new BufferBudget(1024 + 64L * bytes.length, CLOCK).lease()) {
                Payload body = new Payload(lease);
                body.write(bytes, 0, bytes.length);
                RequestBuilder request = new RequestBuilder(contract, lease, false);
                reader.accept(body, request);
                assertThat(request.build().inputs()).allMatch(tensor -> fits(tensor, contract.signature()));
            } catch (Refusal refusal) {
                assertThat(refusal.outcome()).as(refusal::getMessage).isEqualTo(Outcome.INVALID);
            }
        }
    }

    private static boolean fits(Tensor tensor, Signature signature) {
        TensorSpec spec = signature.input(tensor.name());
        return spec != null
                && spec.type() == tensor.type()
                && spec.admits(tensor.shape())
                && tensor.byteSize() >= tensor.elementCount() * tensor.type().width();
    }
}
