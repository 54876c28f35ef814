package dev.glasshive.cli.outside;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.cli.Glasshive;
import dev.glasshive.cli.Program;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.OtlpReceiver;
import dev.glasshive.testing.Rest;
import io.opentelemetry.proto.trace.v1.Span;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The manual's example of a pipeline, as it is printed. */
class PipelineIT extends PageTestBase {
    @TempDir
    Path folder;

    private String request;

    @BeforeEach
    void followTheManual() throws IOException {
        String manual = Files.readString(Path.of("../docs/pipelines.md"));
        Manual.writeFiles(manual, folder);
        Program.outputOf(
                "python", "-c", "import os, runpy, sys; os.chdir(sys.argv[1]); runpy.run_path('train.py')", folder);
        request = manual.replaceFirst("(?s).* -d '(.*?)'.*", "$1");
    }

    @Test
    void pythonCleansTheTextAForestScoresItAndThePageShowsTheSteps() throws IOException {
        Path models = folder.resolve("models");
        assertThat(Glasshive.outputOf(0, "check", models, "--python", "python")).contains("spam version 1: served");
        try (Glasshive server = Glasshive.start(Map.of(), "serve", models, "--python", "python", "--workers", 0)) {
            Rest.Reply reply = server.rest().infer("spam", request);
            assertThat(reply.data()).as(reply::text).isEqualTo("[1,0]");
            assertThat(Glasshive.outputOf(0, "explain", "spam", "--url", "http://127.0.0.1:" + server.port("metrics")))
                    .contains("clean", "score");
            open(server, "/model/spam");
            awaitIn("#steps", "clean", "score", "%");
        }

        Files.delete(models.resolve("score.ubj"));
        assertThat(Glasshive.outputOf(1, "check", models, "--python", "python"))
                .contains("step 2 ('score'): there is no model 'score'");
    }

    @Test
    void whatOnlyARunOrTheColumnsRevealIsRefusedToo() throws IOException {
        Path models = folder.resolve("models");
        Files.writeString(Files.createDirectory(models.resolve("e")).resolve("config.pbtxt"), """
                input {name: "message" data_type: TYPE_STRING dims: -1}
                output {name: "out" data_type: TYPE_INT32 dims: 7}
                ensemble_scheduling {step {model_name: "clean" model_version: -1
                  input_map {key: "text" value: "message"} output_map {key: "counts" value: "out"}}}
                """);
        Program.outputOf(
                "python",
                "-c",
                "import pandas, sys, xgboost; xgboost.XGBRegressor(n_estimators=1)"
                        + ".fit(pandas.DataFrame({'a': [1], 'b': [2]}), [3]).save_model(sys.argv[1])",
                models.resolve("ab.ubj"));
        Files.writeString(
                models.resolve("spam/model.yaml"), "steps: [{model: ab, inputs: {a: a}, outputs: {predict: y}}]");
        try (Glasshive server = Glasshive.start(Map.of(), "serve", models, "--python", "python", "--workers", 0)) {
            assertThat(server.rest().infer("e", request).error())
                    .contains("step 1 ('clean') has given", "declares INT32 [7]");
            assertThat(server.rest().infer("spam", request).error())
                    .contains("step 1 ('ab') gives the model nothing for its columns 'b'");
        }
    }

    @Test
    void aMemberMayBeOnAnotherNodeAndTheTraceShowsTheHop() throws IOException {
        try (Mesh mesh = new Mesh(folder, 0);
                OtlpReceiver collector = new OtlpReceiver()) {
            mesh.launch("a", "--traces-otlp-endpoint", collector.url(), "--traces-sample", 1);
            mesh.launch("b", "--python", "python");
            mesh.awaitWhole();

            assertThat(mesh.node("a").rest().infer("spam", request).data()).isEqualTo("[1,0]");

            Span hop = Await.until(() -> collector.named("forward"), found -> !found.isEmpty())
                    .get(0);
            assertThat(OtlpReceiver.attributes(hop.getAttributesList())).containsEntry("glasshive.node.id", "b");
            assertThat(hop.getParentSpanId())
                    .isEqualTo(collector.named("step 1 ('clean')").get(0).getSpanId());
            assertThat(mesh.node("b").rest().infer("spam", request).data()).isEqualTo("[1,0]");
            assertThat(List.of(
                            mesh.sum("glasshive_requests_total"),
                            mesh.sum("glasshive_model_requests_total", "model", "clean")))
                    .containsOnly(2.0);
        }
    }
}
