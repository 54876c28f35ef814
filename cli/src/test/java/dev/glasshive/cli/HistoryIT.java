package dev.glasshive.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class HistoryIT {
    @Test
    void theCommandsStillKnowAnIncidentAfterAKill(@TempDir Path repository, @TempDir Path state) throws IOException {
        Models.times(1).write(repository.resolve("m.onnx"));
        Object[] serve = {"serve", repository, "--workers", 0, "--state", state};
        try (Glasshive server = Glasshive.start(Map.of(), serve)) {
            IntStream.range(0, 30).forEach(i -> server.rest().infer("m", Rest.input("FP32", "[1,1,1]", "[1]")));
            Await.value(
                    () -> server.ops()
                            .get("/api/v1/incidents")
                            .json()
                            .path("incidents")
                            .size(),
                    1);
            Await.value(state.resolve("history.db").toFile()::exists, true);
            // A report waits for the save that is under way.
            server.ops().get("/api/v1/models/m?since=7d");
        }

        try (Glasshive server = Glasshive.start(Map.of(), serve)) {
            String url = "127.0.0.1:" + server.port("metrics");

            assertThat(Glasshive.outputOf(0, "explain", "m", "--since", "7d", "--url", url))
                    .contains("30 of 30 requests were invalid");
            assertThat(Glasshive.outputOf(0, "incidents", "--since", "2d", "--url", url))
                    .contains("ENDED", "m: Callers send it requests that it cannot take.");
        }
    }
}
