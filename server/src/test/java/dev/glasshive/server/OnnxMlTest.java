package dev.glasshive.server;

import static dev.glasshive.inference.DataType.FP32;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.forest.ForestRuntime;
import dev.glasshive.testing.MlModels;
import dev.glasshive.testing.OnnxGraph;
import dev.glasshive.testing.Rest;
import dev.glasshive.worker.host.Runtimes;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** ONNX files that the forest runtime takes from ONNX Runtime. */
class OnnxMlTest extends ServerTestBase {
    private static final String ROWS = Rest.input(FP32, "[3,2]", "[1,2,4,0.5,5,5]");

    static Stream<OnnxGraph> callersCannotTellWhichRuntimeAnswers() {
        return Stream.of(MlModels.stump(), MlModels.classifier());
    }

    @ParameterizedTest
    @MethodSource
    void callersCannotTellWhichRuntimeAnswers(OnnxGraph graph) {
        server.with("chosen", graph).with("forced", graph, "runtime: onnx");
        start();

        Rest.Reply chosen = server.rest.infer("chosen", ROWS);
        Rest.Reply forced = server.rest.infer("forced", ROWS);

        assertThat(chosen.status()).isEqualTo(200);
        assertThat(chosen.text()).isEqualTo(forced.text().replace("forced", "chosen"));
        assertThat(server.rest.get("/v2/models/chosen").text())
                .isEqualTo(server.rest.get("/v2/models/forced").text().replace("forced", "chosen"));
        assertThat(server.runtime.loads()).containsExactly("forced");
    }

    @Test
    void anyOtherGraphGoesToOnnxRuntimeUnlessTheForestRuntimeIsAskedFor() {
        OnnxGraph graph = MlModels.stump().node("Neg", "y", "z").output("z", FP32, OnnxGraph.ANY, 1);
        server.with("chosen", graph).with("forced", graph, "runtime: forest");
        start();

        assertThat(server.rest.infer("chosen", ROWS).text()).contains("[-12.0,-11.0,-12.0]");
        assertThat(server.rest.infer("forced", ROWS).error()).contains("cannot run the operator 'Neg'");
    }

    private void start() {
        server.start(
                Runtimes.of(Map.of(Runtimes.ONNX, server.runtime, Runtimes.FOREST, new ForestRuntime())),
                server.timers);
    }
}
