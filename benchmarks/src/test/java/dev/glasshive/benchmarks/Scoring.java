package dev.glasshive.benchmarks;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtSession;
import dev.glasshive.forest.ForestRuntime;
import dev.glasshive.inference.Cancellation;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.LoadedModel;
import dev.glasshive.inference.ModelContext;
import dev.glasshive.inference.RuntimeMetric;
import dev.glasshive.inference.Tensor;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The CPU time of one thread that scores rows with the forest runtime and with ONNX Runtime's own Java API. Each argument is
 * a folder of forest_models.py. It is a single source file, so that it runs on the distribution's libraries.
 */
public final class Scoring {
    private static final int FEATURES = 30;
    private static final int ROUNDS = 9;
    private static final long ROUND_NANOS = 150_000_000;
    private static final String INPUT = "input_0";

    private Scoring() {}

    /** Returns the probabilities of these rows, as floats. */
    private interface Engine {
        ByteBuffer score(int model, ByteBuffer rows, int count) throws Exception;
    }

    public static void main(String[] folders) throws Exception {
        System.out.println("| Trees x depth | KB | Rows | Models | Ours, us a row | ONNX Runtime | Ratio |");
        System.out.println("|---|---|---|---|---|---|---|");
        for (String name : folders) {
            Path folder = Path.of(name);
            List<LoadedModel> forests = new ArrayList<>();
            while (Files.exists(folder.resolve(forests.size() + ".ubj"))) {
                forests.add(load(folder.resolve(forests.size() + ".ubj")));
            }
            Engine ours = (model, rows, count) -> forests.get(model)
                    .run(
                            new InferenceRequest(
                                    List.of(new Tensor(INPUT, DataType.FP32, new long[] {count, FEATURES}, rows)),
                                    List.of("predict_proba")),
                            Long.MAX_VALUE,
                            new Cancellation())
                    .get(0)
                    .data();
            Engine theirs = onnxRuntime(folder, forests.size());
            // Direct, so that ONNX Runtime need not copy the rows.
            byte[] bytes = Files.readAllBytes(folder.resolve("rows.f32"));
            ByteBuffer direct = ByteBuffer.allocateDirect(bytes.length).put(bytes);
            ByteBuffer heap = ByteBuffer.wrap(bytes);
            checkSameAnswers(ours.score(0, slice(heap, 0, 64), 64), theirs.score(0, slice(direct, 0, 64), 64));
            double kilobytes = forests.stream()
                            .mapToLong(forest -> forest.memoryBytes().orElseThrow())
                            .average()
                            .orElseThrow()
                    / 1e3;
            for (int count : new int[] {1, 64}) {
                for (int models : new int[] {1, forests.size()}) {
                    double[][] rounds = new double[3][ROUNDS];
                    // The first rounds warm up.
                    for (int round = -4; round < ROUNDS; round++) {
                        int at = Math.max(0, round);
                        rounds[0][at] = microsPerRow(ours, heap, count, models);
                        rounds[1][at] = microsPerRow(theirs, direct, count, models);
                        rounds[2][at] = rounds[1][at] / rounds[0][at];
                    }
                    Arrays.stream(rounds).forEach(Arrays::sort);
                    System.out.printf(
                            "| %s | %.0f | %d | %d | %.2f | %.2f | %.1f (%.1f to %.1f) |%n",
                            folder.getFileName(),
                            kilobytes,
                            count,
                            models,
                            rounds[0][ROUNDS / 2],
                            rounds[1][ROUNDS / 2],
                            rounds[2][ROUNDS / 2],
                            rounds[2][0],
                            rounds[2][ROUNDS - 1]);
                }
            }
        }
    }

    private static LoadedModel load(Path file) throws Exception {
        return new ForestRuntime().load(file, new ModelContext() {
            @Override
            public void warn(String warning) {
                System.err.println(warning);
            }

            @Override
            public void record(RuntimeMetric metric, double value) {}
        });
    }

    private static Engine onnxRuntime(Path folder, int models) throws Exception {
        OrtEnvironment environment = OrtEnvironment.getEnvironment();
        List<OrtSession> sessions = new ArrayList<>();
        try (OrtSession.SessionOptions options = new OrtSession.SessionOptions()) {
            options.setIntraOpNumThreads(1);
            for (int i = 0; i < models; i++) {
                sessions.add(
                        environment.createSession(folder.resolve(i + ".onnx").toString(), options));
            }
        }
        Set<String> outputs = Set.of("probabilities");
        return (model, rows, count) -> {
            try (OnnxTensor input =
                            OnnxTensor.createTensor(environment, rows.asFloatBuffer(), new long[] {count, FEATURES});
                    OrtSession.Result result = sessions.get(model).run(Map.of(INPUT, input), outputs)) {
                return ((OnnxTensor) result.get(0)).getByteBuffer();
            }
        };
    }

    private static double microsPerRow(Engine engine, ByteBuffer rows, int count, int models) throws Exception {
        int batches = rows.capacity() / (count * FEATURES * Float.BYTES);
        long start = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
        long elapsed = 0;
        int calls = 0;
        while (elapsed < ROUND_NANOS) {
            for (int i = 0; i < 1 + 512 / count; i++, calls++) {
                engine.score(calls % models, slice(rows, (calls + calls / models) % batches * count, count), count);
            }
            elapsed = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - start;
        }
        return elapsed / 1e3 / calls / count;
    }

    private static ByteBuffer slice(ByteBuffer rows, int first, int count) {
        int width = FEATURES * Float.BYTES;
        return rows.slice(first * width, count * width).order(ByteOrder.LITTLE_ENDIAN);
    }

    private static void checkSameAnswers(ByteBuffer ours, ByteBuffer theirs) {
        theirs.order(ByteOrder.LITTLE_ENDIAN);
        while (ours.hasRemaining()) {
            if (!(Math.abs(ours.getFloat() - theirs.getFloat()) < 1e-5)) {
                throw new IllegalStateException("the engines disagree, so the times mean nothing");
            }
        }
    }
}
