package dev.glasshive.forest.onnx;

import static dev.glasshive.inference.DataType.FP32;
import static dev.glasshive.inference.DataType.FP64;
import static dev.glasshive.testing.MlModels.withTree;
import static dev.glasshive.testing.OnnxGraph.ANY;
import static dev.glasshive.testing.Tensors.floats;
import static dev.glasshive.testing.Tensors.shape;
import static dev.glasshive.testing.Tensors.strings;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.glasshive.inference.Cancellation;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.LoadedModel;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.Tensor;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.testing.MlModels;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.OnnxGraph;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class OnnxMlReaderTest {
    private static final Tensor ROWS = floats("x", shape(3, 2), 9, 0.5f, 0, Math.nextUp(0.5f), 1, Float.NaN);

    @TempDir
    Path folder;

    @Test
    void aTreeAnswersOnItsThresholdAndForNaN() throws ModelException {
        try (LoadedModel model = load(MlModels.stump())) {
            assertThat(run(model, ROWS, "y")).containsExactly(floats("y", shape(3, 1), 11, 12, 11));
            assertThat(run(model, floats("x", shape(0, 2)), "y")).containsExactly(floats("y", shape(0, 1)));
        }
    }

    @Test
    void aFileThatChangesAfterItsInspectionIsLoadedAsItIsNow() throws ModelException {
        OnnxMlReader.inspect(MlModels.stump().write(folder.resolve("model.onnx")));

        try (LoadedModel model = load(stumpWith("base_values", List.of(20f)))) {
            assertThat(run(model, ROWS, "y")).containsExactly(floats("y", shape(3, 1), 21, 22, 21));
        }
    }

    @Test
    void aClassifierKeepsItsDeclaredShapesAndItsZipMapBecomesAMatrix() throws ModelException {
        try (LoadedModel model = load(MlModels.classifier())) {
            assertThat(model.signature().outputs())
                    .containsExactly(
                            new TensorSpec("label", DataType.BYTES, List.of(1L), false, List.of()),
                            new TensorSpec("scores", FP32, List.of(-1L, 2L), false, List.of("left", "right")));
            assertThat(run(model, floats("x", shape(3, 2), 1, 2, 4, 3, 5, 5), "scores", "label"))
                    .containsExactly(
                            floats("scores", shape(3, 2), 2, 4, 8, 6, 10, 10),
                            strings("label", "right", "left", "left"));
        }
    }

    @Test
    void inputsThatAreJoinedMustHaveTheSameRows() throws ModelException {
        OnnxGraph columns = new OnnxGraph()
                .input("a", FP32, ANY, 1)
                .input("b", FP32, ANY, 1)
                .node("Concat", "a b", "x", "axis", 1);
        try (LoadedModel model = load(withTree(columns, "x").output("y", FP32, ANY, 1))) {
            Tensor a = floats("a", shape(2, 1), 1, 0);
            InferenceRequest even = new InferenceRequest(List.of(a, floats("b", shape(2, 1), 0, 1)), List.of("y"));
            InferenceRequest uneven = new InferenceRequest(List.of(a, floats("b", shape(1, 1), 0)), List.of("y"));

            assertThat(model.run(even, 1000, new Cancellation())).containsExactly(floats("y", shape(2, 1), 11, 12));
            assertThatThrownBy(() -> model.run(uneven, 1000, new Cancellation()))
                    .isInstanceOf(ModelException.class)
                    .hasMessageContainingAll("same number of rows", "b FP32[1, 1]");
        }
    }

    @Test
    void theLimitCountsOnlyTheOutputsThatAreAskedFor() throws ModelException {
        try (LoadedModel model = load(MlModels.classifier())) {
            for (int rows : new int[] {3, 200_000}) {
                Tensor x = floats("x", shape(rows, 2), new float[2 * rows]);
                for (List<String> names : List.of(List.of("scores"), List.of("label"), List.of("scores", "label"))) {
                    InferenceRequest request = new InferenceRequest(List.of(x), names);
                    List<Tensor> outputs = model.run(request, Long.MAX_VALUE, new Cancellation());
                    long enough = outputs.stream().mapToLong(Tensor::byteSize).sum();

                    assertThat(model.run(request, enough, new Cancellation())).isEqualTo(outputs);
                    assertThatThrownBy(() -> model.run(request, enough - 1, new Cancellation()))
                            .hasMessageContaining("--max-buffered");
                }
            }
        }
    }

    @Test
    void aBatchOfManyBlocksHasEachRowsAnswerInItsPlace() throws ModelException {
        int rows = 200_001;
        Random random = new Random(1);
        float[] values = new float[2 * rows];
        float[] doubled = new float[2 * rows];
        float[] leaves = new float[rows];
        String[] labels = new String[rows];
        for (int i = 0; i < values.length; i++) {
            values[i] = random.nextInt(4);
            doubled[i] = 2 * values[i];
        }
        for (int row = 0; row < rows; row++) {
            leaves[row] = values[2 * row + 1] > 0.5f ? 12 : 11;
            labels[row] = values[2 * row + 1] > values[2 * row] ? "right" : "left";
        }
        Tensor x = floats("x", shape(rows, 2), values);

        try (LoadedModel linear = load(MlModels.classifier());
                LoadedModel tree = load(MlModels.stump())) {
            assertThat(run(linear, x, "scores", "label"))
                    .containsExactly(floats("scores", shape(rows, 2), doubled), strings("label", labels));
            assertThat(run(tree, x, "y")).containsExactly(floats("y", shape(rows, 1), leaves));
        }
    }

    @Test
    void linearModelsThatAreLargeTogetherRunHereOnlyIfAskedTo() throws ModelException {
        int features = 224;
        List<Float> ones = Collections.nCopies(features, 1f);
        OnnxGraph graph = new OnnxGraph()
                .input("x", FP32, ANY, features)
                .node("ai.onnx.ml.LinearRegressor", "x", "y", "coefficients", ones)
                .output("y", FP32, ANY, 1);
        Path file = folder.resolve("model.onnx");
        assertThat(OnnxMlReader.inspectIfSupported(graph.write(file))).isPresent();

        graph.node("ai.onnx.ml.LinearRegressor", "y", "z", "coefficients", List.of(2f))
                .output("z", FP32, ANY, 1)
                .write(file);
        float[] row = new float[features];
        Arrays.fill(row, 1);

        assertThat(OnnxMlReader.inspectIfSupported(file)).isEmpty();
        assertThat(OnnxMlReader.inspect(file).memoryBytes()).isPositive();
        try (LoadedModel model = OnnxMlReader.load(file)) {
            assertThat(run(model, floats("x", shape(1, features), row), "z"))
                    .containsExactly(floats("z", shape(1, 1), 2f * features));
        }
    }

    @Test
    void aRunFailsOnceItIsCancelledOrTheModelIsClosed() throws ModelException {
        LoadedModel model = load(MlModels.classifier());
        InferenceRequest request = new InferenceRequest(List.of(ROWS), List.of("label"));
        Cancellation cancellation = new Cancellation();
        cancellation.cancel();

        assertThatThrownBy(() -> model.run(request, 1000, cancellation)).hasMessageContaining("cancelled");
        model.close();
        model.close();
        assertThatThrownBy(() -> run(model, ROWS, "label")).hasMessageContaining("unloaded");
    }

    @Test
    void linearWeightsCountAsMemoryAndAsTime() throws ModelException {
        int features = 20_000;
        Path file = new OnnxGraph()
                .input("x", FP32, ANY, features)
                .node("ai.onnx.ml.LinearRegressor", "x", "y", "coefficients", Collections.nCopies(features, 1f))
                .output("y", FP32, ANY, 1)
                .write(folder.resolve("wide.onnx"));
        long expected = OnnxMlReader.inspect(file).memoryBytes();
        Tensor rows = floats("x", shape(3, features), new float[3 * features]);

        try (LoadedModel model = OnnxMlReader.load(file)) {
            assertThat(expected).isBetween(4L * features, 4L * features + 1000);
            assertThat(model.memoryBytes()).hasValue(expected);
            assertThat(model.boundNanos(new InferenceRequest(List.of(rows), List.of("y")))
                            .orElseThrow())
                    .isGreaterThan(3L * features);
        }
    }

    static Stream<Arguments> unsupported() {
        Tensor one = floats("one", shape(1), 1);
        OnnxGraph wide = new OnnxGraph().input("x", FP32, ANY, 20_000);
        for (int i = 0; i < 500; i++) {
            wide.node("Exp", "x", "e" + i);
        }
        return Stream.of(
                arguments(withTree(wide, "x").output("y", FP32, ANY, 1), "for one row take more than"),
                arguments(Models.times(2), "needs a graph with an ONNX-ML tree ensemble or linear model"),
                arguments(MlModels.stump().node("Relu", "y", "z"), "'Relu'"),
                arguments(MlModels.stump().node("custom.Identity", "y", "z"), "'custom'"),
                arguments(MlModels.stump().irVersion(14), "IR version 14"),
                arguments(MlModels.stump().externalWeights(one, "data"), "external data"),
                arguments(MlModels.stump().weights(one).input("one", FP32, 1), "no default"),
                arguments(MlModels.stump().input("other", FP32, ANY, 1), "not all joined"),
                arguments(withTree(input(), "x").output("y", FP64, ANY, 1), "another type"),
                arguments(withTree(new OnnxGraph().input("x", FP32, ANY, ANY), "x"), "fixed number of columns"),
                arguments(stumpWith("colour", "red"), "'colour'"),
                arguments(stumpWith("aggregate_function", "MIN"), "the sum or the average"),
                arguments(stumpWith("n_targets", 1_000_000_000), "too many targets"),
                arguments(stumpWith("nodes_featureids", List.of(2L, 0L, 0L)), "feature 2"),
                arguments(stumpWith("nodes_featureids", List.of(1L, 0L)), "has 2 values; expected 3"),
                arguments(stumpWith("nodes_truenodeids", List.of(1_000_000_000L, 0L, 0L)), "node 1000000000"),
                arguments(stumpWith("nodes_nodeids", List.of(0L, 1L, 1L)), "node 1 twice"),
                arguments(stumpWith("target_nodeids", List.of(1L, 1L)), "a leaf without a weight"));
    }

    @ParameterizedTest(name = "{1}")
    @MethodSource
    void unsupported(OnnxGraph graph, String cause) throws ModelException {
        Path file = graph.write(folder.resolve("model.onnx"));

        assertThat(OnnxMlReader.inspectIfSupported(file)).isEmpty();
        assertThatThrownBy(() -> OnnxMlReader.inspect(file))
                .isInstanceOf(ModelException.class)
                .hasMessageContaining(cause);
        assertThatThrownBy(() -> OnnxMlReader.load(file))
                .isInstanceOf(ModelException.class)
                .hasMessageContaining(cause);
    }

    @ParameterizedTest
    @ValueSource(strings = {"Identity", "Relu"})
    void aCycleIsNotLeftToAnotherRuntimeWhateverElseTheGraphHas(String before) {
        Path file = withTree(
                        input().node(before, "x", "in"),
                        "in",
                        "nodes_modes",
                        List.of("BRANCH_LEQ", "BRANCH_LEQ", "LEAF"),
                        "nodes_falsenodeids",
                        List.of(2L, 2L, 0L))
                .output("y", FP32, ANY, 1)
                .write(folder.resolve("model.onnx"));

        assertThatThrownBy(() -> OnnxMlReader.inspectIfSupported(file))
                .isInstanceOf(ModelException.class)
                .hasMessageContaining("cycle");
    }

    @Test
    void aFileThatIsCutShortOrMissingIsDeclined() throws IOException, ModelException {
        Path file = MlModels.stump().write(folder.resolve("model.onnx"));
        byte[] whole = Files.readAllBytes(file);

        for (int length = 0; length < whole.length; length++) {
            Files.write(file, Arrays.copyOf(whole, length));
            assertThat(OnnxMlReader.inspectIfSupported(file))
                    .as("%d bytes", length)
                    .isEmpty();
        }
        assertThat(OnnxMlReader.inspectIfSupported(folder.resolve("gone.onnx"))).isEmpty();
    }

    @Test
    void aFileThatIsTooLargeForTheHeapIsDeclinedUnread() throws IOException, ModelException {
        Path file = MlModels.stump().write(folder.resolve("model.onnx"));
        try (RandomAccessFile sparse = new RandomAccessFile(file.toFile(), "rw")) {
            sparse.setLength(3L << 30);
        }

        assertThat(OnnxMlReader.inspectIfSupported(file)).isEmpty();
        assertThatThrownBy(() -> OnnxMlReader.inspect(file)).hasMessageContaining("-Xmx");
    }

    private static OnnxGraph input() {
        return new OnnxGraph().input("x", FP32, ANY, 2);
    }

    private static OnnxGraph stumpWith(Object... changes) {
        return withTree(input(), "x", changes).output("y", FP32, ANY, 1);
    }

    private LoadedModel load(OnnxGraph graph) throws ModelException {
        return OnnxMlReader.load(graph.write(folder.resolve("model.onnx")));
    }

    private static List<Tensor> run(LoadedModel model, Tensor input, String... outputs) throws ModelException {
        return model.run(new InferenceRequest(List.of(input), List.of(outputs)), Long.MAX_VALUE, new Cancellation());
    }
}
