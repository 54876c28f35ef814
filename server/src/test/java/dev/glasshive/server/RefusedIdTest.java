package dev.glasshive.server;

import static dev.glasshive.testing.Rest.json;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.api.grpc.wire.GRPCInferenceServiceGrpc;
import dev.glasshive.api.grpc.wire.ModelInferRequest;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import io.grpc.CallOptions;
import io.grpc.Status;
import io.grpc.stub.ClientCalls;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A refused request has its id in the model's report and in the access log. */
class RefusedIdTest extends ServerTestBase {
    private static final String PATH = "/v2/models/m/infer";
    private static final String JSON_LENGTH = "Inference-Header-Content-Length";
    private static final String GOOD = "'inputs':[{'name':'x','datatype':'FP32','shape':[1,1],'data':[1]}]";
    private static final String WRONG_SHAPE = GOOD.replace("[1,1]", "[1,2]");

    private final List<String> expected = new ArrayList<>();
    private Path log;

    @BeforeEach
    void start(@TempDir Path folder) {
        log = folder.resolve("access.log");
        server.accessLog = Optional.of(log);
        server.with("m", Models.times(1), "max_queue: 1", "timeout: 1s").start();
    }

    @Test
    void theIdMayComeBeforeOrAfterTheFault() {
        List<String> faults = List.of(
                WRONG_SHAPE,
                GOOD.replace("[1,1]", "[1,1,1,2]"),
                GOOD.replace("FP32", "FP33"),
                GOOD.replace("[1]}", "['one']}"),
                "'inputs':[{'data':[1,2],'datatype':'FP32','name':'x','shape':[1,1]}]",
                GOOD + ",'outputs':[{'name':'absent'}]",
                GOOD + ",'parameters':{'id':'inner','priority':'high'}",
                "'inputs':7",
                "'inputs':[]");
        for (int i = 0; i < faults.size(); i++) {
            assertNamed(
                    server.rest.infer("m", json("{'id':'first" + i + "'," + faults.get(i) + "}")), 400, "first" + i);
            assertNamed(server.rest.infer("m", json("{" + faults.get(i) + ",'id':'last" + i + "'}")), 400, "last" + i);
        }
        assertNamed(server.rest.infer("m", json("{'id':'cut','inputs':[{")), 400, "cut");
    }

    @Test
    void itIsFoundBehindALongListAndInBinaryAndCompressedBodies() throws IOException {
        String longList =
                WRONG_SHAPE.replace("[1,2]", "[1,99999]").replace("[1]}", "[" + "1.5,".repeat(100_000) + "1]}");
        assertNamed(server.rest.infer("m", json("{" + longList + ",'id':'long'}")), 400, "long");

        String head = json("{'inputs':[{'name':'x','datatype':'FP32','shape':[1,2],"
                + "'parameters':{'binary_data_size':4}}],'id':'binary'}");
        assertNamed(server.rest.post(PATH, head + "1234", JSON_LENGTH, "" + head.length()), 400, "binary");
        assertNamed(server.rest.post(PATH, head + "1234", JSON_LENGTH, "9999"), 400, "binary");

        ByteArrayOutputStream packed = new ByteArrayOutputStream();
        try (OutputStream out = new GZIPOutputStream(packed)) {
            out.write(json("{" + WRONG_SHAPE + ",'id':'packed'}").getBytes(UTF_8));
        }
        assertNamed(server.rest.post(PATH, packed.toByteArray(), "Content-Encoding", "gzip"), 400, "packed");
    }

    @Test
    void theHeaderStandsInUnlessTheBodyHasAUsableId() {
        assertNamed(postWithHeader("{" + WRONG_SHAPE + ",'id':'own'}"), 400, "own");
        for (String id : List.of("''", "null", "7", "'" + "x".repeat(4097) + "'")) {
            assertNamed(postWithHeader("{" + WRONG_SHAPE + ",'id':" + id + "}"), 400, "header");
        }
        assertNamed(postWithHeader("{'inputs':[,'id':'behind bad syntax'}"), 400, "header");
        assertNamed(
                server.rest.post(PATH, json("{'id':'a tensor'}"), JSON_LENGTH, "0", "X-Request-Id", "header"),
                400,
                "header");
    }

    @Test
    void requestsThatEndBeforeTheyAreDecodedHaveItToo() {
        server.runtime.holdLoads("m");
        CompletableFuture<Rest.Reply> waiting =
                server.enqueue("m", json("{" + GOOD + ",'id':'expired'}")).get(0);

        assertNamed(server.rest.infer("m", json("{" + GOOD + ",'id':'no room'}")), 503, "no room");
        server.timers.advance(Duration.ofSeconds(1));
        assertNamed(waiting.join(), 504, "expired");
    }

    @Test
    void aRequestThatWaitedForALoadThatFailedHasIt() {
        server.withFile("m/model.onnx", "not a model").retrying = true;

        assertNamed(server.rest.infer("m", json("{" + GOOD + ",'id':'unloadable'}")), 503, "unloadable");
    }

    @Test
    void overGrpcAWrongShapeAndAMalformedMessageHaveIt() {
        ModelInferRequest.Builder request = GrpcRequests.row("m", 1).toBuilder().setId("shape");
        request.getInputsBuilder(0).setShape(1, 2);
        GrpcRequests.assertFails(() -> server.grpc().modelInfer(request.build()), Status.Code.INVALID_ARGUMENT, "x");
        assertRecorded("shape");

        GrpcStream stream = new GrpcStream(server.channel);
        assertThat(stream.ask(request.setId("streamed").build()).getErrorMessage())
                .isNotEmpty();
        stream.finish();
        assertRecorded("streamed");

        byte[] whole = request.setId("cut").build().toByteArray();
        var method = GRPCInferenceServiceGrpc.getModelInferMethod().toBuilder(
                        new GrpcTest.Bytes(), new GrpcTest.Bytes())
                .build();
        GrpcRequests.assertFails(
                () -> ClientCalls.blockingUnaryCall(
                        server.channel, method, CallOptions.DEFAULT, Arrays.copyOf(whole, whole.length - 1)),
                Status.Code.INVALID_ARGUMENT,
                "not a ModelInferRequest");
        assertLogged("cut");
    }

    private Rest.Reply postWithHeader(String body) {
        return server.rest.post(PATH, json(body), "X-Request-Id", "header");
    }

    private void assertNamed(Rest.Reply reply, int status, String id) {
        assertThat(reply.status()).as(reply.text()).isEqualTo(status);
        assertRecorded(id);
    }

    private void assertRecorded(String id) {
        assertLogged(id);
        assertThat(server.report("m").at("/recent/failed_requests").findValuesAsText("id"))
                .contains(id);
    }

    private void assertLogged(String id) {
        expected.add(id);
        assertThat(Await.until(() -> Files.readAllLines(log), lines -> lines.size() == expected.size()))
                .map(line -> Rest.parse(line).path("id").asText())
                .isEqualTo(expected);
    }
}
