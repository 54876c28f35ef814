package dev.glasshive.api.rest;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.glasshive.common.Json;
import dev.glasshive.inference.Tensor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;

/**
 * Writes the {@code predictions} of KServe's V1 protocol. One output is its values, nested by its shape. Several are an
 * object for each row or, if they do not have the same rows, one object.
 */
record V1ReplyWriter(List<Tensor> outputs) implements Json.Content {
    @Override
    public void writeTo(JsonGenerator json) throws IOException {
        List<ByteBuffer> values = outputs.stream().map(Tensor::data).toList();
        json.writeStartObject();
        json.writeFieldName("predictions");
        if (outputs.size() == 1) {
            writeNested(json, outputs.get(0), values.get(0), 0);
        } else if (haveSameRows()) {
            json.writeStartArray();
            for (long row = 0; row < outputs.get(0).dimension(0); row++) {
                writeObject(json, values, 1);
            }
            json.writeEndArray();
        } else {
            writeObject(json, values, 0);
        }
        json.writeEndObject();
    }

    private boolean haveSameRows() {
        return !outputs.isEmpty()
                && outputs.stream()
                        .allMatch(output -> output.rank() > 0
                                && output.dimension(0) == outputs.get(0).dimension(0));
    }

    private void writeObject(JsonGenerator json, List<ByteBuffer> values, int axis) throws IOException {
        json.writeStartObject();
        for (int i = 0; i < outputs.size(); i++) {
            json.writeFieldName(outputs.get(i).name());
            writeNested(json, outputs.get(i), values.get(i), axis);
        }
        json.writeEndObject();
    }

    private static void writeNested(JsonGenerator json, Tensor output, ByteBuffer values, int axis) throws IOException {
        // The V2 protocol has predict as a column, where the libraries and KServe's servers give a flat list.
        boolean isColumn = axis == 1
                && output.rank() == 2
                && output.dimension(1) == 1
                && output.name().equals("predict");
        if (axis == output.rank() || isColumn) {
            JsonTensorWriter.writeValue(json, output, values);
            return;
        }
        json.writeStartArray();
        for (long i = 0; i < output.dimension(axis); i++) {
            writeNested(json, output, values, axis + 1);
        }
        json.writeEndArray();
    }
}
