package dev.glasshive.testing;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnknownFieldSet;

/** A protobuf message put together by field number. */
final class ProtoMessage {
    private final UnknownFieldSet.Builder fields = UnknownFieldSet.newBuilder();

    ProtoMessage number(int field, long value) {
        fields.mergeField(
                field, UnknownFieldSet.Field.newBuilder().addVarint(value).build());
        return this;
    }

    ProtoMessage real(int field, float value) {
        fields.mergeField(
                field,
                UnknownFieldSet.Field.newBuilder()
                        .addFixed32(Float.floatToRawIntBits(value))
                        .build());
        return this;
    }

    ProtoMessage bytes(int field, ByteString value) {
        fields.mergeLengthDelimitedField(field, value);
        return this;
    }

    ProtoMessage text(int field, String value) {
        return bytes(field, ByteString.copyFromUtf8(value));
    }

    ProtoMessage message(int field, ProtoMessage value) {
        return bytes(field, value.toByteString());
    }

    ByteString toByteString() {
        return fields.build().toByteString();
    }
}
