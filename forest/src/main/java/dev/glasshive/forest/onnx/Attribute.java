package dev.glasshive.forest.onnx;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.WireFormat;
import dev.glasshive.forest.engine.ForestBuilder;
import dev.glasshive.inference.ModelException;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;

/** An AttributeProto. Its lists hold nearly all of a forest's file, so each is decoded in one pass into a primitive array. */
final class Attribute {
    private static final int NAME = 1;
    private static final int DOC = 13;
    private static final int TYPE = 20;

    /** An attribute's type: its number in the format, and the field that holds the value. */
    private enum Kind {
        FLOAT(1, 2),
        INT(2, 3),
        STRING(3, 4),
        TENSOR(4, 5),
        FLOATS(6, 7),
        INTS(7, 8),
        STRINGS(8, 9);

        final int number;
        final int field;

        Kind(int number, int field) {
            this.number = number;
            this.field = field;
        }
    }

    private final String subject;
    private final ProtoMessage message;

    /** The type that the latest pass has found. */
    private int type;

    /** @param subject what to call it in a message */
    Attribute(String subject, ProtoMessage message) {
        this.subject = subject;
        this.message = message;
    }

    long integer() throws IOException, ModelException {
        return checked(Kind.INT).number(Kind.INT.field, 0);
    }

    double real() throws IOException, ModelException {
        double[] values = floats(Kind.FLOAT);
        if (values.length != 1) {
            throw wrongKind(Kind.FLOAT);
        }
        return values[0];
    }

    String text() throws IOException, ModelException {
        return checked(Kind.STRING).one(Kind.STRING.field).text();
    }

    Constant tensor() throws IOException, ModelException {
        return Constant.read(checked(Kind.TENSOR).one(Kind.TENSOR.field));
    }

    List<Long> longs() throws IOException, ModelException {
        return checked(Kind.INTS).numbers(Kind.INTS.field);
    }

    List<String> texts() throws IOException, ModelException {
        return checked(Kind.STRINGS).texts(Kind.STRINGS.field);
    }

    double[] floats() throws IOException, ModelException {
        return floats(Kind.FLOATS);
    }

    /** A list of integers that must have this many, if {@code count} is not negative. */
    int[] ints(int count) throws IOException, ModelException {
        int[] values = new int[count < 0 ? Math.min(message.length(), ForestBuilder.MAX_VALUES) : count];
        int found = 0;
        CodedInputStream in = message.open();
        for (int tag = next(in, Kind.INTS); tag != 0; tag = next(in, Kind.INTS)) {
            int end = endOfPacked(in, tag, WireFormat.WIRETYPE_VARINT);
            do {
                long value = in.readInt64();
                if (found == values.length || value != (int) value) {
                    throw malformed("has too many values, or one past 32 bits");
                }
                values[found++] = (int) value;
            } while (in.getTotalBytesRead() < end);
        }
        if (found < count) {
            throw malformed("has " + found + " values; expected " + count);
        }
        return found == values.length ? values : Arrays.copyOf(values, found);
    }

    /** A list of this many strings, each as its position among the choices. */
    byte[] choices(int count, byte[][] choices) throws IOException, ModelException {
        byte[] values = new byte[count];
        int found = 0;
        CodedInputStream in = message.open();
        for (int tag = next(in, Kind.STRINGS); tag != 0; tag = next(in, Kind.STRINGS)) {
            int length = in.readRawVarint32();
            int at = in.getTotalBytesRead();
            int choice = 0;
            while (choice < choices.length
                    && !(choices[choice].length == length && message.hasAt(at, choices[choice]))) {
                choice++;
            }
            if (WireFormat.getTagWireType(tag) != WireFormat.WIRETYPE_LENGTH_DELIMITED
                    || choice == choices.length
                    || found == count) {
                throw malformed("has too many values, or an unknown one");
            }
            values[found++] = (byte) choice;
            in.skipRawBytes(length);
        }
        if (found < count) {
            throw malformed("has " + found + " values; expected " + count);
        }
        return values;
    }

    private double[] floats(Kind kind) throws IOException, ModelException {
        // A list that is not packed, as is usual, has a tag and four bytes for each value.
        double[] values = new double[Math.min(message.length() / 5, ForestBuilder.MAX_VALUES)];
        int found = 0;
        CodedInputStream in = message.open();
        for (int tag = next(in, kind); tag != 0; tag = next(in, kind)) {
            int end = endOfPacked(in, tag, WireFormat.WIRETYPE_FIXED32);
            do {
                if (found == values.length) {
                    ForestBuilder.checkSize(found + 1L);
                    values = Arrays.copyOf(values, Math.min(message.length() / 4, ForestBuilder.MAX_VALUES));
                }
                values[found++] = in.readFloat();
            } while (in.getTotalBytesRead() < end);
        }
        if (found == 0) {
            throw malformed("is empty");
        }
        return Arrays.copyOf(values, found);
    }

    /** Returns where a packed run of values ends, or 0 for a single value. */
    private int endOfPacked(CodedInputStream in, int tag, int singleWireType) throws IOException, ModelException {
        int wireType = WireFormat.getTagWireType(tag);
        if (wireType == singleWireType) {
            return 0;
        }
        int length = in.readRawVarint32();
        if (wireType != WireFormat.WIRETYPE_LENGTH_DELIMITED || length <= 0 || length > message.length()) {
            throw malformed("is not a list of numbers");
        }
        return in.getTotalBytesRead() + length;
    }

    private ProtoMessage checked(Kind kind) throws IOException, ModelException {
        CodedInputStream in = message.open();
        for (int tag = next(in, kind); tag != 0; tag = next(in, kind)) {
            in.skipField(tag);
        }
        return message;
    }

    /** Reads up to the tag of the next value and returns that. At the end it checks the type, and returns 0. */
    private int next(CodedInputStream in, Kind kind) throws IOException, ModelException {
        int tag = in.readTag();
        return WireFormat.getTagFieldNumber(tag) == kind.field ? tag : skipToValue(in, tag, kind);
    }

    private int skipToValue(CodedInputStream in, int first, Kind kind) throws IOException, ModelException {
        for (int tag = first; tag != 0; tag = in.readTag()) {
            int field = WireFormat.getTagFieldNumber(tag);
            if (field == kind.field) {
                return tag;
            } else if (tag == TYPE << 3) {
                type = in.readEnum();
            } else if ((field != NAME && field != DOC) || !in.skipField(tag)) {
                throw wrongKind(kind);
            }
        }
        if (type != kind.number) {
            throw wrongKind(kind);
        }
        return 0;
    }

    private ModelException wrongKind(Kind kind) {
        return malformed("is not of the type " + kind);
    }

    private ModelException malformed(String problem) {
        return new ModelException(subject + " " + problem);
    }
}
