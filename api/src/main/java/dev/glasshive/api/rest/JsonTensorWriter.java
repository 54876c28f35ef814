package dev.glasshive.api.rest;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.glasshive.common.Text;
import dev.glasshive.core.request.Elements;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Tensor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharacterCodingException;

/** Writes a tensor's {@code data} as one flat list. */
public final class JsonTensorWriter {
    private JsonTensorWriter() {}

    public static void write(JsonGenerator json, Tensor tensor) throws IOException {
        json.writeStartArray();
        for (ByteBuffer data = tensor.data(); data.hasRemaining(); ) {
            writeValue(json, tensor, data);
        }
        json.writeEndArray();
    }

    /** Writes the next value of {@code data}, which is the tensor's. */
    static void writeValue(JsonGenerator json, Tensor tensor, ByteBuffer data) throws IOException {
        DataType type = tensor.type();
        switch (type) {
            case BOOL -> json.writeBoolean(data.get() != 0);
            case FP16, BF16, FP32 -> json.writeNumber((float) Elements.nextFloat(data, type));
            case FP64 -> json.writeNumber(data.getDouble());
            case UINT64 -> json.writeNumber(Long.toUnsignedString(data.getLong()));
            case BYTES -> writeString(json, tensor, Elements.nextBytes(data));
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
