package dev.glasshive.cli;

import static dev.glasshive.inference.DataType.FP32;
import static dev.glasshive.testing.Rest.input;
import static dev.glasshive.testing.Rest.json;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CommandIT {
    private static final String ROW = input(FP32, "[1,1]", "[1]");

    @TempDir
    Path repository;

    @Test
    void theDemoServesItsModelsSendsThemTrafficAndLeavesNothingBehind(@TempDir Path temporary) throws IOException {
        try (Glasshive demo =
                Glasshive.start(Map.of("JAVA_OPTS", "-Djava.io.tmpdir=" + temporary), "demo", "--models", "6")) {
            demo.program().awaitOutput("Ctrl-C");

            assertThat(demo.rest()
                            .infer("iris", demo.find("/iris/infer -d '(.*)'"))
                            .data())
                    .isEqualTo(json("['setosa']"));
            Await.value(
                    () -> demo.ops()
                            .scrape()
                            .tally("glasshive_model_requests_total", "model", "outcome", "ok")
                            .keySet(),
                    Set.of("iris", "digits", "wine", "iris-4", "digits-5", "wine-6"));
            assertThat(demo.ops().scrape().tally("glasshive_requests_total", "outcome"))
                    .containsOnlyKeys("ok");

            demo.program().terminate();
            assertThat(demo.program().awaitExit()).isZero();
            assertThat(demo.program().output()).doesNotContain("WARN", "ERROR");
            assertThat(temporary).isEmptyDirectory();
        }
    }

    @Test
    void sigtermDropsReadinessFinishesAcceptedRequestsAndExitsZero() throws IOException {
        Models.times(2).write(repository.resolve("m.onnx"));
        try (Glasshive server = Glasshive.start(Map.of(), "serve", repository, "--workers", "0");
                Socket accepted = new Socket(InetAddress.getLoopbackAddress(), server.port("REST"))) {
            String head = "POST /v2/models/m/infer HTTP/1.1\r\nContent-Length: " + ROW.length() + "\r\n\r\n";
            accepted.getOutputStream().write(head.getBytes(UTF_8));
            Await.value(() -> server.ops().scrape().value("glasshive_requests_outstanding"), 1.0);

            server.program().terminate();
            Await.value(() -> server.rest().get("/v2/health/ready").status(), 400);
            accepted.getOutputStream().write(ROW.getBytes(UTF_8));

            assertThat(accepted.getInputStream())
                    .asString(UTF_8)
                    .startsWith("HTTP/1.1 200")
                    .contains("[2.0]");
            assertThat(server.program().awaitExit()).isZero();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"--http-port", "--grpc-port", "--ops-port"})
    void aBusyPortIsOneLine(String flag) throws IOException {
        Map<String, String> others =
                Map.of("GLASSHIVE_HTTP_PORT", "0", "GLASSHIVE_GRPC_PORT", "0", "GLASSHIVE_OPS_PORT", "0");
        try (ServerSocket busy = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            assertOneLine(
                    Glasshive.run(others, "serve", repository, flag, busy.getLocalPort()),
                    busy.getLocalPort() + " (" + flag + "): Address already in use");
        }
    }

    @Test
    void aMistakeIsOneLine() throws IOException {
        assertOneLine(Glasshive.run(Map.of(), "serve", repository, "--prot", "1"), "'--prot'");
        assertOneLine(Glasshive.run(Map.of(), "serve"), "DIR");
        assertOneLine(Glasshive.run(Map.of(), "demo", "--models", "0"), "--models: expected");
        assertOneLine(Glasshive.run(Map.of(), "serve", repository, "--metrics-budget", "100"), "pinned models need ");
        Files.writeString(repository.resolve("glasshive.yaml"), "port: 1");
        assertOneLine(Glasshive.run(Map.of(), "serve", repository), "glasshive.yaml, line 1: unknown key 'port'");
    }

    @Test
    void namesStayTextInTheLogAndWorkInTheCLocale() throws IOException {
        Models.times(2).write(repository.resolve("größe.onnx"));
        Files.writeString(repository.resolve("a\u001b[2J\nb.onnx"), "");
        try (Glasshive server = Glasshive.start(Map.of("LC_ALL", "C"), "serve", repository)) {
            assertThat(server.rest().infer("gr%C3%B6%C3%9Fe", ROW).data()).isEqualTo("[2.0]");
            assertThat(server.rest().infer("a%1B%5B2J%0Ab", ROW).status()).isEqualTo(503);

            assertThat(server.program().output())
                    .contains("(a\\u001b[2J\\u000ab.onnx) failed to load")
                    .doesNotContain("\u001b");
        }
    }

    private static void assertOneLine(Program program, String message) {
        try (program) {
            assertThat(program.awaitExit()).isEqualTo(2);
            assertThat(program.output())
                    .hasLineCount(1)
                    .startsWith("glasshive: ")
                    .contains(message);
        }
    }
}
