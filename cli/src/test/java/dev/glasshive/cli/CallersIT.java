package dev.glasshive.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.common.Secrets;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The commands, against a server that has {@code --callers}. */
class CallersIT {
    private Path callers;
    private Path key;

    @BeforeEach
    void writeFiles(@TempDir Path files) throws IOException {
        key = Files.writeString(files.resolve("key"), "ann-key\r\n");
        callers = Files.writeString(
                files.resolve("callers.yaml"), "ann: {key_sha256: " + Secrets.hash("ann-key") + ", models: ['*']}");
    }

    @Test
    void benchSendsAKeyAndExplainNamesTheCaller(@TempDir Path repository) throws IOException {
        Models.times(2).write(repository.resolve("m.onnx"));
        try (Glasshive server = Glasshive.start(Map.of(), "serve", repository, "--workers", 0, "--callers", callers)) {
            String ops = "127.0.0.1:" + server.port("metrics");
            for (List<String> target : List.of(
                    List.of("--url", "127.0.0.1:" + server.port("REST")),
                    List.of("--grpc", "--url", "127.0.0.1:" + server.port("gRPC")))) {
                assertThat(bench(1, target)).contains("--callers", "--key-file");
                assertThat(bench(0, target, "--key-file", key, "--ops-url", ops))
                        .doesNotContain("ann-key");
            }
            server.rest().post("/v2/models/m/infer", "{", "Authorization", "Bearer ann-key", "X-Request-Id", "r1");

            assertThat(server.ops().scrape().value("glasshive_caller_requests_total", "caller", "ann", "outcome", "ok"))
                    .isEqualTo(10);
            assertThat(Glasshive.outputOf(0, "explain", "m", "--url", ops))
                    .containsPattern("FAILED +ID +OUTCOME +CALLER\n\\S+ +r1 +invalid +ann\n");
        }
    }

    @Test
    void theDemoSendsAKey() throws IOException {
        assertThat(Glasshive.outputOf(
                        2,
                        "demo",
                        "--callers",
                        callers,
                        "--workers",
                        0,
                        "--http-port",
                        0,
                        "--grpc-port",
                        0,
                        "--ops-port",
                        0))
                .contains("needs --key-file");
        try (Glasshive demo =
                Glasshive.start(Map.of(), "demo", "--workers", 0, "--callers", callers, "--key-file", key)) {
            Await.until(
                    () -> demo.ops().scrape().sum("glasshive_caller_requests_total", "outcome", "ok"), ok -> ok > 0);
            assertThat(demo.program().output()).contains("Bearer KEY").doesNotContain("ann-key");
        }
    }

    private static String bench(int status, List<String> target, Object... more) throws IOException {
        return Glasshive.outputOf(
                status,
                Stream.of(List.of("bench", "--rate", "5", "--duration", "1s"), target, List.of(more))
                        .flatMap(List::stream)
                        .toArray());
    }
}
