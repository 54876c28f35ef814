package dev.glasshive.server;

import static dev.glasshive.server.GrpcRequests.assertFails;
import static dev.glasshive.server.ServerTestBase.assertRefused;
import static dev.glasshive.testing.Rest.json;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.protobuf.TextFormat;
import dev.glasshive.api.grpc.wire.GRPCInferenceServiceGrpc;
import dev.glasshive.api.grpc.wire.InferParameter;
import dev.glasshive.api.grpc.wire.ModelInferRequest;
import dev.glasshive.api.grpc.wire.ModelInferResponse;
import dev.glasshive.api.grpc.wire.ModelStreamInferResponse;
import dev.glasshive.core.config.WorkerSettings;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import io.grpc.Status;
import io.grpc.stub.BlockingClientCall;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;

/** Requests to the models of {@link OpenRuntime}. */
class OpenSignatureTest {
    @Nested
    class InTheServer extends Cases {
        InTheServer() {
            super(0);
        }
    }

    @Nested
    class InAWorker extends Cases {
        InAWorker() {
            super(1);
        }

        @Test
        void parametersThatCannotBeReadFailOnlyTheirRun() {
            assertRefused(
                    infer("open", outputs("{'name':'malformed'}")),
                    500,
                    "its reply cannot be read: the parameters are not valid JSON");
            assertRefused(infer("open", outputs("{'name':'verbose'}")), 500, "longer than 1048576 characters");
            assertThat(infer("open", outputs("{'name':'echo'}")).data()).isEqualTo("[0]");
        }
    }

    @TestInstance(TestInstance.Lifecycle.PER_CLASS)
    abstract static class Cases {
        private static final String X = "{'name':'x','datatype':'INT64','shape':[1,3],'data':[1,9,5]}";

        private final int workers;
        private final SkippingTimers timers = new SkippingTimers();
        private TestServer server;

        Cases(int workers) {
            this.workers = workers;
        }

        @BeforeAll
        void start(@TempDir Path repository, @TempDir Path state) {
            server = new TestServer(repository, state)
                    .with("open", Models.times(1), "inputs: strict")
                    .with("open-pd", Models.times(1))
                    .withFile(
                            "open-pd/model-settings.json",
                            json("{'name':'open-pd','parameters':{'content_type':'pd'}}"));
            server.workers = new WorkerSettings(
                    workers, Duration.ofSeconds(20), QuickWorkers.OPTIONS, List.of(), Optional.of(TestServer.NATIVE));
            server.start(new OpenRuntime(), timers);
        }

        @AfterAll
        void stop() {
            server.close();
            timers.close();
        }

        @Test
        void inputsPassUnchangedAndInOrder() {
            String inputs =
                    "[{'name':'z','datatype':'BYTES','shape':[1],'parameters':{'content_type':'base64'},'data':['YQ==']},"
                            + "{'data':[4],'name':'a b','datatype':'UINT8','shape':[]}," + X + "]";

            assertThat(infer("open", "'inputs':" + inputs).json().path("outputs"))
                    .isEqualTo(Rest.parse(json(inputs)));
            assertThat(infer("open", "'inputs':[]").json().path("outputs")).isEmpty();
        }

        @Test
        void theMetadataHasWhatTheModelDescribes() {
            assertThat(server.rest.get("/v2/models/open").json().at("/inputs/0/shape"))
                    .hasToString("[7]");
        }

        @Test
        void theContentTypeOfARequestReplacesThatOfTheSettings() {
            String fields = "'inputs':[" + X + "],'outputs':[{'name':'request'}]";
            String own = fields + ",'parameters':{'content_type':'np','priority':1,'other':2}";

            assertThat(infer("open", fields).data()).contains("\"{}\"");
            assertThat(infer("open-pd", fields).data()).contains("{content_type=pd}");
            assertThat(infer("open-pd", own).data()).contains("{content_type=np, other=2}");
        }

        @Test
        void binaryTensorsKeepTheirParameters() {
            String input =
                    "{'name':'b','datatype':'UINT8','shape':[2],'parameters':{'content_type':'np','binary_data_size':2}}";
            String head = json("{'inputs':[" + input + "],'parameters':{'binary_data_output':true}}");

            Rest.Reply reply = server.rest.post(
                    "/v2/models/open/infer",
                    (head + "AB").getBytes(ISO_8859_1),
                    "Inference-Header-Content-Length",
                    "" + head.length());

            assertThat(reply.text()).endsWith(json(input) + "]}AB");
        }

        @Test
        void outputsHaveTheirOwnParameters() throws IOException {
            assertThat(infer("open", outputs("{'name':'tagged'}")).json().at("/outputs/0/parameters"))
                    .hasToString(json("{'b':true,'d':0.5,'i':3,'s':'é'}"));
            assertThat(server.grpc()
                            .modelInfer(message("outputs {name: 'tagged'}"))
                            .getOutputs(0)
                            .getParametersMap())
                    .hasEntrySatisfying(
                            "b", value -> assertThat(value.getBoolParam()).isTrue())
                    .hasEntrySatisfying(
                            "d", value -> assertThat(value.getDoubleParam()).isEqualTo(0.5))
                    .hasEntrySatisfying(
                            "i", value -> assertThat(value.getInt64Param()).isEqualTo(3))
                    .hasEntrySatisfying(
                            "s", value -> assertThat(value.getStringParam()).isEqualTo("é"));
        }

        @Test
        void grpcPassesTypedAndRawInputsWithTheirContentTypes() throws Exception {
            String head =
                    "name: 's' datatype: 'BYTES' shape: 1 parameters {key: 'content_type' value {string_param: 'str'}}";
            ModelInferRequest typed = message("inputs {" + head + " contents {bytes_contents: 'a'}}");
            ModelInferRequest raw = message("inputs {" + head + "} raw_input_contents: '\\1\\0\\0\\0a'");
            BlockingClientCall<ModelInferRequest, ModelStreamInferResponse> stream =
                    GRPCInferenceServiceGrpc.newBlockingV2Stub(server.channel).modelStreamInfer();

            for (ModelInferRequest request : List.of(typed, raw)) {
                ModelInferResponse reply = server.grpc().modelInfer(request);
                stream.write(request);

                assertThat(reply.getOutputs(0)).hasToString(request.getInputs(0).toString());
                assertThat(reply.getRawOutputContentsList()).isEqualTo(request.getRawInputContentsList());
                assertThat(stream.read().getInferResponse().getOutputsList()).isEqualTo(reply.getOutputsList());
            }
            stream.halfClose();
            assertThat(stream.read()).isNull();
        }

        @Test
        void grpcPassesTheContentTypeOfTheRequest() throws IOException {
            ModelInferRequest request =
                    message("outputs {name: 'request'} parameters {key: 'content_type' value {string_param: 'pd'}}");

            assertThat(server.grpc().modelInfer(request).getRawOutputContents(0).toStringUtf8())
                    .endsWith("{content_type=pd}");
        }

        @Test
        void anyJsonPassesAsAParameterBothWays() {
            String own =
                    "'b':false,'big':18446744073709551616,'d':1.0,'extra':{'z':[1,0.1,null,'é😀','\\ud83dx'],'a':{}},'i':-3,'s':''";
            String input = X.replace("}", ",'parameters':{" + own + "}}");
            String consumed = ",'priority':1,'timeout':60000000,'binary_data_output':false,'none':null";

            Rest.Reply reply = infer(
                    "open",
                    "'parameters':{" + own + consumed + "},"
                            + outputs("{'name':'tagged'},{'parameters':{" + own
                                    + ",'binary_data':false,'classification':0},'name':'echo'}"));

            JsonNode expected = Rest.parse(json("{" + own + "}"));
            assertThat(reply.json().path("parameters")).isEqualTo(expected);
            assertThat(reply.json().at("/outputs/1/parameters")).isEqualTo(expected);
            assertThat(infer("open", "'inputs':[" + input + "]").json().at("/outputs/0/parameters"))
                    .isEqualTo(expected);
            assertThat(infer("open", "'inputs':[" + X + "]").json().has("parameters"))
                    .isFalse();
        }

        @Test
        void aParameterThatIsNaNIsANumberForTheModelAndAStringInTheReply() {
            Rest.Reply reply =
                    infer("open", "'parameters':{'a':[NaN],'b':NaN}," + outputs("{'name':'request'},{'name':'echo'}"));

            assertThat(reply.data()).contains("{a=[NaN], b=NaN}");
            assertThat(reply.text()).contains(json("'parameters':{'a':['NaN'],'b':'NaN'}"));
        }

        @Test
        void grpcPassesAllParametersAndTheId() throws IOException {
            String own = "parameters {key: 'b' value {bool_param: false}} parameters {key: 'i' value {int64_param: -3}}"
                    + " parameters {key: 'd' value {double_param: 0.5}} parameters {key: 's' value {string_param: 'é'}}";
            String input = "inputs {name: 'x' datatype: 'INT64' shape: 1 contents {int64_contents: 1} " + own + "}";
            Map<String, InferParameter> expected = message(own).getParametersMap();

            ModelInferResponse reply = server.grpc()
                    .modelInfer(message(own + " parameters {key: 'priority' value {int64_param: 1}}"
                            + " outputs {name: 'echo' parameters {key: 'classification' value {int64_param: 0}} " + own
                            + "}"));
            ModelInferResponse other = server.grpc()
                    .modelInfer(message("id: 'r1' outputs {name: 'id'} outputs {name: 'echo'}"
                            + " parameters {key: 'u' value {uint64_param: 18446744073709551615}}"));

            assertThat(reply.getParametersMap()).isEqualTo(expected);
            assertThat(reply.getOutputs(0).getParametersMap()).isEqualTo(expected);
            assertThat(server.grpc().modelInfer(message(input)).getOutputs(0).getParametersMap())
                    .isEqualTo(expected);
            assertThat(other.getParametersOrThrow("id").getStringParam()).isEqualTo("r1");
            assertThat(other.getParametersOrThrow("u").getStringParam()).isEqualTo("18446744073709551615");
        }

        @Test
        void theParametersOfARequestShareOneLimit() throws IOException {
            String half = "'parameters':{'p':'" + "v".repeat(1 << 19) + "'}";
            String list = "'parameters':{'p':[" + "1,".repeat(1 << 21) + "1]}";
            ModelInferRequest request =
                    message("parameters {key: 'p' value {string_param: '" + "v".repeat(1 << 20) + "'}}");

            assertThat(infer("open", half + "," + outputs("{'name':'echo'}")).status())
                    .isEqualTo(200);
            assertRefused(
                    infer("open", half + "," + outputs("{'name':'echo'," + half + "}")), 400, "longer than 1048576");
            assertRefused(infer("open", list + ",'inputs':[]"), 400, "longer than 1048576");
            assertFails(() -> server.grpc().modelInfer(request), Status.Code.INVALID_ARGUMENT, "longer than 1048576");
        }

        @Test
        void theDataSettlesAFreeDimension() throws IOException {
            String sixteen = "[" + numbered(16, "#.0") + "]";

            assertThat(echo("INT64", "[-1]", "[1,2,3]")).isEqualTo("[3] [1,2,3]");
            assertThat(echo("INT64", "[-1,2]", "[]")).isEqualTo("[0,2] []");
            assertThat(echo("INT8", "[2,-1]", "[[1,2],[3,4]]")).isEqualTo("[2,2] [1,2,3,4]");
            assertThat(echo("FP32", "[-1,8]", sixteen)).isEqualTo("[2,8] " + sixteen);
            assertThat(echo("FP32", "[-1,16]", "[" + sixteen + "]")).isEqualTo("[1,16] " + sixteen);
            assertThat(echo("BYTES", "[-1,1]", "['a','']")).isEqualTo(json("[2,1] ['a','']"));
            assertThat(echo("INT8", "[2,-1]", "[[1],[2,3,4]]")).contains("ragged");
            assertThat(echo("INT8", "[-1,2]", "[1,2,3]")).contains("3 values, which give no size for the -1");
            assertThat(echo("INT8", "[-1,0]", "[]")).contains("no size for the -1");
            assertThat(echo("INT8", "[-1,-1]", "[1]")).contains("a dimension outside");
            assertThat(server.grpc()
                            .modelInfer(message(
                                    "inputs {name: 'x' datatype: 'INT16' shape: -1} raw_input_contents: 'abcd'"))
                            .getOutputs(0)
                            .getShapeList())
                    .containsExactly(2L);
        }

        @Test
        void aSingleStringMayHaveItsLengthAsItsShape() throws IOException {
            ModelInferRequest request =
                    message("inputs {name: 'x' datatype: 'BYTES' shape: 500 contents {bytes_contents: 'a'}}");

            assertThat(echo("BYTES", "[5]", "'hello'")).isEqualTo(json("[1] ['hello']"));
            assertThat(echo("BYTES", "[500]", "['hello']")).isEqualTo(json("[1] ['hello']"));
            assertThat(server.grpc().modelInfer(request).getOutputs(0).getShapeList())
                    .containsExactly(1L);
            assertThat(echo("BYTES", "[3]", "['a','b']")).contains("needs 3 values");
            assertThat(echo("INT8", "[3]", "[1]")).contains("needs 3 values");
        }

        /** The shape and data that the model gets for an input, or the refusal. */
        private String echo(String datatype, String shape, String data) {
            Rest.Reply reply = server.rest.infer("open", Rest.input(datatype, shape, json(data)));
            return reply.status() == 200 ? reply.json().at("/outputs/0/shape") + " " + reply.data() : reply.text();
        }

        @Test
        void aRequestThatTheModelRefusesIsTheCallersFault() throws IOException {
            assertRefused(infer("open", outputs("{'name':'broken'}")), 500, "failed: it broke");
            double invalid = server.ops.scrape().sum("glasshive_requests_total", "outcome", "invalid");
            ModelInferRequest request = message("outputs {name: 'other'}");

            assertRefused(
                    infer("open", outputs("{'name':'other'}")), 400, "refuses the request: there is no output other");
            assertFails(() -> server.grpc().modelInfer(request), Status.Code.INVALID_ARGUMENT, "there is no output");

            assertThat(server.requests("invalid")).isEqualTo(invalid + 2);
        }

        @Test
        void classificationChecksTheOutputThatComes() {
            String asked = "{'name':'%s','parameters':{'classification':1}}";

            assertThat(infer("open", outputs(asked.formatted("tagged"))).data()).contains("0:0");
            assertRefused(infer("open", outputs(asked.formatted("request"))), 400, "it needs numbers");
        }

        @Test
        void repeatsAndExcessAreRefused() {
            String longText = "n".repeat(1025);

            assertRefused(infer("open", "'instances':[]"), 400, "no \"inputs\"");
            assertRefused(infer("open", "'inputs':[" + X + "," + X + "]"), 400, "'x'", "given twice");
            assertRefused(infer("open", outputs("{'name':'a'},{'name':'a'}")), 400, "requested twice");
            assertRefused(infer("open", "'inputs':[" + X.replace("INT64", "LONG") + "]"), 400, "a datatype among");
            assertRefused(infer("open", "'inputs':[" + X.replace("x", longText) + "]"), 400, "longer than 1024");
            assertRefused(
                    infer("open", "'inputs':[],'parameters':{'content_type':'" + longText + "'}"),
                    400,
                    "longer than 1024");
            assertRefused(infer("open", outputs(numbered(10_001, "{'name':'#'}"))), 400, "more than 10000 outputs");
            String column = "{'name':'#','datatype':'INT8','shape':[1],'data':[1]}";
            assertRefused(infer("open", "'inputs':[" + numbered(10_001, column) + "]"), 400, "more than 10000 inputs");
            assertThat(infer("open", "'inputs':[" + numbered(10_000, column) + "]")
                            .json()
                            .path("outputs"))
                    .hasSize(10_000);
        }

        Rest.Reply infer(String model, String fields) {
            return server.rest.infer(model, json("{" + fields + "}"));
        }

        static String outputs(String list) {
            return "'inputs':[" + X + "],'outputs':[" + list + "]";
        }

        private static String numbered(int count, String item) {
            return IntStream.range(0, count)
                    .mapToObj(i -> item.replace("#", "" + i))
                    .collect(Collectors.joining(","));
        }

        private static ModelInferRequest message(String fields) throws IOException {
            return TextFormat.parse("model_name: 'open' " + fields, ModelInferRequest.class);
        }
    }
}
