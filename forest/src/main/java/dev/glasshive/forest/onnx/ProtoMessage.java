package dev.glasshive.forest.onnx;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.UnsafeByteOperations;
import com.google.protobuf.WireFormat;
import dev.glasshive.inference.ModelException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A protobuf message, as a range of the file's bytes. Each query passes over its fields again and skips those that hold
 * messages, so no object is made for what is not asked for. Generated classes would make one for each node of each tree.
 */
final class ProtoMessage {
    /** The most nodes, inputs, outputs or class labels, and the most of any other repeated field that is read here. */
    static final int MAX_REPEATS = 10_000;

    private final byte[] file;
    private final int offset;
    private final int length;

    ProtoMessage(byte[] file, int offset, int length) {
        this.file = file;
        this.offset = offset;
        this.length = length;
    }

    int length() {
        return length;
    }

    CodedInputStream open() {
        return CodedInputStream.newInstance(file, offset, length);
    }

    ByteBuffer bytes() {
        return ByteBuffer.wrap(file, offset, length).slice().order(ByteOrder.LITTLE_ENDIAN);
    }

    /** Whether the bytes from this position on are these. */
    boolean hasAt(int position, byte[] expected) {
        int from = offset + position;
        return expected.length <= length - position
                && Arrays.equals(file, from, from + expected.length, expected, 0, expected.length);
    }

    /** The message's own bytes as text. */
    String text() throws ModelException {
        if (!UnsafeByteOperations.unsafeWrap(file, offset, length).isValidUtf8()) {
            throw new ModelException("it has a name or a label that is not UTF-8");
        }
        return new String(file, offset, length, StandardCharsets.UTF_8);
    }

    /** Declines a message that has any other field, since that may change what it means. */
    ProtoMessage allowing(String subject, int... fields) throws IOException, ModelException {
        CodedInputStream in = open();
        for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
            int field = WireFormat.getTagFieldNumber(tag);
            if (Arrays.binarySearch(fields, field) < 0 || !in.skipField(tag)) {
                throw new ModelException(
                        subject + " has field " + field + " of the ONNX format, which is not supported");
            }
        }
        return this;
    }

    /** The messages, strings or bytes of a repeated field. */
    List<ProtoMessage> all(int field) throws IOException, ModelException {
        List<ProtoMessage> found = new ArrayList<>();
        CodedInputStream in = open();
        for (int tag = seek(in, field); tag != 0; tag = seek(in, field)) {
            checkRepeats(found.size());
            found.add(delimited(in, tag));
        }
        return found;
    }

    /** The first such field, without reading on. Null if there is none. */
    @Nullable
    ProtoMessage first(int field) throws IOException, ModelException {
        CodedInputStream in = open();
        int tag = seek(in, field);
        return tag == 0 ? null : delimited(in, tag);
    }

    /** A field that is not repeated. If it is absent, it is empty. */
    ProtoMessage one(int field) throws IOException, ModelException {
        List<ProtoMessage> found = all(field);
        checkSingle(field, found.size());
        return found.isEmpty() ? new ProtoMessage(file, offset, 0) : found.get(0);
    }

    List<String> texts(int field) throws IOException, ModelException {
        List<String> texts = new ArrayList<>();
        for (ProtoMessage text : all(field)) {
            texts.add(text.text());
        }
        return texts;
    }

    /** The integers of a repeated field, packed or not. */
    List<Long> numbers(int field) throws IOException, ModelException {
        List<Long> found = new ArrayList<>();
        CodedInputStream in = open();
        for (int tag = seek(in, field); tag != 0; tag = seek(in, field)) {
            if (WireFormat.getTagWireType(tag) == WireFormat.WIRETYPE_VARINT) {
                checkRepeats(found.size());
                found.add(in.readInt64());
                continue;
            }
            for (CodedInputStream packed = delimited(in, tag).open(); !packed.isAtEnd(); ) {
                checkRepeats(found.size());
                found.add(packed.readInt64());
            }
        }
        return found;
    }

    long number(int field, long absent) throws IOException, ModelException {
        List<Long> found = numbers(field);
        checkSingle(field, found.size());
        return found.isEmpty() ? absent : found.get(0);
    }

    /** Reads up to the field's next tag and returns that, or 0 at the end. */
    private static int seek(CodedInputStream in, int field) throws IOException {
        int tag = in.readTag();
        while (tag != 0 && WireFormat.getTagFieldNumber(tag) != field) {
            in.skipField(tag);
            tag = in.readTag();
        }
        return tag;
    }

    private ProtoMessage delimited(CodedInputStream in, int tag) throws IOException {
        if (WireFormat.getTagWireType(tag) != WireFormat.WIRETYPE_LENGTH_DELIMITED) {
            throw new InvalidProtocolBufferException("a field has the wrong wire type");
        }
        int size = in.readRawVarint32();
        int start = in.getTotalBytesRead();
        in.skipRawBytes(size);
        return new ProtoMessage(file, offset + start, size);
    }

    private static void checkRepeats(int found) throws ModelException {
        if (found == MAX_REPEATS) {
            throw new ModelException("it has more than " + MAX_REPEATS + " operators, inputs, outputs or labels");
        }
    }

    private static void checkSingle(int field, int found) throws ModelException {
        if (found > 1) {
            throw new ModelException("it repeats field " + field + " of a message, which the ONNX format has once");
        }
    }
}
