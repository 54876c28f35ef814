package dev.glasshive.api.grpc;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.UnsafeByteOperations;
import dev.glasshive.api.grpc.wire.InferTensorContents;
import dev.glasshive.common.Text;
import dev.glasshive.core.request.Elements;
import dev.glasshive.core.request.TensorWriter;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Tensor;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Optional;

/** The lists of InferTensorContents, and the datatypes that each carries. FP16 and BF16 have none. */
enum TypedContents {
    BOOL(InferTensorContents.BOOL_CONTENTS_FIELD_NUMBER),
    INT(InferTensorContents.INT_CONTENTS_FIELD_NUMBER),
    INT64(InferTensorContents.INT64_CONTENTS_FIELD_NUMBER),
    UINT(InferTensorContents.UINT_CONTENTS_FIELD_NUMBER),
    UINT64(InferTensorContents.UINT64_CONTENTS_FIELD_NUMBER),
    FP32(InferTensorContents.FP32_CONTENTS_FIELD_NUMBER),
    FP64(InferTensorContents.FP64_CONTENTS_FIELD_NUMBER),
    BYTES(InferTensorContents.BYTES_CONTENTS_FIELD_NUMBER);

    final int field;

    TypedContents(int field) {
        this.field = field;
    }

    static Optional<TypedContents> of(DataType type) {
        return switch (type) {
            case BOOL -> Optional.of(BOOL);
            case INT8, INT16, INT32 -> Optional.of(INT);
            case INT64 -> Optional.of(INT64);
            case UINT8, UINT16, UINT32 -> Optional.of(UINT);
            case UINT64 -> Optional.of(UINT64);
            case FP32 -> Optional.of(FP32);
            case FP64 -> Optional.of(FP64);
            case BYTES -> Optional.of(BYTES);
            case FP16, BF16 -> Optional.empty();
        };
    }

    static InferTensorContents write(Tensor tensor) {
        InferTensorContents.Builder contents = InferTensorContents.newBuilder();
        DataType type = tensor.type();
        TypedContents kind = of(type).orElseThrow();
        for (ByteBuffer data = tensor.data(); data.hasRemaining(); ) {
            switch (kind) {
                case BOOL -> contents.addBoolContents(data.get() != 0);
                case INT -> contents.addIntContents((int) Elements.nextInteger(data, type));
                case INT64 -> contents.addInt64Contents(data.getLong());
                case UINT -> contents.addUintContents((int) Elements.nextInteger(data, type));
                case UINT64 -> contents.addUint64Contents(data.getLong());
                case FP32 -> contents.addFp32Contents(data.getFloat());
                case FP64 -> contents.addFp64Contents(data.getDouble());
                case BYTES -> contents.addBytesContents(UnsafeByteOperations.unsafeWrap(Elements.nextBytes(data)));
            }
        }
        return contents.build();
    }

    String fieldName() {
        return Text.lowerCase(this) + "_contents";
    }

    void readValue(CodedInputStream in, TensorWriter values) throws IOException {
        switch (this) {
            case BOOL -> values.putInteger(in.readBool() ? 1 : 0);
            case INT -> values.putInteger(in.readInt32());
            case UINT -> values.putInteger(Integer.toUnsignedLong(in.readUInt32()));
            case INT64, UINT64 -> values.putBits(in.readInt64());
            case FP32 -> values.putBits(in.readFixed32());
            case FP64 -> values.putBits(in.readFixed64());
            case BYTES -> values.putBytes(in.readByteBuffer());
        }
    }
}
