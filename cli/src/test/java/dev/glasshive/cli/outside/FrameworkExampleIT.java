package dev.glasshive.cli.outside;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.cli.Glasshive;
import dev.glasshive.cli.Program;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FrameworkExampleIT {
    @Test
    void theManualsFrameworkDeploysAModelAndAnotherAfterIt(@TempDir Path repository, @TempDir Path work)
            throws IOException {
        String page = Files.readString(Path.of("../docs/frameworks.md"));
        Path script = Files.writeString(
                work.resolve("deploy.py"), page.split("```python\n")[1].split("```")[0]);
        Models.times(2).write(repository.resolve("_team/a.onnx"));
        Models.times(3).write(repository.resolve("_team/b.onnx"));
        Files.writeString(repository.resolve("_team/junk.onnx"), "junk");

        try (Glasshive server = Glasshive.start(Map.of(), "serve", repository)) {
            String url = "http://127.0.0.1:" + server.port("metrics");
            try (Program events = Glasshive.run(Map.of(), "events", "--follow", "--model", "prod", "--url", url)) {
                for (String model : List.of("a", "b")) {
                    assertThat(Program.outputOf("python", script, url, model, "_team/" + model + ".onnx"))
                            .contains("prod now serves " + model);
                }
                try (Program failing = new Program(Map.of(), "python", script, url, "junk", "_team/junk.onnx")) {
                    assertThat(failing.awaitExit()).isOne();
                    assertThat(failing.output()).contains("not an ONNX model");
                }
                events.awaitOutput("prod DEFINED active=b");
            }
            assertThat(server.rest()
                            .infer("prod", Rest.input("FP32", "[1,1]", "[1]"))
                            .data())
                    .isEqualTo("[3.0]");
            assertThat(server.ops().get("/api/v1/frameworks").json().path("frameworks"))
                    .hasSize(1);
            assertThat(server.ops()
                            .get("/metrics/snapshot")
                            .json()
                            .path("agent.client_active_calls")
                            .isNumber())
                    .isTrue();
        }
    }
}
