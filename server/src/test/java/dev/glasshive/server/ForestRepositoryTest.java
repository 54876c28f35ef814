package dev.glasshive.server;

import static dev.glasshive.testing.Rest.json;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.forest.ForestRuntime;
import dev.glasshive.testing.Forests;
import dev.glasshive.testing.Rest.Reply;
import dev.glasshive.worker.host.Runtimes;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** XGBoost's and LightGBM's files in our layout, MLServer's and Triton's. */
class ForestRepositoryTest extends ServerTestBase {
    private static final String ROWS =
            "{'inputs':[{'name':'input__0','datatype':'FP32','shape':[2,4],'data':[-2,2,1,1,2,-1,0,1]}]";

    @Test
    void eachLayoutGivesTheSameAnswerAndTheTypeForest() {
        Forests.XGBOOST_CLASSIFIER.write(repository.resolve("flat.json"));
        Forests.XGBOOST_CLASSIFIER.write(repository.resolve("folder/3/model.bst"));
        Forests.XGBOOST_CLASSIFIER.write(repository.resolve("declared/trees.dat"));
        server.withFile("declared/model-settings.json", json("""
                {'implementation': 'mlserver_xgboost.XGBoostModel', 'parameters': {'uri': './trees.dat'}}"""));
        start();

        assertThat(scores("flat")).hasSize(4).isEqualTo(scores("folder")).isEqualTo(scores("declared"));
        assertThat(server.rest.get("/v2/models/declared").text()).contains(json("'type':'forest'"));
        assertThat(server.rest
                        .get("/v2/models/flat/config")
                        .json()
                        .path("backend")
                        .asText())
                .isEqualTo("forest");
        assertThat(server.log).noneMatch(line -> line.contains("is ignored") || line.contains("is not "));
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "{\"lea", "<html>"})
    void aBrokenReplacementLeavesTheModelServing(String text) {
        server.watching = true;
        server.retrying = true;
        Forests.XGBOOST_CLASSIFIER.write(repository.resolve("m.json"));
        start();
        JsonNode before = scores("m");

        server.withFile("m.json", text);
        server.lookUntil(() -> server.report("m").path("update_error").asText().contains("m.json"), true);
        assertThat(scores("m")).hasSize(4).isEqualTo(before);

        Forests.XGBOOST_MULTICLASS.write(repository.resolve("m.json"));
        server.lookUntil(() -> scores("m").size(), 6);
    }

    @Test
    void aFilFolderGivesLabelsOrProbabilitiesAsItsConfigurationAsks() {
        Forests.XGBOOST_CLASSIFIER.write(repository.resolve("plain.json"));
        fil("label", 1, "predict_proba=false threshold=0.5");
        fil("never", 1, "threshold=1");
        fil("positive", 1, "predict_proba=true");
        fil("both", 2, "predict_proba=true");
        start();

        JsonNode scores = scores("plain");
        JsonNode labels = output("plain", "predict").path("data");
        for (int row = 0; row < 2; row++) {
            assertThat(filData("label").get(row).asDouble())
                    .isEqualTo(labels.get(row).asDouble());
            assertThat(filData("positive").get(row).asDouble())
                    .isCloseTo(scores.get(2 * row + 1).asDouble(), within(1e-7));
        }
        assertThat(labels).hasToString("[0,1]");
        assertThat(filData("never")).hasToString("[0.0,0.0]");
        assertThat(filData("both")).isEqualTo(scores);
    }

    @Test
    void aFilModelIsDescribedAsTritonWouldAndItsTuningIsReported() {
        fil("m", 1, "storage_type=AUTO algo=ALGO_AUTO use_experimental_optimizations=true");
        start();

        assertThat(server.rest.get("/v2/models/m").json().path("platform").asText())
                .isEqualTo("fil");
        JsonNode config = server.rest.get("/v2/models/m/config").json();
        assertThat(config.path("backend").asText()).isEqualTo("fil");
        assertThat(config.path("platform").asText()).isEmpty();
        assertThat(config.path("max_batch_size").asInt()).isEqualTo(1048576);
        assertThat(config.at("/output/0/dims")).hasToString("[1]");
        assertThat(config.at("/parameters/algo/string_value").asText()).isEqualTo("ALGO_AUTO");
        assertThat(String.join("\n", server.log))
                .contains("parameters is ignored for 'algo', 'storage_type', 'use_experimental_optimizations'");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            parameters { key: "model_type" value { string_value: "treelite_checkpoint" } } | Treelite checkpoints
            parameters { key: "model_type" value { string_value: "catboost" } }            | must be xgboost_json
            parameters { key: "model_type" value { string_value: "lightgbm" } }            | no VERSION/model.txt
            output { name: "treeshap_output" }                                             | Shapley
            max_batch_size: 8                                                              | old binary format
            """)
    void whatFilServesAndWeDoNotIsRefusedByName(String line, String message) {
        server.withFile("m/1/xgboost.model", "binf").withFile("m/config.pbtxt", "backend: \"fil\"\n" + line);
        start();

        assertRefused(server.rest.infer("m", json(ROWS + "}")), 503, message);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            models.MyBooster                | model.json | --python
            mlserver_lightgbm.LightGBMModel | .          | a folder with no model.bst
            mlserver_xgboost.XGBoostModel   | gone.json  | does not exist
            """)
    void aDeclarationThatLeadsToNoForestIsRefused(String implementation, String uri, String message) {
        Forests.XGBOOST_CLASSIFIER.write(repository.resolve("m/model.json"));
        server.withFile(
                "m/model-settings.json",
                json("{'implementation':'" + implementation + "','parameters':{'uri':'" + uri + "'}}"));
        start();

        assertRefused(server.rest.infer("m", json(ROWS + "}")), 503, "m/model-settings.json", message);
    }

    private void start() {
        server.start(Runtimes.of(Map.of(Runtimes.FOREST, new ForestRuntime())), server.timers);
    }

    /** Writes a folder as FIL's users do. {@code parameters} are pairs such as {@code key=value}. */
    private void fil(String name, int dims, String parameters) {
        StringBuilder config = new StringBuilder("""
                backend: "fil"
                max_batch_size: 1048576
                input [ { name: "input__0" data_type: TYPE_FP32 dims: [ 4 ] } ]
                output [ { name: "output__0" data_type: TYPE_FP32 dims: [ %d ] } ]
                instance_group [{ kind: KIND_GPU }]
                dynamic_batching {}
                """.formatted(dims));
        for (String pair : ("model_type=xgboost_json output_class=true " + parameters).split(" ")) {
            config.append("parameters [{ key: \"%s\" value: { string_value: \"%s\" } }]\n"
                    .formatted((Object[]) pair.split("=")));
        }
        Forests.XGBOOST_CLASSIFIER.write(repository.resolve(name + "/1/xgboost.json"));
        server.withFile(name + "/config.pbtxt", config.toString());
    }

    private JsonNode scores(String model) {
        return output(model, "predict_proba").path("data");
    }

    private JsonNode filData(String model) {
        return output(model, "output__0").path("data");
    }

    private JsonNode output(String model, String name) {
        String rows = name.equals("output__0") ? ROWS : ROWS.replace("input__0", "input-0");
        Reply reply = server.rest.infer(model, json(rows + ",'outputs':[{'name':'" + name + "'}]}"));
        assertThat(reply.status()).as(reply.text()).isEqualTo(200);
        return reply.json().at("/outputs/0");
    }
}
