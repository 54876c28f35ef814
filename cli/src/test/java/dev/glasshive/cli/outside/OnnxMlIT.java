package dev.glasshive.cli.outside;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.glasshive.cli.Program;
import dev.glasshive.forest.onnx.OnnxMlReader;
import dev.glasshive.inference.Cancellation;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.LoadedModel;
import dev.glasshive.inference.ModelContext;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.ModelFiles;
import dev.glasshive.inference.RuntimeMetric;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.Tensor;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.onnx.OnnxModelRuntime;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;

/** Runs what the real converters write, and graphs built by hand, in ONNX Runtime and in the forest runtime. */
class OnnxMlIT {
    private static final int ROWS = 100;

    /** A score may differ by this much, or by this share of itself if it is above 1. */
    private static final double TOLERANCE = 1e-5;

    private static final ModelContext QUIET = new ModelContext() {
        @Override
        public void warn(String warning) {}

        @Override
        public void record(RuntimeMetric metric, double value) {}
    };

    private static final Map<String, Tally> TALLIES = new TreeMap<>();

    private final OnnxModelRuntime reference = new OnnxModelRuntime();

    private static final class Tally {
        int files;
        int accepted;
        double largestDifference;
    }

    @TestFactory
    Stream<DynamicTest> aFileThatIsAcceptedHasTheSameSignatureAndAnswers(@TempDir Path folder) throws Exception {
        Program.outputOf("python", "-B", "src/test/python/onnx_ml_models.py", folder);
        reference.start(1, Path.of("target/native"));
        try (Stream<Path> listing = Files.list(folder)) {
            List<Path> files = listing.filter(file -> file.toString().endsWith(".onnx"))
                    .sorted()
                    .toList();
            assertThat(files).hasSizeGreaterThan(500);
            return files.stream().map(file -> dynamicTest(file.getFileName().toString(), () -> check(file)));
        }
    }

    @AfterAll
    static void report() {
        TALLIES.forEach((kind, tally) -> System.out.printf(
                "%s: %d of %d accepted, largest difference %.1e%n",
                kind, tally.accepted, tally.files, tally.largestDifference));
    }

    private void check(Path file) throws IOException, ModelException {
        String name = file.getFileName().toString();
        Tally tally = TALLIES.computeIfAbsent(name.substring(0, name.indexOf('.')), kind -> new Tally());
        tally.files++;
        if (name.startsWith("odd") && OnnxMlReader.inspectIfSupported(file).isEmpty()) {
            return;
        }
        ModelFiles files = OnnxMlReader.inspect(file);
        tally.accepted++;
        byte[] rows = Files.readAllBytes(file.resolveSibling(name.replace(".onnx", ".rows")));
        try (LoadedModel ours = OnnxMlReader.load(file);
                LoadedModel theirs = reference.load(file, QUIET)) {
            Signature signature = theirs.signature();
            assertThat(ours.signature()).isEqualTo(signature);
            assertThat(ours.mergeHazard()).isEqualTo(theirs.mergeHazard());
            assertThat(ours.memoryBytes()).hasValue(files.memoryBytes());
            List<String> outputs =
                    signature.outputs().stream().map(TensorSpec::name).toList();
            if (signature.inputs().get(0).shape().get(0) == TensorSpec.FREE) {
                compare(ours, theirs, new InferenceRequest(inputs(signature, rows, 0, ROWS), outputs), tally);
                compare(ours, theirs, new InferenceRequest(inputs(signature, rows, 0, 0), outputs), tally);
            }
            for (int row = 0; row < ROWS; row++) {
                List<String> one = List.of(outputs.get(row % outputs.size()));
                compare(ours, theirs, new InferenceRequest(inputs(signature, rows, row, 1), one), tally);
            }
        }
    }

    private static List<Tensor> inputs(Signature signature, byte[] rows, int first, int count) {
        List<Tensor> inputs = new ArrayList<>();
        int start = 0;
        for (TensorSpec spec : signature.inputs()) {
            long columns = spec.shape().get(1);
            int rowBytes = (int) columns * spec.type().width();
            ByteBuffer data = ByteBuffer.wrap(rows, start + first * rowBytes, count * rowBytes);
            inputs.add(new Tensor(spec.name(), spec.type(), new long[] {count, columns}, data));
            start += ROWS * rowBytes;
        }
        return inputs;
    }

    private static void compare(LoadedModel ours, LoadedModel theirs, InferenceRequest request, Tally tally)
            throws ModelException {
        List<Tensor> expected = theirs.run(request, Long.MAX_VALUE, new Cancellation());
        List<Tensor> actual = ours.run(request, Long.MAX_VALUE, new Cancellation());
        assertThat(actual).as("names, types and shapes").hasToString(expected.toString());
        for (int i = 0; i < expected.size(); i++) {
            Tensor wanted = expected.get(i);
            if (!wanted.type().isFloatingPoint()) {
                assertThat(actual.get(i)).as("labels").isEqualTo(wanted);
                continue;
            }
            for (int at = 0; at < wanted.elementCount(); at++) {
                double a = element(actual.get(i), at);
                double b = element(wanted, at);
                double difference = Double.compare(a, b) == 0 ? 0 : Math.abs(a - b) / Math.max(1, Math.abs(b));
                assertThat(difference <= TOLERANCE)
                        .withFailMessage("element %d of %s is %s; expected %s", at, wanted, a, b)
                        .isTrue();
                tally.largestDifference = Math.max(tally.largestDifference, difference);
            }
        }
    }

    private static double element(Tensor tensor, int index) {
        return tensor.type() == DataType.FP64
                ? tensor.data().getDouble(index * Double.BYTES)
                : tensor.data().getFloat(index * Float.BYTES);
    }
}
