package dev.glasshive.cli;

import static dev.glasshive.inference.DataType.FP64;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.testing.Rest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.IntUnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ForestMemoryIT {
    private static final int LEAVES = 20_000;
    private static final int MODELS = 400;

    @Test
    void theBudgetAndNotTheHeapLimitsForests(@TempDir Path folder) throws IOException {
        Path first = Files.writeString(folder.resolve("m0.txt"), chain());
        for (int i = 1; i < MODELS; i++) {
            Files.createLink(folder.resolve("m" + i + ".txt"), first);
        }
        Map<String, String> smallHeap = Map.of("JAVA_OPTS", "-Xmx80m -XX:TieredStopAtLevel=1");

        try (Glasshive server = Glasshive.start(
                smallHeap, "serve", folder, "--memory", "120m", "--max-buffered", "16m", "--max-request-size", "1m")) {
            for (int i = 0; i < MODELS; i++) {
                assertThat(server.rest()
                                .infer("m" + i, Rest.input(FP64, "[1,1]", "[" + i + "]"))
                                .data())
                        .isEqualTo("[" + i + ".0]");
            }

            assertThat(server.ops().scrape().sum("glasshive_model_memory_bytes"))
                    .isBetween(100e6, 120.0 * (1 << 20));
            assertThat(server.ops()
                            .get("/api/v1/models/m0")
                            .json()
                            .path("memory_bytes")
                            .asLong())
                    .isZero();
        }
    }

    /** A LightGBM file of one tree, which takes 480 KB and gives a whole number back. */
    private static String chain() {
        return String.join(
                "\n",
                "tree",
                "version=v4",
                "num_class=1",
                "num_tree_per_iteration=1",
                "max_feature_idx=0",
                "objective=regression",
                "feature_names=Column_0",
                "feature_infos=[0:1]",
                "",
                "Tree=0",
                "num_leaves=" + LEAVES,
                "num_cat=0",
                line("split_feature", LEAVES - 1, node -> 0),
                line("threshold", LEAVES - 1, node -> node),
                line("decision_type", LEAVES - 1, node -> 2),
                line("left_child", LEAVES - 1, node -> ~node),
                line("right_child", LEAVES - 1, node -> node == LEAVES - 2 ? ~(node + 1) : node + 1),
                line("leaf_value", LEAVES, leaf -> leaf),
                "",
                "end of trees",
                "",
                "pandas_categorical:null\n");
    }

    private static String line(String key, int count, IntUnaryOperator value) {
        return IntStream.range(0, count)
                .map(value)
                .mapToObj(Integer::toString)
                .collect(Collectors.joining(" ", key + "=", ""));
    }
}
