package dev.glasshive.core.request;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.glasshive.common.Text;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Tensor;
import dev.glasshive.inference.TensorSpec;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.nio.ByteBuffer;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;

/** Triton's classification extension: an output's highest values, each as {@code value:index[:label]}. */
public final class Classification {
    public static final String PARAMETER = "classification";

    private static final long MAX_RESULTS = 1_000_000;

    private final Contract contract;
    private final Map<String, Long> counts = new HashMap<>();

    Classification(Contract contract) {
        this.contract = contract;
    }

    void ask(String output, long count) {
        if (count < 0) {
            throw invalid(output, "expected 0 or more, found " + count);
        }
        if (!contract.signature().open()) {
            checkType(
                    output, requireNonNull(contract.signature().output(output)).type());
        }
        counts.put(output, count);
    }

    List<Tensor> apply(List<Tensor> outputs, BufferBudget.Lease lease) {
        return outputs.stream()
                .map(output -> counts.containsKey(output.name()) ? classify(output, lease) : output)
                .toList();
    }

    private Tensor classify(Tensor output, BufferBudget.Lease lease) {
        // With an open signature, the type is known only now.
        checkType(output.name(), output.type());
        boolean batched = contract.batched() && output.rank() > 0;
        long rows = batched ? output.dimension(0) : 1;
        int classes = rows == 0 ? 0 : (int) (output.elementCount() / rows);
        int count = (int) Math.min(requireNonNull(counts.get(output.name())), classes);
        if (rows * count > MAX_RESULTS) {
            throw invalid(output.name(), "it would give " + rows * count + " results, and the limit is " + MAX_RESULTS);
        }
        List<String> labels = labelsOf(output.name());
        IndexedElements values = new IndexedElements(output.data(), output.type());
        Payload results = new Payload(lease);
        for (int row = 0; count > 0 && row < rows; row++) {
            int first = row * classes;
            for (int index : values.highest(first, classes, count)) {
                String label = index < labels.size() && !labels.get(index).isEmpty() ? ":" + labels.get(index) : "";
                byte[] text = (values.text(first + index) + ":" + index + label).getBytes(UTF_8);
                results.extend(Integer.BYTES + text.length).putInt(text.length).put(text);
            }
        }
        return new Tensor(
                output.name(), DataType.BYTES, batched ? new long[] {rows, count} : new long[] {count}, results.view());
    }

    private List<String> labelsOf(String output) {
        TensorSpec spec = contract.signature().output(output);
        List<String> own = spec == null
                ? List.of()
                : spec.classLabels().stream().map(String::valueOf).toList();
        return contract.labels().getOrDefault(output, own);
    }

    private static void checkType(String output, DataType type) {
        if (type == DataType.BYTES || type == DataType.BOOL) {
            throw invalid(output, "it needs numbers, and the output is " + type);
        }
    }

    private static Refusal invalid(String output, String problem) {
        return Refusal.invalid("output " + Text.quote(output) + ", " + PARAMETER + ": " + problem);
    }

    /** A tensor's elements by index. */
    private record IndexedElements(ByteBuffer data, DataType type) {
        /** Returns the indices, relative to {@code first}, of the highest values. Ties go by index, and NaN is last. */
        int[] highest(int first, int length, int count) {
            Comparator<Integer> rising = (a, b) -> {
                int byValue = Long.compare(rank(first + a), rank(first + b));
                return byValue == 0 ? Integer.compare(b, a) : byValue;
            };
            PriorityQueue<Integer> best = new PriorityQueue<>(count + 1, rising);
            for (int index = 0; index < length; index++) {
                if (best.size() < count || rank(first + index) > rank(first + best.element())) {
                    best.add(index);
                }
                if (best.size() > count) {
                    best.remove();
                }
            }
            int[] indices = new int[count];
            for (int i = count - 1; i >= 0; i--) {
                indices[i] = best.remove();
            }
            return indices;
        }

        /** Formats an element as C's {@code %f} and {@code %d} do. */
        String text(int index) {
            if (!type.isFloatingPoint()) {
                long value = Elements.nextInteger(at(index), type);
                return type == DataType.UINT64 ? Long.toUnsignedString(value) : Long.toString(value);
            }
            double value = Elements.nextFloat(at(index), type);
            if (Double.isNaN(value)) {
                return "nan";
            }
            String sign = Double.doubleToLongBits(value) < 0 ? "-" : "";
            return sign
                    + (Double.isInfinite(value)
                            ? "inf"
                            : new BigDecimal(Math.abs(value))
                                    .setScale(6, RoundingMode.HALF_EVEN)
                                    .toPlainString());
        }

        /** Returns a key that sorts in the order of the values. */
        private long rank(int index) {
            if (!type.isFloatingPoint()) {
                return Elements.nextInteger(at(index), type) ^ (type == DataType.UINT64 ? Long.MIN_VALUE : 0);
            }
            double value = Elements.nextFloat(at(index), type);
            long magnitude = Double.doubleToLongBits(Math.abs(value));
            return Double.isNaN(value) ? Long.MIN_VALUE : value < 0 ? -magnitude : magnitude;
        }

        private ByteBuffer at(int index) {
            return data.position(index * type.width());
        }
    }
}
