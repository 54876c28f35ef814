package dev.glasshive.onnx;

import static dev.glasshive.inference.DataType.BOOL;
import static dev.glasshive.inference.DataType.BYTES;
import static dev.glasshive.inference.DataType.FP32;
import static dev.glasshive.inference.DataType.INT64;
import static dev.glasshive.inference.DataType.UINT32;
import static dev.glasshive.testing.OnnxGraph.ANY;
import static dev.glasshive.testing.Tensors.floats;
import static dev.glasshive.testing.Tensors.longs;
import static dev.glasshive.testing.Tensors.shape;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glasshive.inference.Cancellation;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.LoadedModel;
import dev.glasshive.inference.ModelContext;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.ModelRuntime;
import dev.glasshive.inference.RuntimeMetric;
import dev.glasshive.inference.Tensor;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.OnnxGraph;
import dev.glasshive.testing.Tensors;
import java.io.IOException;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class OnnxModelRuntimeTest {
    @TempDir
    Path folder;

    private final List<String> warnings = new CopyOnWriteArrayList<>();

    @ParameterizedTest
    @EnumSource(DataType.class)
    void everyTypeSurvivesInEveryShape(DataType type) throws ModelException {
        LoadedModel model = load(Models.identity(type));
        Random random = new Random(1);
        long large = type == BYTES ? 1000 : 1_100_000;
        for (long[] shape :
                List.of(shape(), shape(0), shape(2, 0), shape(3, 5), shape(large), shape(1, 1, 1, 1, 1, 1, 1, 1, 2))) {
            Tensor input = Tensors.random("x", type, shape, random);
            assertThat(run(model, input)).isEqualTo(Tensors.renamed(input, "y"));
        }
    }

    @Test
    void threadsThatComeAndGoLeaveNoBuffersBehind() throws Exception {
        LoadedModel model = load(Models.identity(DataType.FP32));
        Tensor input = Tensors.random("x", DataType.FP32, shape(3), new Random(1));
        BufferPoolMXBean direct = ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class).stream()
                .filter(pool -> pool.getName().equals("direct"))
                .findAny()
                .orElseThrow();
        run(model, input);
        long before = direct.getMemoryUsed();

        for (int i = 0; i < 20; i++) {
            FutureTask<Tensor> task = new FutureTask<>(() -> run(model, input));
            new Thread(task).start();
            task.get();
        }

        assertThat(direct.getMemoryUsed()).isLessThanOrEqualTo(before);
    }

    @Test
    void theModelSeesStringsAsTheyWereSent() throws ModelException {
        LoadedModel model = load(new OnnxGraph()
                .input("x", BYTES, ANY)
                .node(
                        "LabelEncoder",
                        "x",
                        "y",
                        "keys_strings",
                        List.of("🐝", "a\0b"),
                        "values_strings",
                        List.of("🍯", "\0"))
                .output("y", BYTES, ANY));
        assertThat(run(model, Tensors.strings("x", "🐝", "a\0b", "a")))
                .isEqualTo(Tensors.strings("y", "🍯", "\0", "_Unused"));
    }

    @Test
    void theModelSeesUnsignedIntegersAsUnsigned() throws ModelException {
        LoadedModel model = load(new OnnxGraph()
                .input("x", UINT32, 1)
                .node("Cast", "x", "y", "to", INT64)
                .output("y", INT64, 1));
        Tensor largest = new Tensor("x", UINT32, shape(1), ByteBuffer.wrap(new byte[] {-1, -1, -1, -1}));
        assertThat(run(model, largest)).isEqualTo(longs("y", shape(1), 4294967295L));
    }

    @Test
    void anInputWithAnInitializerMayBeGivenOrLeftOut() throws ModelException {
        LoadedModel model = load(withBias());
        Tensor x = floats("x", shape(1, 1), 1);
        assertThat(model.signature().input("bias").optional()).isTrue();
        assertThat(run(model, x)).isEqualTo(floats("y", shape(1, 1), 11));
        assertThat(run(model, x, floats("bias", shape(1), 5))).isEqualTo(floats("y", shape(1, 1), 6));
    }

    @Test
    void inOldFilesAnInitializerIsNoInput() throws ModelException {
        assertThat(load(withBias().irVersion(3)).signature().inputs())
                .extracting(TensorSpec::name)
                .containsExactly("x");
    }

    @Test
    void externalDataIsFoundBesideTheModel() throws ModelException {
        LoadedModel model = load(Models.rows()
                .externalWeights(floats("w", shape(2), 2, 3), "w.bin")
                .node("Mul", "x w", "y"));
        assertThat(run(model, floats("x", shape(1, 2), 1, 1))).isEqualTo(floats("y", shape(1, 2), 2, 3));
        assertThat(model.dataFiles()).containsExactly(folder.resolve("w.bin"));
    }

    @Test
    void overwritingExternalDataLeavesALoadedModelAsItWas() throws Exception {
        LoadedModel model = load(externalTable("w.bin"));

        Files.write(folder.resolve("w.bin"), new byte[0]);

        assertThat(run(model, longs("x", shape(1), 99_999))).isEqualTo(floats("y", shape(1), 0));
    }

    @Test
    void externalDataMustBeThereAndInsideTheModelsFolder() throws IOException {
        Path escaping = externalTable("../w.bin").write(folder.resolve("a/model.onnx"));
        Path linked = externalTable("w.bin").write(folder.resolve("b/model.onnx"));
        Files.delete(folder.resolve("b/w.bin"));

        assertThatThrownBy(() -> load(linked)).hasMessage("its external data 'w.bin' is missing");
        Files.createSymbolicLink(folder.resolve("b/w.bin"), folder.resolve("w.bin"));
        assertThatThrownBy(() -> load(linked)).hasMessageContaining("outside the model's folder");
        assertThatThrownBy(() -> load(escaping)).hasMessageContaining("outside the model's folder");
    }

    @Test
    void aFileWithAnEmojiInItsNameLoads() throws ModelException {
        Path file = Models.times(2).write(folder.resolve("🐝.onnx"));
        assertThat(run(load(file), floats("x", shape(1, 1), 1))).isEqualTo(floats("y", shape(1, 1), 2));
    }

    @Test
    void zipMapBecomesAMatrixInTheOrderOfItsLabels() throws ModelException {
        LoadedModel model = load(new OnnxGraph()
                .input("x", FP32, ANY, 2)
                .externalWeights(floats("w", shape(2), 2, 3), "w.bin")
                .node("Mul", "x w", "scores")
                .node("ZipMap", "scores", "maps", "classlabels_strings", List.of("🐝", "ant"))
                .node("Identity", "maps", "y")
                .mapsOutput("y", BYTES));
        assertThat(model.signature().outputs())
                .containsExactly(new TensorSpec("y", FP32, List.of(-1L, 2L), false, List.of("🐝", "ant")));
        assertThat(run(model, floats("x", shape(2, 2), 1, 1, 2, 2))).isEqualTo(floats("y", shape(2, 2), 2, 3, 4, 6));
    }

    @Test
    void anOutputKeepsItsRealShapeAndIsWarnedOfOnce() throws ModelException {
        LoadedModel model =
                load(new OnnxGraph().input("x", FP32, ANY).node("Neg", "x", "y").output("y", FP32, 1));
        for (int i = 0; i < 3; i++) {
            assertThat(run(model, floats("x", shape(2), 1, 2))).isEqualTo(floats("y", shape(2), -1, -2));
        }
        assertThat(warnings).singleElement().asString().contains("output 'y'", "[1]");
    }

    @Test
    void typesOutsideTheProtocolAreRefusedByName() {
        assertThatThrownBy(() -> load(new OnnxGraph()
                        .input("x", DataType.FP32, 1)
                        .node("SequenceConstruct", "x", "s")
                        .sequenceOutput("s")))
                .hasMessageContaining("output 's' has the type sequence");
        assertThatThrownBy(() -> load(Models.times(1).complexInput("c")))
                .hasMessageContaining("input 'c' has the element type COMPLEX64");
    }

    @ParameterizedTest
    @CsvSource({"'',empty", "hello,not an ONNX model", "version https://git-lfs.github.com/spec/v1,Git LFS pointer"})
    void aFileThatIsNoModelIsCalledWhatItIs(String content, String message) throws IOException {
        Path file = Files.writeString(folder.resolve("m.onnx"), content);
        assertThatThrownBy(() -> load(file)).isInstanceOf(ModelException.class).hasMessageContaining(message);
    }

    @Test
    void aFileThatIsCutShortIsRefused() throws IOException {
        Path file = Models.times(2).write(folder.resolve("m.onnx"));
        byte[] whole = Files.readAllBytes(file);
        Files.write(file, Arrays.copyOf(whole, whole.length / 2));
        assertThatThrownBy(() -> load(file)).hasMessageContaining("cut short");
    }

    @Test
    void failuresComeInTheRuntimesWordsWithoutItsSourcePaths() throws ModelException {
        assertThatThrownBy(() -> load(Models.rows().node("Frobnicate", "x", "y")))
                .hasMessageContainingAll("Frobnicate", "--custom-ops");
        LoadedModel model =
                load(Models.rows().weights(longs("s", shape(2), 1, 3)).node("Reshape", "x s", "y"));
        assertThatThrownBy(() -> run(model, floats("x", shape(1, 1), 1)))
                .hasMessageContaining("cannot be reshaped")
                .hasMessageNotContaining("onnxruntime_src");
    }

    @Test
    void anOutputOverTheLimitFailsTheRun() throws ModelException {
        InferenceRequest request = new InferenceRequest(List.of(floats("x", shape(1, 2), 1, 2)), List.of("y"));
        LoadedModel model = load(Models.times(2));
        assertThat(model.run(request, 8, new Cancellation())).hasSize(1);
        assertThatThrownBy(() -> model.run(request, 7, new Cancellation()))
                .hasMessageContaining("output 'y'")
                .hasMessageContaining("limit of 7");
    }

    @Test
    void hazardsToMergingAreFoundInSubgraphsToo() throws ModelException {
        OnnxGraph noise = new OnnxGraph().node("RandomUniformLike", "x", "a").outputOfAnyRank("a", FP32);
        OnnxGraph plain = new OnnxGraph().node("Neg", "x", "b").outputOfAnyRank("b", FP32);
        OnnxGraph branching =
                Models.rows().input("c", BOOL).node("If", "c", "y", "then_branch", noise, "else_branch", plain);
        OnnxGraph quantizing =
                Models.rows().node("DynamicQuantizeLinear", "x", "q s z").node("DequantizeLinear", "q s z", "y");
        assertThat(load(branching).mergeHazard()).get().asString().contains("RandomUniformLike");
        assertThat(load(quantizing).mergeHazard()).get().asString().contains("DynamicQuantizeLinear");
        assertThat(load(Models.times(2)).mergeHazard()).isEmpty();
    }

    @Test
    void closingDuringRunsEndsThemCleanly() throws Exception {
        Tensor input = floats("x", shape(200, 200), new float[40_000]);
        for (int round = 0; round < 20; round++) {
            LoadedModel model = load(Models.rows().node("MatMul", "x x", "y"));
            CountDownLatch running = new CountDownLatch(1);
            CompletableFuture<Void> runs = CompletableFuture.runAsync(
                    () -> assertThatThrownBy(() -> {
                                while (run(model, input) != null) {
                                    running.countDown();
                                }
                            })
                            .hasMessageContaining("unloaded"),
                    task -> new Thread(task).start());
            runs.whenComplete((done, failure) -> running.countDown());
            running.await();
            model.close();
            runs.join();
        }
    }

    @Test
    void aMissingLocaleSaysHowToInstallIt() {
        OnnxGraph text = new OnnxGraph()
                .input("x", BYTES, ANY)
                .node("StringNormalizer", "x", "y", "case_change_action", "LOWER", "locale", "xx_XX.UTF-8")
                .output("y", BYTES, ANY);

        assertThatThrownBy(() -> run(load(text), Tensors.strings("x", "A")))
                .hasMessageContainingAll("locale xx_XX.UTF-8", "localedef -i xx_XX");
    }

    private static OnnxGraph externalTable(String file) {
        return new OnnxGraph()
                .input("x", INT64, ANY)
                .externalWeights(floats("w", shape(100_000), new float[100_000]), file)
                .node("Gather", "w x", "y")
                .output("y", FP32, ANY);
    }

    private static OnnxGraph withBias() {
        return Models.rows()
                .input("bias", FP32, 1)
                .weights(floats("bias", shape(1), 10))
                .node("Add", "x bias", "y");
    }

    private LoadedModel load(OnnxGraph graph) throws ModelException {
        return load(graph.write(folder.resolve("model.onnx")));
    }

    private LoadedModel load(Path file) throws ModelException {
        ModelRuntime runtime = new OnnxModelRuntime();
        runtime.start(2, Path.of("target/native"));
        return runtime.load(file, new ModelContext() {
            @Override
            public void warn(String warning) {
                warnings.add(warning);
            }

            @Override
            public void record(RuntimeMetric metric, double value) {
                throw new AssertionError(metric);
            }
        });
    }

    private static Tensor run(LoadedModel model, Tensor... inputs) throws ModelException {
        return model.run(new InferenceRequest(List.of(inputs), List.of("y")), Long.MAX_VALUE, new Cancellation())
                .get(0);
    }
}
