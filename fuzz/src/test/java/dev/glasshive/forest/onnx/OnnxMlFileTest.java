package dev.glasshive.forest.onnx;

import static org.assertj.core.api.Assertions.assertThat;

import com.code_intelligence.jazzer.junit.FuzzTest;
import dev.glasshive.inference.Cancellation;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.LoadedModel;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.ModelFiles;
import dev.glasshive.inference.Tensor;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.testing.Tensors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import org.junit.jupiter.api.io.TempDir;

class OnnxMlFileTest {
    private static final int MOST_INPUT_ELEMENTS = 100_000;

    @TempDir
    static Path folder;

    @FuzzTest
    void isDeclinedOrLoadsAndRuns(byte[] bytes) throws IOException, ModelException {
        Path file = Files.write(folder.resolve("model.onnx"), bytes);
        Optional<ModelFiles> files;
        try {
            files = OnnxMlReader.inspectIfSupported(file);
        } catch (ModelException e) {
            assertThat(e).hasMessageContaining("cycle");
            return;
        }
        if (files.isPresent()) {
            try (LoadedModel model = OnnxMlReader.load(file)) {
                assertThat(model.memoryBytes()).hasValue(files.get().memoryBytes());
                run(model, new Random(bytes.length));
            }
        }
    }

    private static void run(LoadedModel model, Random random) {
        List<Tensor> inputs = new ArrayList<>();
        for (TensorSpec spec : model.signature().inputs()) {
            long[] shape = spec.shape().stream()
                    .mapToLong(size -> size == TensorSpec.FREE ? 3 : size)
                    .toArray();
            if (Tensor.elementCount(shape) > MOST_INPUT_ELEMENTS) {
                return;
            }
            inputs.add(Tensors.random(spec.name(), spec.type(), shape, random));
        }
        List<String> outputs =
                model.signature().outputs().stream().map(TensorSpec::name).toList();
        try {
            assertThat(model.run(new InferenceRequest(inputs, outputs), 1 << 20, new Cancellation()))
                    .hasSameSizeAs(outputs);
        } catch (ModelException e) {
            assertThat(e.getMessage()).containsAnyOf("--max-buffered", "same number of rows");
        }
    }
}
