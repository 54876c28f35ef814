package dev.glasshive.api.rest;

import com.fasterxml.jackson.core.JsonGenerator;
import com.google.protobuf.Descriptors.EnumValueDescriptor;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import dev.glasshive.api.http.Reply;
import dev.glasshive.common.Json;
import java.io.IOException;
import java.util.List;

/**
 * Writes a protobuf message as Triton does: every field under its own name, defaults included. Protobuf's own printer
 * would put 64-bit numbers in quotes.
 */
record MessageWriter(Message message) implements Json.Content {
    static Reply reply(Message message) {
        return Reply.json(200, new MessageWriter(message));
    }

    @Override
    public void writeTo(JsonGenerator json) throws IOException {
        json.writeStartObject();
        for (FieldDescriptor field : message.getDescriptorForType().getFields()) {
            if (!field.hasPresence() || message.hasField(field)) {
                json.writeFieldName(field.getName());
                writeField(json, field, message.getField(field));
            }
        }
        json.writeEndObject();
    }

    private static void writeField(JsonGenerator json, FieldDescriptor field, Object value) throws IOException {
        if (field.isMapField()) {
            FieldDescriptor keys = field.getMessageType().findFieldByName("key");
            FieldDescriptor values = field.getMessageType().findFieldByName("value");
            json.writeStartObject();
            for (Object entry : (List<?>) value) {
                json.writeFieldName(((Message) entry).getField(keys).toString());
                writeValue(json, values, ((Message) entry).getField(values));
            }
            json.writeEndObject();
        } else if (field.isRepeated()) {
            json.writeStartArray();
            for (Object item : (List<?>) value) {
                writeValue(json, field, item);
            }
            json.writeEndArray();
        } else {
            writeValue(json, field, value);
        }
    }

    private static void writeValue(JsonGenerator json, FieldDescriptor field, Object value) throws IOException {
        switch (field.getType()) {
            case MESSAGE -> new MessageWriter((Message) value).writeTo(json);
            case ENUM -> json.writeString(((EnumValueDescriptor) value).getName());
            case UINT64 -> json.writeNumber(Long.toUnsignedString((Long) value));
            case UINT32 -> json.writeNumber(Integer.toUnsignedLong((Integer) value));
            default -> json.writeObject(value);
        }
    }
}
