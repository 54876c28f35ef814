package dev.glasshive.forest;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.inference.Cancellation;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.LoadedModel;
import dev.glasshive.inference.ModelContext;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.RuntimeMetric;
import dev.glasshive.inference.Tensor;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.testing.Forests;
import dev.glasshive.testing.Tensors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.params.provider.Arguments;

/** What must hold for any bytes that are given as a file of XGBoost or LightGBM. */
final class LibraryFiles {
    private static final ModelContext CONTEXT = new ModelContext() {
        @Override
        public void warn(String warning) {}

        @Override
        public void record(RuntimeMetric metric, double value) {}
    };

    private LibraryFiles() {}

    static Stream<Arguments> samples(String fileName) {
        return Stream.of(Forests.values())
                .filter(sample -> sample.fileName().equals(fileName))
                .map(sample -> Arguments.of(sample.bytes()));
    }

    /** The file is refused with a message of one line, or else it answers as its signature says. */
    static void check(Path folder, byte[] bytes) throws IOException, ModelException {
        LoadedModel model;
        try {
            model = new ForestRuntime().load(Files.write(folder.resolve("model.bst"), bytes), CONTEXT);
        } catch (ModelException refusal) {
            assertThat(refusal.getMessage()).hasSizeBetween(10, 500).doesNotContain("\n");
            return;
        }
        try (model) {
            TensorSpec input = model.signature().inputs().get(0);
            List<TensorSpec> outputs = model.signature().outputs();
            long[] shape = {input.shape().get(1) < 1000 ? 8 : 0, input.shape().get(1)};
            List<Tensor> answer = model.run(
                    new InferenceRequest(
                            List.of(Tensors.random(input.name(), input.type(), shape, new Random(1))),
                            outputs.stream().map(TensorSpec::name).toList()),
                    Long.MAX_VALUE,
                    new Cancellation());
            assertThat(answer).zipSatisfy(outputs, (tensor, spec) -> {
                assertThat(tensor.type()).isEqualTo(spec.type());
                assertThat(spec.admits(tensor.shape())).isTrue();
            });
        }
    }
}
