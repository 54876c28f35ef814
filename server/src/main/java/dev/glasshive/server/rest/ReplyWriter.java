package dev.glasshive.server.rest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.Tensor;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.server.repository.ModelSource;
import dev.glasshive.server.request.Refusal;
import dev.glasshive.server.service.ModelMetadata;
import dev.glasshive.server.support.Elements;
import dev.glasshive.server.support.Json;
import dev.glasshive.server.support.Text;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.List;

/** Writes the JSON of an inference reply. Binary outputs are named in it, and their bytes follow it. */
record ReplyWriter(ModelSource model, Signature signature, ReplyOptions options, List<Tensor> outputs)
        implements Json.Content {
    @Override
    public void writeTo(JsonGenerator json) throws IOException {
        json.writeStartObject();
        json.writeStringField("model_name", model.name());
        json.writeStringField("model_version", model.versionName());
        if (options.id != null) {
            json.writeStringField("id", options.id);
        }
        json.writeArrayFieldStart("outputs");
        for (Tensor output : outputs) {
            writeOutput(json, output);
        }
        json.writeEndArray();
        json.writeEndObject();
    }

    private void writeOutput(JsonGenerator json, Tensor output) throws IOException {
        json.writeStartObject();
        json.writeStringField("name", output.name());
        json.writeStringField("datatype", output.type().name());
        json.writeFieldName("shape");
        json.writeArray(output.shape(), 0, output.rank());
        TensorSpec spec = requireNonNull(signature.output(output.name()));
        boolean binary = options.isBinary(output.name());
        boolean labelled = ModelMetadata.hasClassLabels(output, spec);
        if (binary || labelled) {
            json.writeObjectFieldStart("parameters");
            if (binary) {
                json.writeNumberField("binary_data_size", output.byteSize());
            }
            if (labelled) {
                json.writeStringField(ModelMetadata.CLASS_LABELS, ModelMetadata.classLabelsOf(spec));
            }
            json.writeEndObject();
        }
        if (!binary) {
            json.writeArrayFieldStart("data");
            for (ByteBuffer data = output.data(); data.hasRemaining(); ) {
                writeValue(json, output, data);
            }
            json.writeEndArray();
        }
        json.writeEndObject();
    }

    private static void writeValue(JsonGenerator json, Tensor output, ByteBuffer data) throws IOException {
        DataType type = output.type();
        switch (type) {
            case BOOL -> json.writeBoolean(data.get() != 0);
            case FP16, BF16, FP32 -> json.writeNumber((float) Elements.nextFloat(data, type));
            case FP64 -> json.writeNumber(data.getDouble());
            case UINT64 -> json.writeNumber(Long.toUnsignedString(data.getLong()));
            case BYTES -> writeString(json, output, Elements.nextBytes(data));
            default -> json.writeNumber(Elements.nextInteger(data, type));
        }
    }

    private static void writeString(JsonGenerator json, Tensor output, ByteBuffer value) throws IOException {
        try {
            CharBuffer text = UTF_8.newDecoder().decode(value);
            json.writeString(text.array(), 0, text.limit());
        } catch (CharacterCodingException e) {
            throw Refusal.invalid("output " + Text.quote(output.name())
                    + " holds bytes that are not UTF-8, which JSON cannot carry; ask for it with binary_data");
        }
    }
}
