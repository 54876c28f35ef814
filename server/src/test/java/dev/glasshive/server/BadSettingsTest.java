package dev.glasshive.server;

import static dev.glasshive.server.TestServer.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.testing.Models;
import java.io.IOException;
import java.nio.file.Files;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A model that has had good settings keeps them when its settings file gets a mistake. */
class BadSettingsTest extends ServerTestBase {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            false | model.yaml | max_batch_rows: 8 | max_batch_size: 8
            true | model.yaml | max_batch_rows: 8 | max_batch_size: 8
            false | model.yaml | max_batch_rows: 8 | max_batch_rows: [
            false | config.pbtxt | max_batch_size: 8 version_policy { all {} } | max_batch_sise: 8
            true | config.pbtxt | max_batch_size: 8 version_policy { all {} } | max_batch_sise: 8
            """)
    void itServesWithTheLastGoodOnesAndReportsTheMistake(boolean loaded, String file, String good, String bad) {
        server.watching = true;
        Models.times(1).write(repository.resolve("m/1/model.onnx"));
        Models.times(2).write(repository.resolve("m/2/model.onnx"));
        server.withFile("m/" + file, good).start();
        if (loaded) {
            server.load("m");
        }

        server.withFile("m/" + file, bad);
        server.lookUntil(() -> server.report("m").path("update_error").asText().contains(file), true);

        assertThat(server.rest.infer("m", row(1)).data()).isEqualTo("[2.0]");
        assertThat(server.rest.infer("m/versions/1", row(1)).data()).isEqualTo("[1.0]");
        assertThat(server.rest
                        .get("/v2/models/m/config")
                        .json()
                        .path("max_batch_size")
                        .asInt())
                .isEqualTo(8);
        assertRefused(server.load("m"), 503, file);
        assertThat(server.log)
                .filteredOn(line -> line.contains("failed to load"))
                .hasSize(1);

        server.withFile("m/" + file, good);
        server.lookUntil(() -> server.report("m").has("update_error"), false);
    }

    @Test
    void aMistakeIsNotRetriedSoABrokenVersionStaysFailed() {
        server.watching = true;
        Models.times(2).write(repository.resolve("m/2/model.onnx"));
        server.withFile("m/1/model.onnx", "junk").start().withFile("m/model.yaml", "tpye: a");
        server.lookUntil(() -> server.report("m").has("update_error"), true);

        server.look(20);

        assertThat(server.log)
                .filteredOn(line -> line.contains("not an ONNX model"))
                .hasSize(1);
    }

    @Test
    void aVersionThatReplacesTheOnlyOneGetsTheLastGoodSettings() throws IOException {
        Models.times(1).write(repository.resolve("m/1/model.onnx"));
        server.withFile("m/model.yaml", "type: good").start();
        Files.move(repository.resolve("m/1"), repository.resolve("m/2"));

        assertRefused(server.withFile("m/model.yaml", "tpye: a").load("m"), 503, "keeps its last good settings");

        assertThat(server.rest
                        .get("/v2/models/m/versions/2")
                        .json()
                        .at("/properties/type")
                        .asText())
                .isEqualTo("good");
    }

    @Test
    void aNewVersionWaitsUntilTheSettingsAreMended() {
        Models.times(1).write(repository.resolve("m/1/model.onnx"));
        server.start();
        Models.times(2).write(repository.resolve("m/2/model.onnx"));

        assertRefused(server.withFile("m/model.yaml", "tpye: a").load("m"), 503, "unknown key 'tpye'");
        assertThat(server.rest.infer("m", row(1)).data()).isEqualTo("[1.0]");

        assertThat(server.withFile("m/model.yaml", "type: a").load("m").status())
                .isEqualTo(200);
        assertThat(server.rest.infer("m", row(1)).data()).isEqualTo("[2.0]");
    }
}
