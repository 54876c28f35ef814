package dev.glasshive.onnx;

import ai.onnxruntime.TensorInfo.OnnxTensorType;
import dev.glasshive.inference.DataType;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/** ONNX's numbers for element types. */
final class ElementTypes {
    /** The types' names, indexed by number. Messages use them for types that are not a {@link DataType}. */
    private static final List<String> NAMES = List.of(
            "UNDEFINED",
            "FP32",
            "UINT8",
            "INT8",
            "UINT16",
            "INT16",
            "INT32",
            "INT64",
            "BYTES",
            "BOOL",
            "FP16",
            "FP64",
            "UINT32",
            "UINT64",
            "COMPLEX64",
            "COMPLEX128",
            "BF16",
            "FLOAT8E4M3FN",
            "FLOAT8E4M3FNUZ",
            "FLOAT8E5M2",
            "FLOAT8E5M2FNUZ",
            "UINT4",
            "INT4",
            "FLOAT4E2M1",
            "FLOAT8E8M0",
            "UINT2",
            "INT2");

    private static final int[] NUMBERS = Arrays.stream(DataType.values())
            .mapToInt(type -> NAMES.indexOf(type.name()))
            .toArray();

    private static final int[] BINDING_NUMBERS = Arrays.stream(DataType.values())
            .mapToInt(type -> OnnxTensorType.valueOf("ONNX_TENSOR_ELEMENT_DATA_TYPE_" + bindingName(type)).value)
            .toArray();

    private ElementTypes() {}

    /** The Java binding numbers the types in an order of its own. */
    static int bindingNumber(DataType type) {
        return BINDING_NUMBERS[type.ordinal()];
    }

    static int number(DataType type) {
        return NUMBERS[type.ordinal()];
    }

    static Optional<DataType> dataType(int number) {
        return Arrays.stream(DataType.values())
                .filter(type -> number(type) == number)
                .findFirst();
    }

    static String name(int number) {
        return number >= 0 && number < NAMES.size() ? NAMES.get(number) : "number " + number;
    }

    private static String bindingName(DataType type) {
        return switch (type) {
            case FP16 -> "FLOAT16";
            case BF16 -> "BFLOAT16";
            case FP32 -> "FLOAT";
            case FP64 -> "DOUBLE";
            case BYTES -> "STRING";
            default -> type.name();
        };
    }
}
