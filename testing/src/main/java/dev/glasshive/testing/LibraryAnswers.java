package dev.glasshive.testing;

import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Tensor;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Optional;

/**
 * What the training library answers for some rows, as {@code src/main/python/forests.py} records it.
 *
 * @param recipe how the model was trained
 * @param matrix rows with NaN, infinities, bad categories and values on thresholds, as one input
 * @param frame rows as one input for each column, with categories by name, if the file has those names
 * @param refused the same rows, with no outputs, if the file does not have them
 */
public record LibraryAnswers(String recipe, Exchange matrix, Optional<Exchange> frame, Optional<Exchange> refused) {
    private static final JsonMapper JSON = JsonMapper.builder()
            .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
            .build();

    public record Exchange(List<Tensor> inputs, List<Tensor> outputs) {
        public List<String> outputNames() {
            return outputs.stream().map(Tensor::name).toList();
        }

        /**
         * The largest difference between these outputs and the library's, as a share of the library's value or of 1,
         * whichever is more. It is infinite if a name, a type, a shape or a label differs.
         */
        public double differenceFrom(List<Tensor> actual) {
            if (!actual.toString().equals(outputs.toString())) {
                return Double.POSITIVE_INFINITY;
            }
            double largest = 0;
            for (int i = 0; i < outputs.size(); i++) {
                largest = Math.max(largest, difference(outputs.get(i), actual.get(i)));
            }
            return largest;
        }

        /** What rounding may account for, in the type in which the library adds. */
        public double tolerance() {
            return outputs.stream().anyMatch(output -> output.type() == DataType.FP32) ? 2e-6 : 1e-14;
        }
    }

    public static LibraryAnswers parse(byte[] json) {
        try {
            JsonNode answers = JSON.readTree(json);
            return new LibraryAnswers(
                    answers.path("recipe").asText(),
                    exchange(answers.path("matrix")),
                    answers.optional("frame").map(LibraryAnswers::exchange),
                    answers.optional("refused").map(LibraryAnswers::exchange));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static Exchange exchange(JsonNode node) {
        return new Exchange(
                node.path("inputs").valueStream().map(LibraryAnswers::tensor).toList(),
                node.path("outputs").valueStream().map(LibraryAnswers::tensor).toList());
    }

    private static Tensor tensor(JsonNode node) {
        DataType type = DataType.valueOf(node.path("datatype").asText());
        JsonNode values = node.path("data");
        ByteBuffer data;
        if (type == DataType.BYTES) {
            data = Tensors.strings(
                            "", values.valueStream().map(JsonNode::asText).toArray(String[]::new))
                    .data();
        } else {
            data = ByteBuffer.allocate(values.size() * type.width()).order(ByteOrder.LITTLE_ENDIAN);
            for (JsonNode value : values) {
                switch (type) {
                    case FP32 -> data.putFloat(value.floatValue());
                    case FP64 -> data.putDouble(value.doubleValue());
                    case INT32 -> data.putInt(value.intValue());
                    default -> data.putLong(value.longValue());
                }
            }
            data.flip();
        }
        long[] shape =
                node.path("shape").valueStream().mapToLong(JsonNode::asLong).toArray();
        return new Tensor(node.path("name").asText(), type, shape, data);
    }

    private static double difference(Tensor expected, Tensor actual) {
        boolean floats = expected.type() == DataType.FP32;
        if (!floats && expected.type() != DataType.FP64) {
            return expected.equals(actual) ? 0 : Double.POSITIVE_INFINITY;
        }
        double largest = 0;
        ByteBuffer found = actual.data();
        for (ByteBuffer wanted = expected.data(); wanted.hasRemaining(); ) {
            double a = floats ? wanted.getFloat() : wanted.getDouble();
            double b = floats ? found.getFloat() : found.getDouble();
            double share = Double.compare(a, b) == 0 ? 0 : Math.abs(a - b) / Math.max(1, Math.abs(a));
            largest = Math.max(largest, Double.isNaN(share) ? Double.POSITIVE_INFINITY : share);
        }
        return largest;
    }
}
