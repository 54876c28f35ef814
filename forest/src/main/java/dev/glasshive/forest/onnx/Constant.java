package dev.glasshive.forest.onnx;

import dev.glasshive.forest.engine.ForestBuilder;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.ModelException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;

/** A TensorProto of numbers. Its integers serve as indices and shapes, so doubles hold them well enough. */
@SuppressWarnings("ArrayRecordComponent") // may be large, and is never compared
record Constant(DataType type, List<Long> shape, double[] values) {
    private static final int DIMS = 1;
    private static final int DATA_TYPE = 2;
    private static final int FLOAT_DATA = 4;
    private static final int INT32_DATA = 5;
    private static final int INT64_DATA = 7;
    static final int NAME = 8;
    private static final int RAW_DATA = 9;
    private static final int DOUBLE_DATA = 10;
    private static final int DOC = 12;
    private static final int DATA_LOCATION = 14;

    static Constant read(ProtoMessage tensor) throws IOException, ModelException {
        if (tensor.number(DATA_LOCATION, 0) != 0) {
            throw new ModelException("it has external data, which is not supported");
        }
        DataType type = typeOf(tensor.number(DATA_TYPE, 0));
        List<Long> shape = tensor.numbers(DIMS);
        long count = 1;
        for (long size : shape) {
            ForestBuilder.checkSize(size);
            count *= Math.max(size, 0);
            ForestBuilder.checkSize(count);
        }
        int field = tensor.first(RAW_DATA) != null ? RAW_DATA : typedField(type);
        int[] fields = {DIMS, DATA_TYPE, NAME, DOC, DATA_LOCATION, field};
        Arrays.sort(fields);
        tensor.allowing("a tensor", fields);
        double[] values = field == INT32_DATA || field == INT64_DATA
                ? tensor.numbers(field).stream().mapToDouble(Long::doubleValue).toArray()
                : decode(tensor.one(field).bytes(), type, (int) count);
        if (count == 0 || values.length != count || type == DataType.BYTES) {
            throw new ModelException("it has a tensor that is empty, holds strings, or does not fit its shape");
        }
        return new Constant(type, shape, values);
    }

    /** Reads ONNX's number for an element type. */
    static DataType typeOf(long number) throws ModelException {
        return switch (number == (int) number ? (int) number : 0) {
            case 1 -> DataType.FP32;
            case 2 -> DataType.UINT8;
            case 6 -> DataType.INT32;
            case 7 -> DataType.INT64;
            case 8 -> DataType.BYTES;
            case 11 -> DataType.FP64;
            default -> throw new ModelException("it uses ONNX's element type " + number + ", which is not supported");
        };
    }

    /** Reads the number that starts at this byte. */
    static double get(ByteBuffer data, DataType type, int at) {
        return switch (type) {
            case FP32 -> data.getFloat(at);
            case FP64 -> data.getDouble(at);
            case INT64 -> (double) data.getLong(at);
            case UINT8 -> Byte.toUnsignedInt(data.get(at));
            default -> data.getInt(at);
        };
    }

    /** Appends a number, rounded to FP32 unless the type is FP64. */
    static void put(ByteBuffer data, DataType type, double value) {
        if (type == DataType.FP64) {
            data.putDouble(value);
        } else {
            data.putFloat((float) value);
        }
    }

    private static int typedField(DataType type) {
        return switch (type) {
            case FP32 -> FLOAT_DATA;
            case FP64 -> DOUBLE_DATA;
            case INT64 -> INT64_DATA;
            default -> INT32_DATA;
        };
    }

    private static double[] decode(ByteBuffer data, DataType type, int count) {
        double[] values = new double[data.remaining() == count * type.width() ? count : 0];
        for (int i = 0; i < values.length; i++) {
            values[i] = get(data, type, i * type.width());
        }
        return values;
    }
}
