package dev.glasshive.server;

import static dev.glasshive.server.GrpcRequests.assertFails;
import static dev.glasshive.server.GrpcRequests.row;
import static io.grpc.Status.Code.PERMISSION_DENIED;
import static io.grpc.Status.Code.RESOURCE_EXHAUSTED;
import static io.grpc.Status.Code.UNAUTHENTICATED;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.api.grpc.wire.GRPCInferenceServiceGrpc;
import dev.glasshive.api.grpc.wire.GRPCInferenceServiceGrpc.GRPCInferenceServiceBlockingStub;
import dev.glasshive.api.grpc.wire.ModelConfigRequest;
import dev.glasshive.api.grpc.wire.ModelMetadataRequest;
import dev.glasshive.api.grpc.wire.ModelReadyRequest;
import dev.glasshive.api.grpc.wire.ModelRepositoryServiceGrpc;
import dev.glasshive.api.grpc.wire.ModelStatisticsRequest;
import dev.glasshive.api.grpc.wire.RepositoryIndexRequest;
import dev.glasshive.api.grpc.wire.ServerLiveRequest;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import dev.glasshive.testing.Scrape;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import java.io.IOException;
import java.net.http.HttpRequest;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class CallersTest extends CallersTestBase {
    private static final String BY_CALLER = "glasshive_caller_requests_total";
    private static final String INDEX = "/v2/repository/index";

    @Test
    void inferenceNeedsAKeyWithTheRightToTheName() {
        server.start();

        assertThat(infer("ann", "fraud-eu").data()).isEqualTo("[2.0]");
        assertThat(grpc("ann").modelInfer(row("fraud-eu", 1)).getModelName()).isEqualTo("fraud-eu");
        Rest.Reply keyless = server.rest.infer("fraud-eu", TestServer.row(1));
        assertRefused(keyless, 401, "--callers", "Authorization: Bearer");
        assertThat(keyless.header("WWW-Authenticate")).isEqualTo("Bearer");
        assertRefused(infer("eve", "fraud-eu"), 401, "does not hold");
        assertRefused(
                server.rest.post("/v2/models/churn/infer", "", "Authorization", "Bearer " + hash("bob")),
                401,
                "does not hold");
        assertRefused(infer("ann", "churn"), 403, "'ann' may not use 'churn'");
        assertRefused(infer("ann", "fraud-us"), 404, "no model");
        assertFails(() -> server.grpc().modelInfer(row("fraud-eu", 1)), UNAUTHENTICATED, "--callers");
        assertFails(() -> grpc("ann").modelInfer(row("churn", 1)), PERMISSION_DENIED, "may not use");
        assertThat(server.state("churn")).isEqualTo("cold");
    }

    @Test
    void noRefusalTellsWhetherAModelExists() {
        server.start();

        for (String route : List.of("", "/ready", "/config", "/stats", "/versions/7")) {
            assertThat(get("ann", "/v2/models/fraud-eu" + route).status()).isEqualTo(route.contains("7") ? 404 : 200);
            for (String model : List.of("churn", "absent")) {
                String path = "/v2/models/" + model + route;
                assertRefused(server.rest.get(path), 401, "needs the header");
                assertRefused(get("ann", path), 403, "the caller 'ann' may not use '" + model + "', which is not");
            }
        }
        List<BiConsumer<GRPCInferenceServiceBlockingStub, String>> calls = List.of(
                (stub, name) -> stub.modelReady(
                        ModelReadyRequest.newBuilder().setName(name).build()),
                (stub, name) -> stub.modelMetadata(
                        ModelMetadataRequest.newBuilder().setName(name).build()),
                (stub, name) -> stub.modelConfig(
                        ModelConfigRequest.newBuilder().setName(name).build()),
                (stub, name) -> stub.modelStatistics(
                        ModelStatisticsRequest.newBuilder().setName(name).build()),
                (stub, name) -> stub.modelInfer(row(name, 1)));
        for (var call : calls) {
            call.accept(grpc("ann"), "fraud-eu");
            for (String model : List.of("churn", "absent")) {
                assertFails(() -> call.accept(server.grpc(), model), UNAUTHENTICATED, "needs the header");
                assertFails(() -> call.accept(grpc("ann"), model), PERMISSION_DENIED, "may not use '" + model);
            }
        }
        assertThat(server.state("churn")).isEqualTo("cold");
    }

    @Test
    void listsHaveOnlyTheCallersModels() {
        server.with("stats", Models.times(1)).start();
        RepositoryIndexRequest all = RepositoryIndexRequest.getDefaultInstance();

        assertThat(post("ann", INDEX, "").json().findValuesAsText("name")).containsExactly("fraud-eu");
        assertThat(post("bob", INDEX, "").json().findValuesAsText("name")).hasSize(3);
        assertThat(get("ann", "/v2/models/stats").json().path("model_stats").findValuesAsText("name"))
                .containsExactly("fraud-eu");
        assertThat(get("bob", "/v2/models/stats").json().path("name").asText()).isEqualTo("stats");
        assertThat(grpc("ann")
                        .modelStatistics(ModelStatisticsRequest.getDefaultInstance())
                        .getModelStatsList())
                .map(model -> model.getName())
                .containsExactly("fraud-eu");
        assertThat(List.of(
                        grpc("ann").repositoryIndex(all),
                        ModelRepositoryServiceGrpc.newBlockingStub(channel("ann"))
                                .repositoryIndex(all)))
                .flatMap(index -> index.getModelsList())
                .map(model -> model.getName())
                .containsExactly("fraud-eu", "fraud-eu");
        assertRefused(server.rest.post(INDEX, ""), 401, "--callers");
        assertRefused(server.rest.get("/v2/models/stats"), 401, "--callers");
        assertFails(
                () -> ModelRepositoryServiceGrpc.newBlockingStub(server.channel).repositoryIndex(all),
                UNAUTHENTICATED,
                "--callers");
    }

    @Test
    void theRightIsToTheNameThatIsCalledWhereverTheRequestHasIt() {
        server.start();
        for (String change : List.of("prod churn", "beta fraud-eu")) {
            String[] names = change.split(" ");
            server.ops
                    .send(server.ops
                            .request("/api/v1/vmodels/" + names[0], "Authorization", bearer(ADMIN))
                            .PUT(HttpRequest.BodyPublishers.ofString("{\"target\":\"" + names[1] + "\"}")))
                    .join();
        }

        assertThat(infer("ann", "prod").data()).isEqualTo("[3.0]");
        assertRefused(infer("ann", "beta"), 403, "may not use");
        assertThat(Stream.of("mm-vmodel-id prod", "mm-model-id churn", "mm-vmodel-id beta", "mm-model-id-bin Y2h1cm4="))
                .map(header -> server.rest
                        .post(
                                "/v2/models/fraud-eu/infer",
                                TestServer.row(1),
                                ("Authorization," + bearer("ann") + "," + header.replace(' ', ',')).split(","))
                        .status())
                .containsExactly(200, 403, 403, 403);
        assertFails(
                () -> GRPCInferenceServiceGrpc.newBlockingStub(
                                GrpcRequests.withHeader(channel("ann"), "mm-model-id", "churn"))
                        .modelInfer(row("fraud-eu", 1)),
                PERMISSION_DENIED,
                "'churn'");
    }

    @Test
    void probesAndPreflightsNeedNoKeyAndNameNoModel() {
        server.retrying = true;
        server.withFile("secret/model.onnx", "broken").withFile("secret/model.yaml", "pinned: true");
        server.start();

        assertThat(server.rest.get("/v2/health/live").status()).isEqualTo(200);
        assertThat(server.rest.get("/v2").status()).isEqualTo(200);
        Rest.Reply ready = server.rest.get("/v2/health/ready");
        assertRefused(ready, 400, "not ready");
        assertThat(ready.text()).doesNotContain("secret");
        assertThat(server.ops.get("/api/v1/status").text()).contains("'secret'");
        assertThat(server.grpc()
                        .serverLive(ServerLiveRequest.getDefaultInstance())
                        .getLive())
                .isTrue();
        Rest.Reply preflight = server.rest
                .send(server.rest
                        .request(
                                "/v2/models/churn/infer",
                                "Origin",
                                ORIGIN,
                                "Access-Control-Request-Headers",
                                "authorization")
                        .method("OPTIONS", HttpRequest.BodyPublishers.noBody()))
                .join();
        assertThat(preflight.status() + " " + preflight.header("Access-Control-Allow-Headers"))
                .isEqualTo("200 authorization");
        Rest.Reply refused = server.rest.post("/v2/models/churn/infer", "", "Origin", ORIGIN);
        assertThat(refused.status() + " " + refused.header("Access-Control-Allow-Origin"))
                .isEqualTo("401 " + ORIGIN);
    }

    @Test
    void theAdminTokenSeesAndChangesAllButCallsNothing() {
        server.start();

        assertThat(post(ADMIN, INDEX, "").json().findValuesAsText("name")).hasSize(2);
        assertThat(post(ADMIN, "/v2/repository/models/churn/load", "").status()).isEqualTo(200);
        assertRefused(infer(ADMIN, "churn"), 401, "key of a caller");
        assertRefused(post("bob", "/v2/repository/models/churn/unload", ""), 401, "--admin-token-file");
    }

    @Test
    void withoutAnAdminTokenNobodyLoadsOrUnloads() {
        useAccess(Optional.empty());
        server.start();

        assertRefused(post("ann", "/v2/repository/models/churn/unload", ""), 403, "--admin-token-file");
        assertRefused(server.load("absent"), 403, "--admin-token-file");
        assertThat(infer("bob", "churn").data()).isEqualTo("[3.0]");
    }

    @Test
    void aCallersRateIsItsOwnAndCoversAllModelsAndProtocols() {
        server.start();

        assertThat(infer("bob", "churn").status()).isEqualTo(200);
        grpc("bob").modelInfer(row("fraud-eu", 1));
        Rest.Reply refused = infer("bob", "churn");
        assertRefused(refused, 429, "the caller 'bob'", "max_rate of 2 a second", "--callers");
        assertThat(refused.header("Retry-After") + " " + refused.header("glasshive-outcome"))
                .isEqualTo("1 rejected");
        assertFails(() -> grpc("bob").modelInfer(row("churn", 1)), RESOURCE_EXHAUSTED, "max_rate");
        assertThat(infer("ann", "fraud-eu").status()).isEqualTo(200);
        assertThat(get("bob", "/v2/models/churn").status()).isEqualTo(200);
        server.timers.advance(Duration.ofMillis(500));
        assertThat(Stream.generate(() -> infer("bob", "churn").status()).limit(2))
                .containsExactly(200, 429);
    }

    @Test
    void eachMessageOfAStreamIsCheckedAndOnlyAMissingKeyEndsIt() throws IOException {
        write(caller("ann", "models: fraud-*, max_rate: 2"));
        server.start();

        var stream = new GrpcStream(channel("ann"));
        assertThat(Stream.of("fraud-eu", "churn", "fraud-eu", "fraud-eu"))
                .map(model -> stream.ask(row(model, 1)).getErrorMessage())
                .satisfiesExactly(
                        error -> assertThat(error).isEmpty(),
                        error -> assertThat(error).contains("may not use 'churn'"),
                        error -> assertThat(error).isEmpty(),
                        error -> assertThat(error).contains("max_rate"));
        assertThat(stream.finish().getCode()).isEqualTo(Status.Code.OK);
        assertThat(new GrpcStream(server.channel).awaitEnd().getCode()).isEqualTo(UNAUTHENTICATED);
        assertThat(server.ops.scrape().tally("glasshive_requests_total", "outcome"))
                .isEqualTo(Map.of("ok", 2.0, "invalid", 2.0, "rejected", 1.0));
    }

    @Test
    void aRefusalDoesNotWaitForTheBody() throws IOException {
        server.start();
        infer("bob", "churn");
        infer("bob", "churn");

        for (var expected : Map.of("eve", 401, "ann", 403, "bob", 429).entrySet()) {
            try (RawHttp http = server.connect()) {
                http.send(RawHttp.head(
                        "churn", "Authorization: " + bearer(expected.getKey()), "Content-Length: 50000000"));
                assertThat(http.readReply()).startsWith("HTTP/1.1 " + expected.getValue());
                assertThat(server.ops.scrape().value("glasshive_buffered_bytes"))
                        .isLessThan(1000);
            }
        }
        assertThat(Stream.of("eve", "bob").map(this::statusWithoutAMessage))
                .containsExactly(UNAUTHENTICATED, RESOURCE_EXHAUSTED);
    }

    @Test
    void refusalsAreCountedForTheCallerAndTheServerButNotForTheModel() {
        server.start();
        for (int i = 0; i < 12; i++) {
            infer("ann", "fraud-eu");
            infer("eve", "fraud-eu");
            infer("ann", "churn");
            infer("ann", "other-" + i);
            infer("bob", "fraud-eu");
        }

        Scrape scrape = server.ops.scrape();
        assertThat(scrape.tally("glasshive_requests_total", "outcome"))
                .isEqualTo(Map.of("ok", 14.0, "invalid", 36.0, "rejected", 10.0));
        assertThat(scrape.tally(BY_CALLER, "outcome", "caller", "ann")).isEqualTo(Map.of("ok", 12.0, "invalid", 24.0));
        assertThat(scrape.tally(BY_CALLER, "outcome", "caller", "bob")).isEqualTo(Map.of("ok", 2.0, "rejected", 10.0));
        assertThat(scrape.sum(BY_CALLER)).isEqualTo(48);
        assertThat(scrape.tally("glasshive_http_requests_total", "code", "route", "infer"))
                .isEqualTo(Map.of("200", 14.0, "401", 12.0, "403", 24.0, "429", 10.0));
        assertThat(scrape.tally("glasshive_model_requests_total", "outcome")).isEqualTo(Map.of("ok", 14.0));
        assertThat(scrape.text()).doesNotContain("other-", "eve-key");
        assertThat(server.report("fraud-eu").path("verdict").asText()).isEqualTo("healthy");
        assertThat(server.report("churn").path("causes")).isEmpty();
    }

    @Test
    void manyCallersStayWithinTheBudgetAndTheirSumIsExact() throws IOException {
        write(IntStream.range(0, 3000)
                .mapToObj(i -> caller("c" + i, "models: churn"))
                .toArray(String[]::new));
        server.budget = 2500;
        server.start();
        IntStream.range(0, 100).forEach(i -> infer("c" + 30 * i, "churn"));

        Scrape scrape = server.ops.scrape();
        assertThat(scrape.samples()).hasSizeLessThanOrEqualTo(2500);
        assertThat(scrape.sum(BY_CALLER)).isEqualTo(100);
        assertThat(scrape.sum(BY_CALLER, "caller", "__other__")).isPositive();
        assertThat(scrape.sum("glasshive_metrics_entities", "kind", "caller")).isEqualTo(3000);
    }

    @Test
    void theNameReachesTheAccessLogAndTheReportAndNoKeyDoes() throws IOException {
        Path log = secrets.resolve("access.log");
        server.accessLog = Optional.of(log);
        server.start();
        Gate gate = server.runtime.holdRuns("fraud-eu");
        CompletableFuture<?> slow = CompletableFuture.runAsync(() -> grpc("bob").modelInfer(row("fraud-eu", 1)));
        gate.awaitArrivals(1);
        server.timers.advance(Duration.ofMillis(30));
        gate.open();
        slow.join();
        post("ann", "/v2/models/fraud-eu/infer", "{");
        infer("ann", "churn");
        infer("eve", "churn");

        List<JsonNode> lines = Await.until(() -> Files.readAllLines(log), all -> all.size() == 4).stream()
                .map(Rest::parse)
                .toList();
        assertThat(lines)
                .map(line -> line.path("caller_name").asText("-") + " "
                        + line.path("model").asText("-"))
                .containsExactly("bob fraud-eu", "ann fraud-eu", "ann -", "- -");
        assertThat(lines).allMatch(line -> line.path("caller").asText().startsWith("127.0.0.1:"));
        JsonNode report = server.report("fraud-eu");
        assertThat(report.at("/recent/slowest_requests/0/caller_name").asText()).isEqualTo("bob");
        assertThat(report.at("/recent/failed_requests/0/caller_name").asText()).isEqualTo("ann");
        assertThat(report.at("/causes/0/evidence").asText()).contains("from the caller 'ann'");
        assertThat(lines + " " + report + server.log + server.ops.scrape().text())
                .doesNotContain("-key", hash("ann"), hash("bob"), hash("eve"));
    }

    @Test
    void aServerWithoutCallersShowsNothingOfThem() {
        restart().start().rest.infer("churn", "{");

        assertThat(server.ops.scrape().text()).doesNotContain("glasshive_caller", "\"caller\"");
        assertThat(server.report("churn").toString()).doesNotContain("caller_name");
    }

    private Status.Code statusWithoutAMessage(String caller) {
        CompletableFuture<Status> closed = new CompletableFuture<>();
        // A client holds back the headers of a unary call until it has the message.
        var method = GRPCInferenceServiceGrpc.getModelInferMethod().toBuilder()
                .setType(MethodDescriptor.MethodType.BIDI_STREAMING)
                .build();
        channel(caller)
                .newCall(method, CallOptions.DEFAULT)
                .start(
                        new ClientCall.Listener<>() {
                            @Override
                            public void onClose(Status status, Metadata trailers) {
                                closed.complete(status);
                            }
                        },
                        new Metadata());
        return closed.orTimeout(30, TimeUnit.SECONDS).join().getCode();
    }
}
