package dev.glasshive.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.sun.net.httpserver.HttpServer;
import dev.glasshive.inference.DataType;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class InsightIT {
    @TempDir
    Path repository;

    @Test
    void topAndExplainFindTheDemosTroubles() throws IOException {
        try (Glasshive demo = Glasshive.start(Map.of(), "demo", "--models", "200")) {
            String url = "127.0.0.1:" + demo.port("metrics");
            Await.until(
                    () -> demo.ops()
                            .get("/api/v1/models/forecast")
                            .json()
                            .at("/requests/ok")
                            .asInt(),
                    count -> count > 5);
            // Among the causes, and of late: on a busy machine, and while the JVMs are cold, there are others too.
            Map.of("forecast", "compute", "recommender", "runtime_errors", "ranker", "quota")
                    .forEach((name, cause) -> Await.until(
                            () -> demo.ops()
                                    .get("/api/v1/models/" + name + "?since=15s")
                                    .json()
                                    .findValuesAsText("cause"),
                            causes -> causes.contains(cause)));

            Await.until(
                    () -> demo.ops().get("/api/v1/incidents").json().findValuesAsText("model"),
                    models -> models.containsAll(List.of("forecast", "recommender", "ranker")));
            Await.until(
                    () -> demo.ops()
                            .get("/api/v1/incidents")
                            .json()
                            .findValues("victims")
                            .toString(),
                    victims -> victims.contains("candidate-"));
            assertThat(Glasshive.outputOf(0, "incidents", "--url", url))
                    .contains(
                            "ONGOING    recommender: The model itself fails on some inputs.",
                            "Cause:     quota",
                            "Victims:   candidate-",
                            "Try:");
            assertThat(Glasshive.outputOf(0, "status", "--url", url)).contains("Incident: recommender: ");
            assertThat(Glasshive.outputOf(0, "top", "--limit", 3, "--url", url))
                    .contains("by impact", "\nforecast ", "\nrecommender ", "\nranker ");
            assertThat(Glasshive.outputOf(0, "explain", "forecast", "--model-version", 1, "--url", url))
                    .contains("It misses its objective: 99% within 10.0 ms");
            assertThat(Glasshive.outputOf(0, "top", "--by", "compute", "--limit", 1, "--url", url))
                    .hasLineCount(3)
                    .contains("1 of 200 models", "\nforecast ")
                    .doesNotContain("\033");
            assertThat(Rest.parse(Glasshive.outputOf(0, "top", "--by", "cold", "--json", "--url", url))
                            .at("/models/0/name")
                            .asText())
                    .isEqualTo("ranker");
            assertThat(Glasshive.outputOf(0, "explain", "recommender", "--url", url))
                    .contains("fails on some inputs", "out of data bounds", "Try:", "demo-");
            assertThat(Glasshive.outputOf(1, "explain", "absent", "--url", url))
                    .hasLineCount(1)
                    .contains("no model 'absent'");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"REST", "gRPC"})
    void benchCallsEveryKindOfModelAndItsCountsAreTheServers(String protocol) throws IOException {
        Stream.of(DataType.values()).forEach(type -> Models.identity(type).write(repository.resolve(type + ".onnx")));
        Models.times(2).write(repository.resolve("a b.onnx"));
        Files.writeString(repository.resolve("junk.onnx"), "junk");
        try (Glasshive server = Glasshive.start(Map.of(), "serve", repository, "--workers", 0)) {
            List<Object> bench = new ArrayList<>(List.of(
                    "bench",
                    "--url",
                    "127.0.0.1:" + server.port(protocol),
                    "--ops-url",
                    "127.0.0.1:" + server.port("metrics"),
                    "--duration",
                    "1s",
                    "--json"));
            bench.addAll(protocol.equals("gRPC") ? List.of("--grpc") : List.of());

            String output = Glasshive.outputOf(0, bench.toArray());
            assertThat(output).contains("leaving out 'junk'");
            assertThat(result(output).path("models").asInt()).isEqualTo(DataType.values().length + 1);
            assertThat(result(output).at("/outcomes/ok").asDouble())
                    .isEqualTo(server.ops().scrape().sum("glasshive_requests_total"));

            bench.addAll(List.of("a b", "--shape", "x=3", "--rate", 20));
            JsonNode wrong = result(Glasshive.outputOf(1, bench.toArray()));
            assertThat(wrong.at("/outcomes/invalid").asInt()
                            + wrong.path("unsent").asInt())
                    .isEqualTo(20);
            assertThat(wrong.path("counts_agree").asBoolean()).isTrue();

            bench.addAll(List.of("--warmup", "1m"));
            try (Program interrupted = Glasshive.run(Map.of(), bench.toArray())) {
                interrupted.awaitOutput("warming up");
                interrupted.terminate();
                interrupted.awaitExit();
                assertThat(result(interrupted.output()).path("seconds").asDouble(-1))
                        .isZero();
            }
        }
    }

    @Test
    void atAFixedRateAnotherServersStallCountsAgainstAllWhoWereDue() throws IOException {
        CompletableFuture<Boolean> released = new CompletableFuture<>();
        HttpServer other = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        other.createContext("/", exchange -> {
            exchange.getRequestBody().readAllBytes();
            if (exchange.getRequestMethod().equals("POST")) {
                released.join();
            }
            byte[] reply = Rest.json("{'name':'other','inputs':[{'name':'x','datatype':'INT32','shape':[-1,2]}]}")
                    .getBytes(UTF_8);
            exchange.getResponseHeaders().set("Connection", "close");
            exchange.sendResponseHeaders(200, reply.length);
            exchange.getResponseBody().write(reply);
            exchange.close();
        });
        other.start();
        try (Program bench = Glasshive.run(
                Map.of(),
                "bench",
                "m",
                "--url",
                "127.0.0.1:" + other.getAddress().getPort(),
                "--rate",
                10,
                "--duration",
                "3s",
                "--connections",
                1,
                "--json")) {
            bench.awaitOutput("   2s");
            released.complete(true);

            assertThat(bench.awaitExit()).isZero();
            // Twenty were due during the stall. A closed loop would have had one slow request.
            assertThat(result(bench.output()).at("/latency_seconds/p50").asDouble())
                    .isGreaterThan(0.3);
            assertThat(result(bench.output()).path("counts_agree").isNull()).isTrue();
        } finally {
            released.complete(true);
            other.stop(0);
        }
    }

    @Test
    void anOverloadShowsInTheLatenciesAndTheExitStatus() throws IOException {
        Models.times(2).write(repository.resolve("m.onnx"));
        try (Glasshive server = Glasshive.start(Map.of(), "serve", repository, "--workers", 0)) {
            JsonNode result = result(Glasshive.outputOf(
                    1,
                    "bench",
                    "--url",
                    "127.0.0.1:" + server.port("REST"),
                    "--rate",
                    10_000_000,
                    "--warmup",
                    "500ms",
                    "--duration",
                    "100ms",
                    "--json"));

            assertThat(result.path("unsent").asLong()).isPositive();
            assertThat(result.at("/latency_seconds/p50").asDouble()).isGreaterThan(0.9);
        }
    }

    private static JsonNode result(String output) {
        return Rest.parse(output.substring(output.lastIndexOf("\n{") + 1));
    }
}
