package dev.glasshive.server;

import static dev.glasshive.server.TestServer.row;
import static dev.glasshive.testing.Rest.json;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.api.grpc.wire.GRPCInferenceServiceGrpc.GRPCInferenceServiceBlockingStub;
import dev.glasshive.api.grpc.wire.ModelMetadataRequest;
import dev.glasshive.common.RunFolder;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest.Reply;
import dev.glasshive.testing.Scrape;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.stub.MetadataUtils;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class VModelTest extends ServerTestBase {
    @BeforeEach
    void addModels() {
        server.with("two", Models.times(2)).with("three", Models.times(3));
    }

    @Test
    void aVModelIsCalledByNameOrHeaderAndCountedUnderBoth() {
        server.start();
        assertThat(server.setVModel("prod", "'target':'two'").text())
                .isEqualTo(json("{'name':'prod','active':'two','target':'two','state':'DEFINED'}"));

        assertThat(server.rest.infer("prod", row(1)).json().path("model_name").asText())
                .isEqualTo("two");
        assertThat(infer("any", "mm-vmodel-id", "prod").data()).isEqualTo("[2.0]");
        assertThat(infer("any", "mm-vmodel-id-bin", "cHJvZA").data()).isEqualTo("[2.0]");
        assertThat(infer("prod", "mm-model-id", "two").data()).isEqualTo("[2.0]");
        assertThat(grpc("mm-vmodel-id", "prod")
                        .modelInfer(GrpcRequests.row("", 1))
                        .getModelName())
                .isEqualTo("two");
        assertThat(grpc("mm-vmodel-id", "prod")
                        .modelMetadata(ModelMetadataRequest.getDefaultInstance())
                        .getName())
                .isEqualTo("two");
        assertThat(server.rest.get("/v2/models/prod/ready").status()).isEqualTo(200);

        Scrape scrape = server.ops.scrape();
        assertThat(scrape.tally("glasshive_model_requests_total", "vmodel", "model", "two"))
                .isEqualTo(Map.of("prod", 4.0, "", 1.0));
        assertThat(scrape.tally("glasshive_model_batch_rows_count", "vmodel")).isEqualTo(Map.of("", 5.0));
        assertThat(server.report("two").at("/requests/ok").asInt()).isEqualTo(5);
    }

    @Test
    void aWrongAddressIsRefused() {
        server.start().setVModel("prod", "'target':'two'");

        assertRefused(infer("x", "mm-vmodel-id", "two"), 404, "no vmodel 'two'");
        assertRefused(infer("x", "mm-model-id", "prod"), 404, "no model 'prod'");
        assertRefused(infer("x", "mm-model-id", "two", "mm-vmodel-id", "prod"), 400, "this has 2");
        assertRefused(infer("x", "mm-model-id-bin", "!"), 400, "not base64");
        assertRefused(infer("prod/versions/1"), 404, "has no versions");
        GrpcRequests.assertFails(
                () -> grpc("mm-model-id", "prod").modelInfer(GrpcRequests.row("two", 1)),
                Status.Code.NOT_FOUND,
                "no model 'prod'");
    }

    @Test
    void theSwitchWaitsForTheTargetAndCanBeRolledBack() {
        server.start().setVModel("prod", "'target':'two'");
        assertRefused(rollBack(), 409, "never had another");
        Gate load = server.runtime.holdLoads("three");

        assertThat(summary(server.setVModel("prod", "'target':'three'").json())).isEqualTo("two three TRANSITIONING");
        load.awaitArrivals(1);
        assertThat(infer("prod").data()).isEqualTo("[2.0]");
        load.open();
        awaitSummary("three three DEFINED");
        assertThat(infer("prod").data()).isEqualTo("[3.0]");

        assertThat(summary(rollBack().json())).isEqualTo("two two DEFINED");
        assertThat(infer("prod").data()).isEqualTo("[2.0]");
    }

    @Test
    void aFailedTargetLeavesTheOldOneServingUntilItIsMended() {
        server.withFile("three/model.onnx", "junk").start().setVModel("prod", "'target':'two'");

        server.setVModel("prod", "'target':'three'");
        awaitSummary("two three TRANSITION_FAILED");
        assertThat(server.vmodel("prod").path("reason").asText()).contains("not an ONNX model");
        assertThat(infer("prod").data()).isEqualTo("[2.0]");

        server.with("three", Models.times(3));
        Await.value(
                () -> {
                    server.timers.advance(Duration.ofSeconds(2));
                    return summary(server.vmodel("prod"));
                },
                "three three DEFINED");
    }

    @Test
    void aCanaryGetsExactlyItsShare() {
        server.start().setVModel("prod", "'target':'two'");
        server.setVModel("prod", "'target':'three','canary_percent':15");
        Await.value(() -> server.vmodel("prod").path("splitting").asBoolean(), true);

        assertThat(Stream.generate(() -> infer("prod").data())
                        .limit(100)
                        .collect(Collectors.groupingBy(answer -> answer, Collectors.counting())))
                .isEqualTo(Map.of("[2.0]", 85L, "[3.0]", 15L));
        assertThat(server.ops.scrape().tally("glasshive_model_requests_total", "model", "vmodel", "prod"))
                .isEqualTo(Map.of("two", 85.0, "three", 15.0));

        assertThat(summary(rollBack().json())).isEqualTo("two two DEFINED");
        assertThat(summary(server.setVModel("prod", "'target':'three'").json())).isEqualTo("three three DEFINED");
    }

    @Test
    void ofRacingChangesWithOneExpectationOneWins() {
        server.start();
        assertRefused(server.setVModel("prod", "'target':'two','expected_target':'two'"), 409, "does not exist");
        assertThat(server.setVModel("prod", "'target':'two','expected_target':''")
                        .status())
                .isEqualTo(200);
        assertRefused(server.setVModel("prod", "'target':'three','expected_version':1"), 409, "its target is 'two'");

        assertThat(IntStream.range(0, 8)
                        .parallel()
                        .map(i -> server.setVModel("prod", "'target':'three','expected_target':'two'")
                                .status())
                        .sorted()
                        .boxed()
                        .toList())
                .containsExactly(200, 409, 409, 409, 409, 409, 409, 409);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            two       | 'target':'three'                       | 409 | taken by a model
            __other__ | 'target':'two'                         | 400 | cannot be a vmodel's name
            a%0Ab     | 'target':'two'                         | 400 | cannot be a vmodel's name
            next      | 'target':'absent'                      | 404 | no model 'absent'
            next      | 'target':'prod'                        | 400 | is a vmodel
            next      | 'target':'two','canary_percent':5      | 409 | does not exist
            prod      | 'target':'three','version':7           | 404 | no version '7'
            prod      | 'target':'three','version':'latest'    | 400 | a version's number
            prod      | 'target':'three','canary_percent':101  | 400 | from 0 to 100
            prod      | 'target':'three','canary_percent':0.5  | 400 | a whole number
            prod      | 'target':'three','canary':5            | 400 | unknown field 'canary'
            prod      | 'target':'three','target':'two'        | 400 | given twice
            prod      | 'version':1                            | 400 | target is missing
            """)
    void aBadChangeIsRefusedAndChangesNothing(String name, String fields, int status, String words) {
        server.start().setVModel("prod", "'target':'two'");

        assertRefused(server.setVModel(name, fields), status, words);

        assertThat(server.ops.get("/api/v1/vmodels").json().path("vmodels"))
                .map(VModelTest::summary)
                .containsExactly("two two DEFINED");
    }

    @Test
    void aReferencedModelStaysUntilItsVModelLetsGo() {
        server.watching = true;
        server.start().setVModel("prod", "'target':'two'");
        infer("prod");

        assertRefused(server.unload("two"), 409, "'prod'");
        RunFolder.delete(repository.resolve("two"));
        server.with("prod", Models.times(7));
        server.lookUntil(
                () -> server.report("two").path("update_error").asText().contains("has left the repository, but stays"),
                true);
        assertRefused(server.load("prod"), 409, "a vmodel has that name");
        assertThat(infer("prod").data()).isEqualTo("[2.0]");

        assertThat(server.ops.send("DELETE", "/api/v1/vmodels/prod", "").status())
                .isEqualTo(200);
        server.lookUntil(() -> infer("two").status() + infer("prod").data(), "404[7.0]");
    }

    @Test
    void aReferencedVersionStaysWhileTheOthersFollowTheRepository() {
        Models.times(1).write(repository.resolve("m/1/model.onnx"));
        server.watching = true;
        server.start().setVModel("fixed", "'target':'m','version':1");
        server.setVModel("newest", "'target':'m'");
        infer("fixed");

        RunFolder.delete(repository.resolve("m/1"));
        Models.times(2).write(repository.resolve("m/2/model.onnx"));

        server.lookUntil(() -> infer("fixed").data() + infer("newest").data(), "[1.0][2.0]");
    }

    @Test
    void switchingAndUnloadingTheOldModelUnderLoadDropsNoRequest() throws Exception {
        server.threads = 2;
        server.with("twin", Models.times(2)).start().setVModel("prod", "'target':'two'");

        try (Traffic traffic = new Traffic(server.rest, "prod")) {
            for (int i = 0; i < 6; i++) {
                String next = i % 2 == 0 ? "twin" : "two";
                traffic.flow();
                server.load(next);
                assertThat(server.setVModel("prod", "'target':'" + next + "'")
                                .json()
                                .path("active")
                                .asText())
                        .isEqualTo(next);
                assertThat(server.unload(i % 2 == 0 ? "two" : "twin").status()).isEqualTo(200);
            }
            assertThat(traffic.finish())
                    .isEqualTo(server.ops
                            .scrape()
                            .sum("glasshive_model_requests_total", "vmodel", "prod", "outcome", "ok"));
        }
    }

    @Test
    void aTransitionIsResumedAfterARestart() {
        server.withFile("three/model.onnx", "junk").start().setVModel("prod", "'target':'two'");
        server.setVModel("prod", "'target':'three'");
        server.retrying = true;

        restart().with("three", Models.times(3)).start();

        awaitSummary("three three DEFINED");
        assertThat(server.vmodel("prod").path("previous").asText()).isEqualTo("two");
    }

    @Test
    void aChangeThatCannotBeSavedFailsAndServingGoesOn() throws IOException {
        server.start().setVModel("prod", "'target':'two'");
        Files.delete(state.resolve("state.db"));

        assertRefused(server.setVModel("prod", "'target':'three'"), 503, "cannot be saved");
        assertRefused(server.unload("three"), 503, "cannot be saved");

        assertThat(infer("prod").data() + infer("three").data()).isEqualTo("[2.0][3.0]");
    }

    private Reply infer(String model, String... headers) {
        return server.rest.post("/v2/models/" + model + "/infer", row(1), headers);
    }

    private GRPCInferenceServiceBlockingStub grpc(String header, String value) {
        Metadata headers = new Metadata();
        headers.put(Metadata.Key.of(header, Metadata.ASCII_STRING_MARSHALLER), value);
        return server.grpc().withInterceptors(MetadataUtils.newAttachHeadersInterceptor(headers));
    }

    private Reply rollBack() {
        return server.ops.post("/api/v1/vmodels/prod/rollback", "");
    }

    private void awaitSummary(String expected) {
        Await.value(() -> summary(server.vmodel("prod")), expected);
    }

    private static String summary(JsonNode vmodel) {
        return String.join(
                " ",
                vmodel.path("active").asText(),
                vmodel.path("target").asText(),
                vmodel.path("state").asText());
    }
}
