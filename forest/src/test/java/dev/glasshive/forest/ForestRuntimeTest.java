package dev.glasshive.forest;

import static dev.glasshive.testing.Tensors.shape;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.glasshive.inference.Cancellation;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.LoadedModel;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.Tensor;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.testing.Forests;
import dev.glasshive.testing.LibraryAnswers.Exchange;
import dev.glasshive.testing.Rest;
import dev.glasshive.testing.Tensors;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class ForestRuntimeTest {
    @TempDir
    Path folder;

    @ParameterizedTest
    @EnumSource(Forests.class)
    void answersAsTheLibraryThatSavedTheFile(Forests sample) throws ModelException {
        assertAnswers(sample, sample.bytes());
    }

    @ParameterizedTest
    @EnumSource(names = {"XGBOOST_CATEGORIES", "LIGHTGBM_LINEAR"})
    void takesAFileAsWindowsSavesIt(Forests sample) throws ModelException {
        assertAnswers(sample, ("\uFEFF" + new String(sample.bytes(), UTF_8).replace("\n", "\r\n")).getBytes(UTF_8));
    }

    @Test
    void takesJsonThatIsIndentedAndReordered() throws ModelException {
        JsonNode json = Rest.parse(new String(Forests.XGBOOST_CATEGORIES.bytes(), UTF_8));
        reverseKeys(json);

        assertAnswers(Forests.XGBOOST_CATEGORIES, json.toPrettyString().getBytes(UTF_8));
    }

    @Test
    void aClassifierGivesProbabilitiesOnlyIfAsked() throws ModelException {
        try (LoadedModel model = new Loader(folder).load(Forests.XGBOOST_MULTICLASS.bytes())) {
            assertThat(model.signature().inputs()).containsExactly(spec("input-0", DataType.FP32, 4, false));
            assertThat(model.signature().outputs())
                    .containsExactly(
                            spec("predict", DataType.INT64, 1, false), spec("predict_proba", DataType.FP32, 3, true));
        }
    }

    @Test
    void aBoosterThatStoppedEarlyUsesAllTreesButUnderMlServer() throws ModelException {
        Forests sample = Forests.XGBOOST_EARLY_BOOSTER;
        byte[] savedByRegressor = new String(sample.bytes(), UTF_8)
                .replace("\"best_score\"", "\"scikit_learn\":\"{}\",\"best_score\"")
                .getBytes(UTF_8);
        Loader plain = new Loader(folder);
        Loader mlServer = new Loader(folder, "implementation", "mlserver_xgboost.XGBoostModel");
        Exchange rows = sample.answers().matrix();

        try (LoadedModel all = plain.load(sample.bytes());
                LoadedModel regressor = plain.load(savedByRegressor);
                LoadedModel best = mlServer.load(sample.bytes())) {
            assertThat(Loader.run(best, rows))
                    .isEqualTo(Loader.run(regressor, rows))
                    .isNotEqualTo(Loader.run(all, rows));
        }
        assertThat(plain.warnings).singleElement().asString().contains("best_iteration");
        assertThat(mlServer.warnings).isEmpty();
    }

    @Test
    void takesNoRowsAndManyRowsWithinTheLimitOnOutputs() throws ModelException {
        Exchange few = Forests.XGBOOST_MULTICLASS.answers().matrix();
        try (LoadedModel model = new Loader(folder).load(Forests.XGBOOST_MULTICLASS.bytes())) {
            List<Tensor> once = Loader.run(model, few);
            for (int times : new int[] {0, 2000}) {
                InferenceRequest request = new InferenceRequest(repeat(few.inputs(), times), few.outputNames());
                long bytes = times * 24L * (Long.BYTES + 3 * Float.BYTES);

                assertThat(model.run(request, bytes, new Cancellation())).isEqualTo(repeat(once, times));
                assertThatThrownBy(() -> model.run(request, bytes - 1, new Cancellation()))
                        .hasMessageContaining("over the limit");
            }
        }
    }

    @ParameterizedTest
    @CsvSource({
        "XGBOOST_CLASSIFIER, is_classifier, 2",
        "XGBOOST_CLASSIFIER, output_class, 2",
        "XGBOOST_MULTICLASS, is_classifier, 3"
    })
    void filGivesAClassOrItsProbabilities(Forests sample, String key, String dims) throws ModelException {
        List<Tensor> expected = sample.answers().matrix().outputs();
        ByteBuffer labels = expected.get(0).data();

        assertThat(fil(sample, key, "true"))
                .isEqualTo(column(IntStream.range(0, 24).map(row -> (int) labels.getLong())));
        assertThat(fil(sample, key, "true", "predict_proba", "true", "output__0.dims", dims))
                .isEqualTo(Tensors.renamed(expected.get(1), "output__0"));
    }

    @Test
    void filComparesOneProbabilityWithItsThreshold() throws ModelException {
        Forests sample = Forests.XGBOOST_CLASSIFIER;
        ByteBuffer scores =
                fil(sample, "is_classifier", "true", "predict_proba", "true").data();

        assertThat(fil(sample, "is_classifier", "true", "threshold", "0.7"))
                .isEqualTo(column(IntStream.range(0, 24).map(row -> scores.getFloat() > 0.7f ? 1 : 0)))
                .isNotEqualTo(fil(sample, "is_classifier", "true"));
    }

    @ParameterizedTest
    @CsvSource({
        "predict_proba, yes, predict_proba is 'yes'",
        "threshold, half, threshold is 'half'",
        "model_type, treelite_checkpoint, model_type is 'treelite_checkpoint'",
        "output_class, false, disagree",
        "threshold, 0.5, several targets"
    })
    void filRefusesAParameterByName(String key, String value, String message) {
        assertThatThrownBy(() -> fil(Forests.XGBOOST_2_VECTORS, "is_classifier", "true", key, value))
                .isInstanceOf(ModelException.class)
                .hasMessageContaining(message);
    }

    private void assertAnswers(Forests sample, byte[] file) throws ModelException {
        Exchange expected = sample.answers().matrix();
        try (LoadedModel model = new Loader(folder).load(file)) {
            assertThat(expected.differenceFrom(Loader.run(model, expected))).isLessThanOrEqualTo(expected.tolerance());
        }
    }

    private Tensor fil(Forests sample, String... parameters) throws ModelException {
        Loader loader = new Loader(folder, parameters);
        loader.parameters().put("backend", "fil");
        try (LoadedModel model = loader.load(sample.bytes())) {
            assertThat(model.signature().inputs()).containsExactly(spec("input__0", DataType.FP32, 4, false));
            InferenceRequest request =
                    new InferenceRequest(sample.answers().matrix().inputs(), List.of("output__0"));
            return model.run(request, 1 << 20, new Cancellation()).get(0);
        }
    }

    private static Tensor column(IntStream classes) {
        int[] whole = classes.toArray();
        float[] values = new float[whole.length];
        IntStream.range(0, whole.length).forEach(i -> values[i] = whole[i]);
        return Tensors.floats("output__0", shape(values.length, 1), values);
    }

    private static TensorSpec spec(String name, DataType type, long width, boolean optional) {
        return new TensorSpec(name, type, List.of(TensorSpec.FREE, width), optional, List.of());
    }

    private static List<Tensor> repeat(List<Tensor> tensors, int times) {
        return tensors.stream()
                .map(tensor -> {
                    ByteBuffer data = ByteBuffer.allocate(tensor.byteSize() * times);
                    IntStream.range(0, times).forEach(i -> data.put(tensor.data()));
                    long[] shape = shape(tensor.dimension(0) * times, tensor.dimension(1));
                    return new Tensor(tensor.name(), tensor.type(), shape, data.flip());
                })
                .toList();
    }

    private static void reverseKeys(JsonNode node) {
        node.forEach(ForestRuntimeTest::reverseKeys);
        if (node instanceof ObjectNode object) {
            List<String> keys =
                    object.propertyStream().map(entry -> entry.getKey()).toList();
            for (int i = keys.size() - 1; i >= 0; i--) {
                object.set(keys.get(i), object.remove(keys.get(i)));
            }
        }
    }
}
