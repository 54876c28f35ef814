package dev.glasshive.server;

import static dev.glasshive.inference.DataType.FP32;
import static dev.glasshive.server.TestServer.row;
import static dev.glasshive.testing.Rest.input;
import static dev.glasshive.testing.Rest.json;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.testing.Models;
import java.time.Duration;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Models that come with a model-settings.json. */
class MlServerRepositoryTest extends ServerTestBase {
    @Test
    void theFileNamesTheModelItsVersionAndItsOnnxFile() {
        declare("a/old", 2, "'name':'fraud','parameters':{'uri':'./net.onnx','version':'v0.1.0'}");
        declare("a/new", 3, "'name':'fraud','parameters':{'uri':'net.onnx','version':'v0.2.0'}");
        declare("plain", 4, "'implementation':'mlserver_onnx.OnnxModel'");
        server.start();

        assertThat(Stream.of("fraud", "fraud/versions/v0.1.0", "plain")
                        .map(model -> server.rest.infer(model, row(1)).data()))
                .containsExactly("[3.0]", "[2.0]", "[4.0]");
        assertThat(server.rest
                        .infer("fraud", row(1))
                        .json()
                        .path("model_version")
                        .asText())
                .isEqualTo("v0.2.0");
        assertThat(server.running.modelCount()).isEqualTo(2);
    }

    @Test
    void theSizeCountsRequestsAndTheTimeIsInSeconds() {
        declare("m", 2, "'max_batch_size':2,'max_batch_time':0.25")
                .withFile("m/model.yaml", "batching: on")
                .start()
                .load("m");
        String three = input(FP32, "[3,1]", "[1,2,3]");

        server.enqueue("m", three);
        assertThat(server.timers.hasAlarmIn(Duration.ofMillis(250))).isTrue();
        server.rest.infer("m", three);

        assertThat(server.runtime.takeRuns("m")).containsExactly(6L);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            quoteCharacter = '`',
            value = {
                "'implementation':'mlserver_mlflow.MLflowRuntime','parameters':{'uri':'model.pkl'}|MLflowRuntime",
                "'parameters':{'uri':'s3://bucket/model.onnx'}|nothing is downloaded",
                "'parameters':{'uri':'gone.onnx'}|does not exist",
                "'implementation':'models.WithPreprocessing'|--python",
                "'max_batch_time':'soon'|max_batch_time: expected a number of seconds",
                "'name':'m',|line 1"
            })
    void whatCannotBeServedRefusesThatModelAlone(String fields, String message) {
        declare("m", 2, fields).with("other", Models.times(3)).start();

        assertRefused(server.rest.infer("m", row(1)), 503, "m/model-settings.json", message);
        assertThat(server.rest.infer("other", row(1)).data()).isEqualTo("[3.0]");
    }

    @Test
    void whatIsIgnoredIsReported() {
        declare("m", 2, "'max_batch_size':8,'cache_enabled':true,'parameters':{'extra':{'k':1}}")
                .start();

        assertThat(String.join("\n", server.log))
                .contains("max_batch_size is ignored", "'cache_enabled' is ignored", "'parameters.extra.k' is ignored");
    }

    @Test
    void anOnnxFileThatNoDeclarationClaimsIsReported() {
        declare("team/a", 2, "").with("team/b", Models.times(3)).start();
        assertThat(server.log)
                .filteredOn(line -> line.contains("is not served"))
                .singleElement()
                .asString()
                .startsWith("team/b/model.onnx");
    }

    @Test
    void aChangeIsFollowedAndATypoDeletesNothing() {
        server.watching = true;
        server.retrying = true;
        declare("folder", 2, "'name':'m'").start().load("m");

        server.withFile("folder/model-settings.json", "{");
        server.lookUntil(() -> server.report("m").path("update_error").asText().contains("model-settings.json"), true);
        assertThat(server.rest.infer("m", row(1)).data()).isEqualTo("[2.0]");

        declare("folder", 5, "'name':'m'");
        server.lookUntil(() -> server.rest.infer("m", row(1)).data(), "[5.0]");
    }

    private TestServer declare(String folder, float factor, String fields) {
        Models.times(factor).write(repository.resolve(folder + "/net.onnx"));
        return server.withFile(folder + "/model-settings.json", json("{" + fields + "}"));
    }
}
