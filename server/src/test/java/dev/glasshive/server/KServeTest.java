package dev.glasshive.server;

import static dev.glasshive.inference.DataType.BYTES;
import static dev.glasshive.inference.DataType.INT64;
import static dev.glasshive.testing.OnnxGraph.ANY;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.OnnxGraph;
import dev.glasshive.testing.Rest;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A repository of one model, and the V1 protocol. */
class KServeTest extends BucketTestBase {
    @ParameterizedTest
    @ValueSource(strings = {"model.onnx", "iris.onnx", "3/model.onnx", "export/1/model.onnx"})
    void theFolderIsOneModelThatLoadsAtTheStartAndIsWatched(String file) {
        inTwoFiles(2, 0).write(repository.resolve(file));
        server.withFile("README.txt", "notes").modelName = Optional.of("named");
        server.watching = true;
        server.start();

        Await.value(() -> server.state("named"), "loaded");
        assertThat(server.rest.get("/v1/models").text()).isEqualTo("{\"models\":[\"named\"]}");
        assertThat(answer("named")).isEqualTo("[2.0]");
        inTwoFiles(4, 0).write(repository.resolve(file));
        server.lookUntil(() -> answer("named"), "[4.0]");
        assertThat(server.load("named").status()).isEqualTo(200);
        assertThat(server.load("other").status()).isEqualTo(404);
    }

    @Test
    void theNameReplacesThatOfMlServersSettingsInABucketToo() {
        store.add("net.onnx", Models.times(2));
        store.add("model-settings.json", "{\"name\": \"own\", \"parameters\": {\"uri\": \"net.onnx\"}}");
        server.modelName = Optional.of("named");
        serveBucket();

        assertThat(answer("named")).isEqualTo("[2.0]");
        assertThat(server.running.modelCount()).isOne();
    }

    @Test
    void severalModelsAreRefusedUnlessOneHasTheName() {
        server.with("a", Models.times(1)).with("b", Models.times(2)).modelName = Optional.of("c");
        assertThatThrownBy(server::start).hasMessageContaining("--model-name needs one model, and there are 'a', 'b'");

        server.modelName = Optional.of("b");
        server.start();
        assertThat(answer("b")).isEqualTo("[2.0]");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            times | {'instances': [[1, 2], [3, 4.5]]}                       | {'predictions':[[2.0,4.0],[6.0,9.0]]}
            times | {'inputs': [[1]], 'id': 'a', 'parameters': {'b': [1]}}  | {'predictions':[[2.0]]}
            times | {'instances': [{'x': [1, 2]}, {'x': [3, 4]}]}           | {'predictions':[[2.0,4.0],[6.0,8.0]]}
            times | {'instances': [{'a': [1, 3], 'b': [2, 4]}]}             | {'predictions':[[2.0,4.0],[6.0,8.0]]}
            times | {'instances': [{'a': 1, 'b': 2}, {'b': 4, 'a': 3}]}     | {'predictions':[[2.0,4.0],[6.0,8.0]]}
            times | {'inputs': {'x': [[1, 2]]}}                             | {'predictions':[[2.0,4.0]]}
            two   | {'instances': [{'n': 7, 's': 'é\\\\n'}, {'n': 8, 's': ''}]} | {'predictions':[{'m':7,'t':'é\\\\n'},{'m':8,'t':''}]}
            two   | {'inputs': {'n': [9007199254740993], 's': ['a', 'b']}}  | {'predictions':{'m':[9007199254740993],'t':['a','b']}}
            """)
    void predictTakesRowsObjectsAndColumns(String model, String request, String reply) {
        assertThat(predict(model, request).text()).isEqualTo(Rest.json(reply));
        assertThat(server.requests("ok")).isOne();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            times | {}                                         | 400 | at least one row
            times | {'instances': 1}                           | 400 | expected a list
            times | {'instances': [[1, 2], [3]]}               | 400 | row 2 is ragged
            times | {'instances': [[1], 2]}                    | 400 | row 2 is ragged
            times | {'instances': [[1, 'a']]}                  | 400 | the string 'a'
            times | {'instances': [[1], {'x': 1}]}             | 400 | all must be objects
            times | {'instances': [{'a': 1, 'b': 2}, {'a': 1}]} | 400 | instance 2 lacks columns
            times | {'instances': [{'a': 1}, {'a': 1, 'b': 2}]} | 400 | the column 'b' once
            two   | {'instances': [[1]]}                       | 400 | each instance must be an object
            none  | {'instances': [[1]]}                       | 404 | no model 'none'
            """)
    void predictNamesAMistake(String model, String request, int status, String words) {
        assertRefused(predict(model, request), status, words);
    }

    @Test
    void theOtherRoutesOfV1() {
        server.with("m", Models.times(1)).with("off", Models.times(1)).start().unload("off");

        assertThat(server.rest.get("/v1/models/m").text()).isEqualTo("{\"name\":\"m\",\"ready\":true}");
        assertThat(server.rest.get("/v1/models/off").status()).isEqualTo(503);
        assertThat(server.rest.get("/").text()).contains("alive");
        assertThat(server.rest.post("/v1/models/m:explain", "{}").status()).isEqualTo(501);
        assertThat(server.rest.get("/v1/models/m:predict").status()).isEqualTo(405);
    }

    private Rest.Reply predict(String model, String request) {
        server.with("times", Models.times(2))
                .with(
                        "two",
                        new OnnxGraph()
                                .input("n", INT64, ANY)
                                .input("s", BYTES, ANY)
                                .output("m", INT64, ANY)
                                .output("t", BYTES, ANY)
                                .node("Identity", "n", "m")
                                .node("Identity", "s", "t"))
                .start();
        return server.rest.post("/v1/models/" + model + ":predict", Rest.json(request));
    }
}
