package dev.glasshive.server;

import static dev.glasshive.inference.DataType.FP32;
import static dev.glasshive.testing.OnnxGraph.ANY;
import static dev.glasshive.testing.Rest.input;
import static dev.glasshive.testing.Rest.json;
import static dev.glasshive.testing.Tensors.floats;
import static dev.glasshive.testing.Tensors.shape;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.core.request.Elements;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Tensor;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.OnnxGraph;
import dev.glasshive.testing.Rest.Reply;
import dev.glasshive.testing.Tensors;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Values of every type, and requests that are wrong. One server takes them all. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class RestInputTest {
    private static final String JSON_LENGTH = "Inference-Header-Content-Length";

    private TestServer server;

    @BeforeAll
    void start(@TempDir Path repository, @TempDir Path state) {
        server = new TestServer(repository, state);
        Arrays.stream(DataType.values()).forEach(type -> server.with(type.name(), Models.identity(type)));
        OnnxGraph negating =
                new OnnxGraph().input("x", FP32, ANY, 2).node("Neg", "x", "y").output("y", FP32, ANY, 2);
        server.with("m", negating).with("strict", negating, "inputs: strict").start();
    }

    @AfterAll
    void stop() {
        server.close();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            BOOL   | true,false                               | true,false
            BOOL   | 1,0                                      | true,false
            UINT8  | 0,255                                    | 0,255
            UINT16 | 0,65535                                  | 0,65535
            UINT32 | 0,4294967295                             | 0,4294967295
            UINT64 | 9223372036854775808,18446744073709551615 | 9223372036854775808,18446744073709551615
            INT8   | -128,127                                 | -128,127
            INT16  | -32768,32767                             | -32768,32767
            INT32  | 3.0,1e6                                  | 3,1000000
            INT64  | -9223372036854775808,9007199254740993    | -9223372036854775808,9007199254740993
            FP16   | 65504,0.1                                | 65504.0,0.099975586
            BF16   | -2.5,257                                 | -2.5,256.0
            FP32   | 1.4E-45,3.4028235E38                     | 1.4E-45,3.4028235E38
            FP32   | -0.0,1.00000017881393421514957253748434595763683319091796875001 | -0.0,1.0000001
            FP32   | NaN,null                                 | 'NaN','NaN'
            FP32   | Infinity,-Infinity                       | 'Infinity','-Infinity'
            FP16   | 'NaN','-Infinity'                        | 'NaN','-Infinity'
            FP64   | 4.9E-324,0.30000000000000004             | 4.9E-324,0.30000000000000004
            BYTES  | '\\ud83d\\udc1d','ü\\u0000'              | '🐝','ü\\u0000'
            """)
    void valuesComeBackExactly(DataType type, String sent, String expected) {
        Reply reply = server.rest.infer(type.name(), input(type, "[2]", "[" + sent + "]"));

        assertThat(reply.json().has("outputs")).as(reply.text()).isTrue();
        assertThat(reply.text()).endsWith(json("'data':[" + expected + "]}]}"));
    }

    /** Random bits go in as binary and out as JSON, then in as that JSON and out as binary. */
    @ParameterizedTest
    @EnumSource(value = DataType.class, names = "BYTES", mode = EnumSource.Mode.EXCLUDE)
    void anyBitsSurviveJson(DataType type) {
        Tensor sent = Tensors.random("x", type, shape(20_000), new Random(7));
        String asJson = postBinary(type.name(), sent, sent.byteSize()).text().replaceFirst(".*\"data\":(.*)}]}", "$1");

        Reply reply = server.rest.infer(
                type.name(),
                input(type, "[20000]", asJson).replaceFirst("\\{", json("{'parameters':{'binary_data_output':true},")));

        int start = Integer.parseInt(reply.header(JSON_LENGTH));
        Tensor back = new Tensor("x", type, shape(20_000), ByteBuffer.wrap(reply.body(), start, sent.byteSize()));
        assertThat(values(back)).isEqualTo(values(sent));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            UINT8  | 256
            UINT8  | -1
            INT8   | 128
            UINT32 | 4294967296
            UINT64 | -1
            UINT64 | 18446744073709551616
            INT64  | 9223372036854775808
            INT64  | 1e999999999
            INT32  | 1.5
            INT32  | null
            INT32  | NaN
            INT32  | '1'
            BOOL   | 2
            FP16   | 65520
            FP32   | 1e39
            FP64   | 1e309
            FP32   | true
            FP32   | {}
            BYTES  | 1
            BYTES  | '\\ud83d'
            """)
    void aValueThatTheTypeCannotHoldIsRefused(DataType type, String value) {
        ServerTestBase.assertRefused(
                server.rest.infer(type.name(), input(type, "[1]", "[" + value + "]")),
                400,
                "input 'x'",
                "index 0",
                type + " cannot hold");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            BYTES | [1,2]          | ['1','2']     | expected datatype FP32, found 'BYTES'
            fp32  | [1,2]          | [1,2]         | expected datatype FP32
            FP32  | [3]            | [1,2,3]       | expected shape [-1, 2]
            FP32  | [1,3]          | [1,2,3]       | expected shape [-1, 2]
            FP32  | [-1,2]         | [1,2]         | a dimension outside 0 to
            FP32  | [1.5,2]        | [1,2]         | expected a whole number
            FP32  | 2              | [1,2]         | expected a list of whole numbers
            FP32  | [1,2]          | [1]           | needs 2 values, but the data has 1
            FP32  | [1,2]          | [1,2,3]       | needs 2 values, but the data has more
            FP32  | [2,2]          | [[1,2,3],[4]] | ragged
            FP32  | [2,2]          | [[1,2],3,4]   | ragged
            FP32  | [2,2]          | [1,2,[3,4]]   | ragged
            FP32  | [1,2]          | [[[1,2]]]     | ragged
            FP32  | [2000000000,2] | [1,2]         | more than the body holds
            FP32  | [1,2]          | [1,2,]        | not valid JSON at line 1
            FP32  | [300000000,0]  | []            | is empty, so its other dimensions
            FP32  | [1,2]          | null          | it has no data
            """)
    void aWrongTensorIsNamedWithWhatWasExpected(String type, String shape, String data, String message) {
        for (String model : List.of("m", "strict")) {
            ServerTestBase.assertRefused(server.rest.infer(model, input(type, shape, data)), 400, "input 'x'", message);
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            x | INT64 | [1,2] | input 'x': expected datatype FP32, found 'INT64'
            x | FP32  | [2]   | input 'x': expected shape [-1, 2]
            z | FP32  | [1,2] | no input 'z'; its inputs are 'x'
            """)
    void aStrictModelRefusesWhatOthersConvert(String name, String type, String shape, String message) {
        String body = input(type, shape, "[1,2]").replace("\"x\"", '"' + name + '"');

        assertThat(server.rest.infer("m", body).data()).isEqualTo("[-1.0,-2.0]");
        ServerTestBase.assertRefused(server.rest.infer("strict", body), 400, message);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            ``                                                        | the body is empty
            hello                                                     | not valid JSON
            {'inputs':[                                               | not valid JSON
            [1,2]                                                     | expected a JSON object
            {'inputs':[X]} {}                                         | goes on after
            {'instances':[[1,2]]}                                     | the model's inputs are 'x'
            {'inputs':[]}                                             | input 'x': it is missing; expected FP32
            {'inputs':{}}                                             | inputs: expected a list of objects
            {'inputs':[X,X]}                                          | input 'x': it is given twice
            {'inputs':[X,{'name':'z','datatype':'FP32','shape':[0]}]} | no input 'z'; its inputs are 'x'
            {'inputs':[{'name':'x','shape':[1,2],'data':[1,2]}]}      | input 'x': it has no datatype
            {'inputs':[X],'outputs':[{'name':'z'}]}                   | no output 'z'; its outputs are 'y'
            {'inputs':[X],'id':7}                                     | id: expected a string
            {'inputs':[X],'outputs':[{'name':'y','parameters':{'classification':-2}}]} | classification
            """)
    void aWrongRequestIsToldWhy(String body, String message) {
        String x = "{'name':'x','datatype':'FP32','shape':[1,2],'data':[1,2]}";

        for (String model : List.of("m", "strict")) {
            ServerTestBase.assertRefused(server.rest.infer(model, json(body.replace("X", x))), 400, message);
        }
    }

    @Test
    void binaryDataMustBeWhatItsHeaderSays() {
        Tensor row = floats("x", shape(1, 2), 1, 2);

        ServerTestBase.assertRefused(postBinary("m", row, 12), 400, "input 'x'", "the body has 8 bytes left");
        ServerTestBase.assertRefused(postBinary("m", row, 4), 400, "input 'x'", "needs 2 FP32 values");
        ServerTestBase.assertRefused(server.rest.post("/v2/models/m/infer", "{}", JSON_LENGTH, "3"), 400, JSON_LENGTH);
        ServerTestBase.assertRefused(
                postBinary("BYTES", Tensors.bytes("x", List.of(new byte[] {-1})), 5), 400, "output 'y'", "not UTF-8");
    }

    @Test
    void aDamagedBodyIsAnsweredOrRefusedAndNeverBreaksTheServer() {
        Random random = new Random(3);
        byte[] sound = json("{'id':'a','inputs':[{'name':'x','datatype':'FP32','shape':[2,2],'parameters':{},"
                        + "'data':[[1,2],[3.5,4e1]]}],'outputs':[{'name':'y','parameters':{'binary_data':true}}]}")
                .getBytes(UTF_8);
        for (int i = 0; i < 500; i++) {
            byte[] body =
                    Arrays.copyOf(sound, random.nextInt(4) == 0 ? 1 + random.nextInt(sound.length) : sound.length);
            body[random.nextInt(body.length)] = random.nextBoolean() ? sound[random.nextInt(sound.length)] : (byte) i;

            assertThat(server.rest.post("/v2/models/m/infer", body).status())
                    .as(new String(body, UTF_8))
                    .isIn(200, 400);
        }
    }

    private Reply postBinary(String model, Tensor tensor, int announcedSize) {
        byte[] header = input(tensor.type(), Arrays.toString(tensor.shape()), "null")
                .replace(json("'data':null"), json("'parameters':{'binary_data_size':" + announcedSize + "}"))
                .getBytes(UTF_8);
        ByteBuffer body = ByteBuffer.allocate(header.length + tensor.byteSize())
                .put(header)
                .put(tensor.data());
        return server.rest.post("/v2/models/" + model + "/infer", body.array(), JSON_LENGTH, "" + header.length);
    }

    /** JSON has one NaN, so all of them count as equal. */
    private static List<Number> values(Tensor tensor) {
        List<Number> values = new ArrayList<>();
        for (ByteBuffer data = tensor.data(); data.hasRemaining(); ) {
            if (tensor.type().isFloatingPoint()) {
                values.add(Elements.nextFloat(data, tensor.type()));
            } else {
                values.add(Elements.nextInteger(data, tensor.type()));
            }
        }
        return values;
    }
}
