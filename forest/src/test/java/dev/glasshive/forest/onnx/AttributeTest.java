package dev.glasshive.forest.onnx;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.WireFormat;
import java.io.IOException;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Size;

/** Python writes a tag for each value of a list. Writers that use proto3, such as ML.NET, pack the list. */
class AttributeTest {
    private interface Writer {
        void writeTo(CodedOutputStream out) throws IOException;
    }

    @Property(tries = 100, seed = "1")
    void integersAreReadPackedOrNot(@ForAll @Size(min = 1) int[] values, @ForAll boolean packed) throws Exception {
        Attribute attribute = attribute(7, 8, packed, out -> {
            for (int value : values) {
                if (!packed) {
                    out.writeTag(8, WireFormat.WIRETYPE_VARINT);
                }
                out.writeInt64NoTag(value);
            }
        });

        assertThat(attribute.ints(-1)).isEqualTo(values);
        assertThat(attribute.ints(values.length)).isEqualTo(values);
        assertThat(attribute.longs())
                .isEqualTo(IntStream.of(values).asLongStream().boxed().toList());
    }

    @Property(tries = 100, seed = "1")
    void floatsAreReadPackedOrNot(@ForAll @Size(min = 1) float[] values, @ForAll boolean packed) throws Exception {
        Attribute attribute = attribute(6, 7, packed, out -> {
            for (float value : values) {
                if (!packed) {
                    out.writeTag(7, WireFormat.WIRETYPE_FIXED32);
                }
                out.writeFloatNoTag(value);
            }
        });

        assertThat(attribute.floats())
                .isEqualTo(IntStream.range(0, values.length)
                        .mapToDouble(i -> values[i])
                        .toArray());
    }

    private static Attribute attribute(int type, int field, boolean packed, Writer values) throws IOException {
        ByteString list = write(values);
        byte[] bytes = write(out -> {
                    out.writeString(1, "name");
                    if (packed) {
                        out.writeBytes(field, list);
                    } else {
                        out.writeRawBytes(list);
                    }
                    out.writeEnum(20, type);
                })
                .toByteArray();
        return new Attribute("the attribute", new ProtoMessage(bytes, 0, bytes.length));
    }

    private static ByteString write(Writer writer) throws IOException {
        ByteString.Output bytes = ByteString.newOutput();
        CodedOutputStream out = CodedOutputStream.newInstance(bytes);
        writer.writeTo(out);
        out.flush();
        return bytes.toByteString();
    }
}
