package dev.glasshive.server;

import static dev.glasshive.server.TestServer.row;
import static dev.glasshive.testing.Tensors.floats;
import static dev.glasshive.testing.Tensors.shape;

import dev.glasshive.core.repository.bucket.BucketSource;
import dev.glasshive.onnx.OnnxModelRuntime;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.OnnxGraph;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.io.TempDir;

abstract class BucketTestBase extends ServerTestBase {
    @TempDir
    Path cache;

    final MemoryStore store = new MemoryStore();
    long cacheBytes = 1 << 20;

    TestServer serveBucket() {
        server.watching = true;
        server.files = BucketSource.open(store, cache, cacheBytes, server.timers);
        return server.start(new OnnxModelRuntime(), server.timers);
    }

    String answer(String model) {
        return server.rest.infer(model, row(1)).data();
    }

    /** It answers {@code factor + addend}, and has the first of the two in its external data. */
    static OnnxGraph inTwoFiles(float factor, float addend) {
        return Models.rows()
                .externalWeights(floats("w", shape(1), factor), "w.bin")
                .weights(floats("b", shape(1), addend))
                .node("Mul", "x w", "t")
                .node("Add", "t b", "y");
    }

    static List<String> filesUnder(Path folder) throws IOException {
        try (Stream<Path> all = Files.walk(folder)) {
            return all.filter(Files::isRegularFile)
                    .map(file -> folder.relativize(file).toString())
                    .sorted()
                    .toList();
        }
    }
}
