package dev.glasshive.server;

import static dev.glasshive.server.TestServer.row;
import static dev.glasshive.testing.Rest.json;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.common.RunFolder;
import dev.glasshive.testing.Models;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

/** MLServer's versions are any text, so one that comes or goes changes the position of the others. */
class VersionLabelTest extends ServerTestBase {
    @Test
    void callersOfOneVersionNeverNoticeAnotherComeAndGo() throws Exception {
        declare("v1.1.0", 2);
        declare("v1.2.0", 3).start();
        try (Traffic traffic = new Traffic(server.rest, "m/versions/v1.1.0")) {
            for (int i = 0; i < 5; i++) {
                declare("v1.0.0", 1);
                assertThat(server.load("m").status()).isEqualTo(200);
                assertThat(server.rest.infer("m/versions/v1.0.0", row(1)).data())
                        .isEqualTo("[1.0]");
                RunFolder.delete(repository.resolve("m/v1.0.0"));
                assertThat(server.load("m").status()).isEqualTo(200);
            }
            traffic.finish();
        }
        assertThat(server.ops.scrape().sum("glasshive_model_loads_total", "version", "v1.1.0"))
                .isOne();
    }

    @Test
    void aVersionThatAppearsBetweenHeadAndBodyDoesNotAnswer() throws IOException {
        declare("v1.1.0", 2);
        try (RawHttp connection = declare("v1.2.0", 3).start().connect()) {
            connection
                    .send(RawHttp.head(
                            "m/versions/v1.1.0", "Expect: 100-continue", "Content-Length: " + row(1).length()))
                    .readHead();
            declare("v1.0.0", 1).load("m");

            assertThat(connection.send(row(1)).readReply()).contains(json("'model_version':'v1.1.0'"), "[2.0]");
        }
    }

    @Test
    void aBrokenVersionIsListedOnceUnderItsOwnLabel() {
        declare("v1.1.0", 2);
        declare("v1.2.0", 3).start().rest.infer("m/versions/v1.1.0", row(1));

        declare("v1.0.5", 1).withFile("m/v1.0.5/model.onnx", "junk").load("m");

        assertThat(index()).containsExactly("v1.0.5 UNAVAILABLE", "v1.1.0 READY", "v1.2.0 READY");
        assertThat(server.report("m").path("history").findValuesAsText("version"))
                .containsOnly("v1.1.0", "v1.2.0");
        assertThat(server.rest.infer("m/versions/v1.1.0", row(1)).data()).isEqualTo("[2.0]");
    }

    @Test
    void aTypoThatHidesAVersionsLabelDoesNotDeleteThatVersion() {
        declare("v1.1.0", 2);
        declare("v1.2.0", 3).start();

        assertRefused(
                server.withFile("m/v1.1.0/model-settings.json", "{").load("m"), 503, "v1.1.0/model-settings.json");

        assertThat(index()).containsExactly("v1.1.0 READY", "v1.2.0 READY");
        assertThat(server.rest.infer("m/versions/v1.1.0", row(1)).data()).isEqualTo("[2.0]");
    }

    private TestServer declare(String version, float factor) {
        Models.times(factor).write(repository.resolve("m/" + version + "/model.onnx"));
        return server.withFile(
                "m/" + version + "/model-settings.json",
                json("{'name':'m','parameters':{'version':'" + version + "'}}"));
    }

    private List<String> index() {
        return server.rest
                .post("/v2/repository/index", "")
                .json()
                .valueStream()
                .map(entry -> entry.path("version").asText() + " "
                        + entry.path("state").asText())
                .toList();
    }
}
