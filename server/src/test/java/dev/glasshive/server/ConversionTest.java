package dev.glasshive.server;

import static dev.glasshive.inference.DataType.BYTES;
import static dev.glasshive.inference.DataType.FP32;
import static dev.glasshive.inference.DataType.FP64;
import static dev.glasshive.inference.DataType.INT32;
import static dev.glasshive.testing.OnnxGraph.ANY;
import static dev.glasshive.testing.Rest.json;
import static dev.glasshive.testing.Tensors.floats;
import static dev.glasshive.testing.Tensors.longs;
import static dev.glasshive.testing.Tensors.shape;
import static dev.glasshive.testing.Tensors.strings;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.protobuf.ByteString;
import dev.glasshive.api.grpc.wire.GRPCInferenceServiceGrpc;
import dev.glasshive.api.grpc.wire.InferParameter;
import dev.glasshive.api.grpc.wire.ModelInferRequest;
import dev.glasshive.api.grpc.wire.ModelMetadataRequest;
import dev.glasshive.inference.Column;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Tensor;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.OnnxGraph;
import dev.glasshive.testing.Rest.Reply;
import io.grpc.Status;
import io.grpc.StatusException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Requests that do not have their model's names, datatypes or shapes. Each model gives back what it gets. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class ConversionTest {
    private static final List<Column> COLUMNS = List.of(
            new Column("net_pay", List.of()),
            new Column("city", List.of("Oslo", "Köln", "")),
            new Column("plan", List.of(30L, 0.5, true)));
    private static final List<Column> CODES =
            List.of(new Column("a", List.of()), new Column("tier", List.of(), "Lost"));
    private static final List<Tensor> FRAME = List.of(
            longs("plan", shape(2, 1), 1, 30), strings("city", "Köln", "Rome"), longs("net_pay", shape(2), 7, 8));
    private static final Tensor MATRIX = floats("y", shape(2, 3), 7, 1, 2, 8, Float.NaN, 0);

    private TestServer server;

    @BeforeAll
    void start(@TempDir Path repository, @TempDir Path state) {
        OnnxGraph table = echo(FP32, ANY, 3).node("Neg", "x", "extra").output("extra", FP32, ANY, 3);
        OnnxGraph frame = new OnnxGraph()
                .input("a_b", FP32, ANY, 1)
                .input("s", BYTES, ANY, 1)
                .node("Identity", "a_b", "y")
                .node("Identity", "s", "t")
                .output("y", FP32, ANY, 1)
                .output("t", BYTES, ANY, 1);
        server = new TestServer(repository, state)
                .withBlocker()
                .with("table", table)
                .with("strict", table, "inputs: strict")
                .with("merging", table, "batching: on")
                .with("triton/1", table)
                .withFile("triton/config.pbtxt", "max_batch_size: 2")
                .with("frame", frame)
                .with("pair", echo(FP32, ANY, 2))
                .with("codes", echo(FP32, ANY, 2))
                .with("pd", echo(FP32, ANY, 2))
                .withFile("pd/model-settings.json", json("{'name':'pd','parameters':{'content_type':'pd'}}"))
                .with("limited/1", echo(FP32, ANY, 1))
                .withFile("limited/config.pbtxt", "max_batch_size: 2")
                .with("free", Models.times(1))
                .with("doubles", echo(FP64, ANY, 1))
                .with("ints", echo(INT32, ANY))
                .with("texts", echo(BYTES, ANY))
                .with("words", echo(BYTES, ANY, 2));
        server.start(
                new ColumnsRuntime(
                        server.runtime,
                        repository,
                        Map.of(
                                "codes", CODES, "triton", COLUMNS, "table", COLUMNS, "strict", COLUMNS, "merging",
                                COLUMNS)),
                server.timers);
    }

    @AfterAll
    void stop() {
        server.close();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            pair    |    | x INT64 [1,2] [16777217,null]                       | [1,2] [1.6777216E7,'NaN']
            pair    | np | input-1 FP64 [2] [0.1,null] np                      | [1,2] [0.1,'NaN']
            pair    |    | x BOOL [1,2] [[true,false]]                         | [1,2] [1.0,0.0]
            doubles |    | x FP32 [2] [0.1,'Infinity']                         | [2,1] [0.10000000149011612,'Infinity']
            doubles | pd | a INT8 [0,1] []                                     | [0,1] []
            ints    | pd | a FP64 [2,1] [3.0,-0.0]                             | [2] [3,0]
            ints    |    | a BYTES [2] ['3.0','true'] pd_json                  | [2] [3,1]
            free    |    | x FP32 [1] [5]                                      | [1,1] [5.0]
            free    | pd | x FP32 [2] [5,6]                                    | [2,1] [5.0,6.0]
            free    | pd | x FP32 [1,1] [5]; a INT8 [1] [6]                    | [1,2] [5.0,6.0]
            pair    | pd | b INT8 [2] [1,2]; a FP64 [2,1] [3,4]                | [2,2] [1.0,3.0,2.0,4.0]
            pd      |    | b INT8 [2] [1,2]; x FP64 [2,1] [3,4]                | [2,2] [1.0,3.0,2.0,4.0]
            pd      |    | any INT8 [1,2] [1,2]                                | [1,2] [1.0,2.0]
            words   | pd | b BYTES [2] ['p','q'] str; a BYTES [2] ['','r'] str | [2,2] ['p','','q','r']
            frame   | pd | s BYTES [1] ['p'] str; a.b INT64 [1] [4]            | [1,1] [4.0]
            texts   | str| input-1 BYTES [1,1] ['aGk='] str                    | [1] ['aGk=']
            texts   |    | x BYTES [1,1] ['2020-01-31T00:00:00'] datetime      | [1] ['2020-01-31T00:00:00']
            texts   |    | x BYTES [3,1] ['aGk=','aGk','a!k='] base64          | [3] ['hi','aGk','a!k=']
            texts   |    | x BYTES [1] ['aGk='] base64                         | [1] ['aGk=']
            triton  |    | plan INT8 [1] [30]; city BYTES [1] ['Köln']; net_pay INT8 [1] [7] | [1,3] [7.0,1.0,0.0]
            codes   | pd | any INT64 [1,2] [5,1]                               | [1,2] [5.0,1.0]
            table   |    | any INT64 [3] [5,1,2]                               | [1,3] [5.0,1.0,2.0]
            table   |    | plan FP64 [2] [0.5,31]; city BYTES [2] ['',null]; net~pay INT64 [2] [null,1] | [2,3] ['NaN',2.0,1.0,1.0,'NaN','NaN']
            table   | pd | plan BOOL [1] [true]; city FP64 [1] [null]; net_pay BYTES [1] [null]         | [1,3] ['NaN','NaN',2.0]
            table   | pd | plan BYTES [1] ['30'] pd_json; city BYTES [1] ['\\'Oslo\\''] pd_json; net_pay BYTES [1] ['null'] pd_json | [1,3] ['NaN',0.0,0.0]
            """)
    void theModelGetsItsOwnTensor(String model, String contentType, String inputs, String expected) {
        Reply reply = server.rest.infer(model, body(contentType, inputs));

        assertThat(reply.json().at("/outputs/0/shape") + " " + reply.data()).isEqualTo(json(expected));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            pair    |    | a FP64 [1,2] [1,1e39]            | input 'a': the value at index 1 is 1.0E39, which FP32 cannot hold
            ints    |    | x FP32 [2] [1,2.5]               | input 'x': the value at index 1 is 2.5, which INT32 cannot hold
            ints    |    | x FP64 [1] [null]                | index 0 is NaN, which INT32 cannot hold
            ints    |    | x INT64 [1] [2147483648]         | index 0 is 2147483648, which INT32 cannot hold
            ints    |    | a INT32 [1] [null]               | index 0 is null, which INT32 cannot hold
            pair    |    | x INT64 [2] [1,1.5]              | index 1 is 1.5, which INT64 cannot hold
            pair    |    | a FLOAT [2] [1,2]                | input 'a': expected a datatype among [BOOL,
            texts   |    | x INT64 [1] [1]                  | expected datatype BYTES, found 'INT64'
            texts   |    | a BYTES [1] [null]               | index 0 is null, which BYTES cannot hold
            texts   |    | a BYTES [1] ['1'] pd_json        | index 0 is 1, which BYTES cannot hold
            ints    |    | a BYTES [2] ['1','[1]'] pd_json  | index 1 is the string '[1]'; with pd_json, expected
            doubles |    | a BYTES [1] ['1e999'] pd_json    | index 0 is the string '1e999'; with pd_json, expected
            pair    |    | x FP32 [2,1] [1,2]               | expected shape [-1, 2] (-1 is any size), found [2, 1]
            free    |    | x FP32 [2] [1,2]                 | could mean [2, 1] or [1, 2]
            limited |    | a FP32 [3] [1,2,3]               | input 'a': it has 3 rows, and max_batch_size
            limited | pd | a FP32 [3] [1,2,3]               | input 'a': it has 3 rows, and max_batch_size
            pair    |    | a FP32 [1] [1]; b FP32 [1] [2]   | with the request's parameter content_type set to 'pd'
            pd      | np | a FP32 [1] [1]; b FP32 [1] [2]   | with the request's parameter content_type set to 'pd'
            pair    | pd | a FP32 [2] [1,2]                 | input 'x' has a width of 2, and the request has the column 'a'
            pair    | pd | a FP32 [1] [1]; a FP32 [1] [2]   | the column 'a' is given twice
            frame   | pd | a_b FP64 [1] [1]                 | input 's': it is missing
            frame   | pd | a_b FP64 [1] [1]; z FP32 [1] [1] | the model has no input 'z'; its inputs are 'a_b', 's'
            frame   | pd | a_b FP64 [1] [1]; a~b FP32 [1] [1] | input 'a b': it is given twice
            table   |    | net_pay FP32 [3] [1,2,3]         | the request lacks the 2 columns 'city', 'plan'
            table   | pd | age FP32 [3] [1,2,3]             | the model does not have the column 'age'; the request lacks the 3
            table   |    | REST; City BYTES [1] ['Oslo']    | the model does not have the column 'City'; the request lacks the column 'city'
            table   |    | REST; net~pay FP32 [1] [1]       | the column 'net_pay' is given twice
            table   |    | REST; city BYTES [2] ['a','b']   | input 'city': its length is 2, and that of 'net_pay' is 1
            table   |    | REST; city BYTES [1,2] ['a','b'] | input 'city': expected shape [N] or [N, 1] for a column
            table   |    | REST; city INT64 [1] [1]         | input 'city': the value at index 0 is 1, and the column's categories are strings
            codes   |    | a FP32 [1] [1]; tier INT8 [1] [1] | categories of the column 'tier', so send one matrix with each category's code instead of columns. Lost
            codes   | pd | tier INT8 [1] [1]; a FP32 [1] [1] | does not tell the categories of the column 'tier'
            codes   | pd | a FP32 [1] [1]; tier BYTES [1] ['b'] | does not tell the categories of the column 'tier'
            strict  | pd | REST; city BYTES [1] ['Oslo']    | the model has no input 'net_pay'; its inputs are 'x'
            table   |    | city BYTES [1] ['']; net_pay INT8 [1] [1]; plan BYTES [1] ['30']       | 'plan': the value at index 0 is the string '30', and the column's categories are numbers
            table   |    | city BYTES [2] ['','']; net_pay BYTES [2] [null,'7']; plan INT8 [2] [1,1] | 'net_pay': the value at index 1 is the string '7', which FP32 cannot hold
            """)
    void whatCannotBeConvertedIsNamed(String model, String contentType, String inputs, String message) {
        String body = body(contentType, inputs.replace("REST", "net_pay FP32 [1] [1]; plan INT8 [1] [30]"));

        ServerTestBase.assertRefused(server.rest.infer(model, body), 400, message);
    }

    @Test
    void columnsMayBeBinaryAndTooLongForAnEventLoop() {
        int rows = 20_000;
        String head = json("{'parameters':{'binary_data_output':true,'content_type':'pd'},'inputs':["
                + "{'name':'a','datatype':'INT64','shape':[20000],'parameters':{'binary_data_size':160000}},"
                + "{'name':'b','datatype':'BOOL','shape':[20000],'parameters':{'binary_data_size':20000}}]}");
        byte[] body = Arrays.copyOf(head.getBytes(UTF_8), head.length() + 9 * rows);
        body[head.length()] = 5;
        body[body.length - 1] = 1;
        float[] expected = new float[2 * rows];
        expected[0] = 5;
        expected[2 * rows - 1] = 1;

        Reply reply =
                server.rest.post("/v2/models/pair/infer", body, "Inference-Header-Content-Length", "" + head.length());

        assertThat(ByteBuffer.wrap(reply.body(), reply.body().length - 8 * rows, 8 * rows))
                .isEqualTo(floats("y", shape(rows, 2), expected).data());
    }

    @Test
    void grpcConvertsRawAndTypedRequestsAndStreams() throws InterruptedException, StatusException {
        ModelInferRequest.Builder typed =
                raw("pair", FRAME.get(0), FRAME.get(2)).clearRawInputContents();
        typed.getInputsBuilder(0).getContentsBuilder().addInt64Contents(1).addInt64Contents(2);
        typed.getInputsBuilder(1).getContentsBuilder().addInt64Contents(3).addInt64Contents(4);
        GrpcRequests.assertFails(() -> server.grpc().modelInfer(typed.build()), Status.Code.INVALID_ARGUMENT, "'pd'");
        typed.putParameters("content_type", text("pd"));
        assertThat(server.grpc()
                        .modelInfer(typed.build())
                        .getOutputs(0)
                        .getContents()
                        .getFp32ContentsList())
                .containsExactly(1f, 3f, 2f, 4f);

        ModelInferRequest.Builder encoded = raw("ints", strings("any", "7"));
        encoded.getInputsBuilder(0).putParameters("content_type", text("pd_json"));
        assertThat(server.grpc()
                        .modelInfer(encoded.build())
                        .getRawOutputContents(0)
                        .toByteArray())
                .containsExactly(7, 0, 0, 0);

        var stream = GRPCInferenceServiceGrpc.newBlockingV2Stub(server.channel).modelStreamInfer();
        stream.write(raw("table", FRAME.get(0), FRAME.get(1)).build());
        stream.write(raw("table", FRAME.toArray(Tensor[]::new)).build());
        stream.halfClose();
        assertThat(stream.read().getErrorMessage()).isEqualTo("the request lacks the column 'net_pay'");
        assertThat(stream.read().getInferResponse().getRawOutputContentsList())
                .containsExactly(ByteString.copyFrom(MATRIX.data()));
        assertThat(stream.read()).isNull();
    }

    @Test
    void convertedAndOtherRequestsShareARun() {
        List<Reply> replies = server.together(
                "merging",
                body(null, "x FP32 [1,3] [1,2,3]"),
                body(null, "any FP64 [3] [4,5,6]"),
                body("pd", "city BYTES [1] ['Köln']; plan INT8 [1] [30]; net_pay INT8 [1] [7]"));

        assertThat(ServerTestBase.data(replies)).containsExactly("[1.0,2.0,3.0]", "[4.0,5.0,6.0]", "[7.0,1.0,0.0]");
        assertThat(server.runtime.takeRuns("merging")).containsExactly(3L);
    }

    @Test
    void anOptionalOutputComesOnlyIfItIsNamed() {
        String body = body(null, "x FP32 [1,3] [1,2,3]");
        String named = body.replaceFirst("\\{", json("{'outputs':[{'name':'extra'}],"));

        assertThat(server.rest.infer("table", body).json().findValuesAsText("name"))
                .containsExactly("y");
        assertThat(server.rest.infer("table", named).data()).isEqualTo("[-1.0,-2.0,-3.0]");
    }

    @Test
    void theMetadataHasColumnsAndCategoriesWhereAModelDoes() {
        JsonNode parameters = server.rest.get("/v2/models/table").json().at("/inputs/0/parameters");
        String columns = json("['net_pay','city','plan']");
        String categories = json("{'city':['Oslo','Köln',''],'plan':[30,0.5,true]}");

        assertThat(parameters.path("columns").asText()).isEqualTo(columns);
        assertThat(parameters.path("categories").asText()).isEqualTo(categories);
        assertThat(server.grpc()
                        .modelMetadata(ModelMetadataRequest.newBuilder()
                                .setName("table")
                                .build())
                        .getInputs(0)
                        .getParametersMap())
                .isEqualTo(Map.of("columns", text(columns), "categories", text(categories)));
        assertThat(server.rest
                        .get("/v2/models/codes")
                        .json()
                        .at("/inputs/0/parameters/categories")
                        .asText())
                .isEqualTo(json("{'tier':null}"));
        assertThat(server.rest.get("/v2/models/pair").text()).doesNotContain("parameters");
    }

    private static OnnxGraph echo(DataType type, long... shape) {
        return new OnnxGraph()
                .input("x", type, shape)
                .node("Identity", "x", "y")
                .output("y", type, shape);
    }

    /**
     * Each input is written as its name (with ~ for a space), datatype, shape, data and perhaps content type. The
     * content types come last in the body, when the data has been read.
     */
    private static String body(String contentType, String inputs) {
        String list = Stream.of(inputs.split("; "))
                .map(input -> input.split(" "))
                .map(part -> "{'name':'%s','datatype':'%s','shape':%s,'data':%s%s}"
                        .formatted(
                                part[0].replace('~', ' '),
                                part[1],
                                part[2],
                                part[3],
                                parameters(part.length > 4 ? part[4] : null)))
                .collect(Collectors.joining(","));
        return json("{'inputs':[" + list + "]" + parameters(contentType) + "}");
    }

    private static String parameters(String contentType) {
        return contentType == null ? "" : ",'parameters':{'content_type':'" + contentType + "'}";
    }

    private static ModelInferRequest.Builder raw(String model, Tensor... inputs) {
        ModelInferRequest.Builder request = ModelInferRequest.newBuilder().setModelName(model);
        for (Tensor input : inputs) {
            request.addRawInputContents(ByteString.copyFrom(input.data()))
                    .addInputsBuilder()
                    .setName(input.name())
                    .setDatatype(input.type().name())
                    .addAllShape(Arrays.stream(input.shape()).boxed().toList());
        }
        return request;
    }

    private static InferParameter text(String value) {
        return InferParameter.newBuilder().setStringParam(value).build();
    }
}
