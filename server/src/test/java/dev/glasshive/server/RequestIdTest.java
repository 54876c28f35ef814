package dev.glasshive.server;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.api.grpc.wire.GRPCInferenceServiceGrpc;
import dev.glasshive.api.grpc.wire.ModelInferRequest;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import io.grpc.Channel;
import io.grpc.Status;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The header X-Request-Id. The model gives back the id that it gets, as a parameter. */
class RequestIdTest extends ServerTestBase {
    private static final String BODY = TestServer.row(1).replaceFirst("\\{", Rest.json("{'outputs':[{'name':'id'}],"));
    private static final String TOO_LONG = "x".repeat(4097);

    private Path log;

    @BeforeEach
    void start(@TempDir Path folder) {
        log = folder.resolve("access.log");
        server.accessLog = Optional.of(log);
        server.with("open", Models.times(1)).start(new OpenRuntime(server.runtime), server.timers);
    }

    @Test
    void overRestItStandsInForAMissingId() {
        assertThat(Stream.of("", "'id':'',", "'id':null,", "'id':'own',"))
                .map(id -> post(BODY.replaceFirst("\\{", "{" + Rest.json(id)), "h1")
                        .json())
                .map(reply -> reply.path("id").asText() + " "
                        + reply.at("/parameters/id").asText())
                .containsExactly("h1 h1", "h1 h1", "h1 h1", "own own");
        assertThat(post(BODY, "").json().has("id")).isFalse();
        assertRefused(post(BODY, TOO_LONG), 400, "the id is longer than 4096");
        assertThat(post(BODY.replaceFirst("\\{", "{\"id\":\"own\","), TOO_LONG).status())
                .isEqualTo(200);
    }

    @Test
    void overGrpcItStandsInForAMissingId() {
        var stub = GRPCInferenceServiceGrpc.newBlockingStub(withId("h1"));

        assertThat(Stream.of("", "own"))
                .map(id -> stub.modelInfer(request(id)))
                .map(reply ->
                        reply.getId() + " " + reply.getParametersOrThrow("id").getStringParam())
                .containsExactly("h1 h1", "own own");
        var stream = new GrpcStream(withId("h2"));
        assertThat(Stream.of(request(""), request("own"), GrpcRequests.row("absent", 1)))
                .map(message -> stream.ask(message).getInferResponse().getId())
                .containsExactly("h2", "own", "h2");
        stream.finish();
        GrpcRequests.assertFails(
                () -> GRPCInferenceServiceGrpc.newBlockingStub(withId(TOO_LONG)).modelInfer(request("")),
                Status.Code.INVALID_ARGUMENT,
                "the id is longer than 4096");
    }

    @Test
    void itStaysTextAndNamesRequestsWhoseBodyCannotBeRead() throws IOException {
        String id = "\"é\\<b>";
        try (RawHttp http = server.connect()) {
            for (String body : new String[] {BODY, "{"}) {
                String reply = http.send(
                                RawHttp.head("open", "X-Request-Id: " + id, "Content-Length: " + body.length()) + body)
                        .readReply();
                JsonNode json = Rest.parse(reply.substring(reply.indexOf('{')));
                assertThat(json.path("id").asText("none")).isEqualTo(body.equals(BODY) ? id : "none");
            }
        }

        assertThat(Await.until(() -> Files.readAllLines(log), lines -> lines.size() == 2))
                .map(line -> Rest.parse(line).path("id").asText())
                .containsExactly(id, id);
        assertThat(server.report("open").at("/recent/failed_requests/0/id").asText())
                .isEqualTo(id);
    }

    private Rest.Reply post(String body, String id) {
        return server.rest.post("/v2/models/open/infer", body, "X-Request-Id", id);
    }

    private Channel withId(String id) {
        return GrpcRequests.withHeader(server.channel, "x-request-id", id);
    }

    private static ModelInferRequest request(String id) {
        return GrpcRequests.row("open", 1).toBuilder()
                .setId(id)
                .addOutputs(ModelInferRequest.InferRequestedOutputTensor.newBuilder()
                        .setName("id"))
                .build();
    }
}
