package dev.glasshive.cli;

import static dev.glasshive.inference.DataType.FP32;
import static dev.glasshive.inference.DataType.INT64;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The built command within the limits that a container or a shell sets. */
@EnabledOnOs(OS.LINUX)
class ProcessLimitsIT {
    @TempDir
    Path repository;

    @ParameterizedTest
    @ValueSource(strings = {"REST", "gRPC", "metrics"})
    void idleConnectionsPastTheLimitOnOpenFilesStopNoPortAndNoLoad(String flooded, @TempDir Path scratch)
            throws IOException {
        Models.times(2).write(repository.resolve("m.onnx"));
        List<Socket> idle = new ArrayList<>();
        try (Glasshive server =
                Glasshive.startFrom(launcherWithOpenFiles(256, scratch), Map.of(), "serve", repository)) {
            while (idle.size() < 300) {
                idle.add(new Socket(InetAddress.getLoopbackAddress(), server.port(flooded)));
            }

            assertThat(server.rest()
                            .infer("m", Rest.input(FP32, "[1,1]", "[1]"))
                            .data())
                    .isEqualTo("[2.0]");
            assertThat(server.ops().scrape().value("glasshive_models_loaded")).isOne();
            assertThat(server.program().output()).doesNotContain("Too many");
        } finally {
            for (Socket socket : idle) {
                socket.close();
            }
        }
    }

    @Test
    void limitsThatAreTooLowToServeAreRefusedAtStart(@TempDir Path scratch) throws IOException {
        try (Program server = new Program(Map.of(), launcherWithOpenFiles(150, scratch), "serve", repository)) {
            assertThat(server.awaitExit()).isEqualTo(2);
            assertThat(server.output()).contains("(ulimit -n) is 150", "needs at least");
        }
        assertThat(Glasshive.outputOf(2, "serve", repository, "--total-memory", "256m"))
                .contains("256m is too small", "--workers 1", "needs at least");
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void theLimitsOnRunsAndBodiesFollowFromTheTotal(int workers) throws IOException {
        Models.allocating().write(repository.resolve("greedy.onnx"));
        Models.accumulating().write(repository.resolve("growing.onnx"));
        try (Glasshive server =
                Glasshive.start(Map.of(), "serve", repository, "--total-memory", "512m", "--workers", workers)) {
            Rest rest = server.rest();

            assertThat(rest.infer("greedy", Rest.input(INT64, "[1]", "[400000000]"))
                            .error())
                    .contains("--run-memory");
            assertThat(rest.infer("growing", Rest.input(INT64, "[1]", "[400000]"))
                            .error())
                    .contains("--run-memory");
            assertThat(rest.infer("growing", Rest.input(INT64, "[1]", "[8]")).data())
                    .isEqualTo("[7]");
            assertThat(rest.infer("greedy", " ".repeat(40 << 20)).error()).contains("--max-request-size");
            assertThat(rest.infer("greedy", Rest.input(INT64, "[1]", "[1000]") + " ".repeat(16_000_000))
                            .data())
                    .isEqualTo("[1.0]");
            assertThat(server.ops().scrape().sum("glasshive_worker_restarts_total"))
                    .isZero();
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void theLimitOnRunsLeavesTheHeapRoomForTheLargestBodiesAndReplies(int workers) throws IOException {
        Models.times(2).write(repository.resolve("m.onnx"));
        byte[] head = Rest.json("{'parameters':{'binary_data_output':true},'inputs':[{'name':'x','datatype':'FP32',"
                        + "'shape':[1,4000000],'parameters':{'binary_data_size':16000000}}]}")
                .getBytes(StandardCharsets.UTF_8);
        byte[] body = Arrays.copyOf(head, head.length + 16_000_000);
        try (Glasshive server =
                Glasshive.start(Map.of(), "serve", repository, "--total-memory", "512m", "--workers", workers)) {
            Rest rest = server.rest();
            for (int i = 0; i < 20; i++) {
                // The last reply's bytes are given back just after it has been written.
                Await.value(() -> server.ops().scrape().value("glasshive_buffered_bytes"), 0.0);
                assertThat(rest.post("/v2/models/m/infer", body, "Inference-Header-Content-Length", "" + head.length)
                                .status())
                        .isEqualTo(200);
            }
            assertThat(server.ops().scrape().sum("glasshive_worker_restarts_total"))
                    .isZero();
        }
    }

    private static Path launcherWithOpenFiles(int limit, Path folder) throws IOException {
        Path script = Files.writeString(
                folder.resolve("limited"),
                "#!/bin/sh\nulimit -n " + limit + "\nexec target/glasshive/bin/glasshive \"$@\"\n");
        return Files.setPosixFilePermissions(script, PosixFilePermissions.fromString("rwx------"));
    }
}
