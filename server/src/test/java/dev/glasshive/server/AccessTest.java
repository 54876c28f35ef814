package dev.glasshive.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glasshive.api.grpc.wire.ModelRepositoryServiceGrpc;
import dev.glasshive.api.grpc.wire.RepositoryIndexRequest;
import dev.glasshive.api.grpc.wire.RepositoryModelLoadRequest;
import dev.glasshive.api.grpc.wire.RepositoryModelUnloadRequest;
import dev.glasshive.api.security.AccessPolicy;
import dev.glasshive.common.FileReloader;
import dev.glasshive.core.config.AccessSettings;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import dev.glasshive.testing.TestFramework;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.stub.MetadataUtils;
import java.io.IOException;
import java.net.http.HttpRequest;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AccessTest extends ServerTestBase {
    private static final String TOKEN = "s3cret-t0ken";
    private static final String UNLOAD = "/v2/repository/models/m/unload";
    private static final List<String> OPS_CHANGES = List.of(
            "POST /api/v1/frameworks",
            "DELETE /api/v1/frameworks/x",
            "PUT /api/v1/vmodels/v",
            "DELETE /api/v1/vmodels/v",
            "POST /api/v1/vmodels/v/rollback",
            "DELETE /api/v1/models/m");

    @TempDir
    Path secrets;

    @BeforeEach
    void addModel() {
        server.with("m", Models.times(2));
    }

    @Test
    void withATokenEveryChangeNeedsItAndNothingElseDoes() throws IOException {
        Path file = Files.writeString(secrets.resolve("token"), "\uFEFF" + TOKEN + "\r\n");
        server.access = new AccessSettings(
                Optional.of(file), Optional.empty(), List.of(), Optional.empty(), Optional.empty(), Optional.empty());
        server.start();

        for (String change : OPS_CHANGES) {
            assertRefused(server.ops.send(change.split(" ")[0], change.split(" ")[1], "{}"), 401, "--admin-token-file");
        }
        assertThat(server.load("m").header("WWW-Authenticate")).isEqualTo("Bearer");
        assertRefused(server.rest.post(UNLOAD, "", "Authorization", "Bearer " + TOKEN + "x"), 401, "does not hold");
        GrpcRequests.assertFails(
                () -> server.grpc()
                        .repositoryModelUnload(RepositoryModelUnloadRequest.newBuilder()
                                .setModelName("m")
                                .build()),
                Status.Code.UNAUTHENTICATED,
                "Bearer");
        GrpcRequests.assertFails(
                () -> server.grpc()
                        .repositoryModelLoad(RepositoryModelLoadRequest.newBuilder()
                                .setModelName("m")
                                .build()),
                Status.Code.UNAUTHENTICATED,
                "Bearer");
        assertThat(server.rest.infer("m", TestServer.row(1)).data()).isEqualTo("[2.0]");

        assertThat(server.rest
                        .post(UNLOAD, "", "Authorization", "bearer " + TOKEN)
                        .status())
                .isEqualTo(200);
        Metadata headers = new Metadata();
        headers.put(Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER), "Bearer " + TOKEN);
        server.grpc()
                .withInterceptors(MetadataUtils.newAttachHeadersInterceptor(headers))
                .repositoryModelLoad(RepositoryModelLoadRequest.newBuilder()
                        .setModelName("m")
                        .build());
        assertThat(server.state("m")).isEqualTo("loaded");
        assertThat(server.log.toString() + server.ops.scrape().text()).doesNotContain(TOKEN);
    }

    @Test
    void mlServersRepositoryServiceChangesModelsOnlyWithTheToken() throws IOException {
        Path file = Files.writeString(secrets.resolve("token"), TOKEN);
        server.access = new AccessSettings(
                Optional.of(file), Optional.empty(), List.of(), Optional.empty(), Optional.empty(), Optional.empty());
        var anyone = ModelRepositoryServiceGrpc.newBlockingStub(server.start().channel);
        Metadata headers = new Metadata();
        headers.put(Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER), "Bearer " + TOKEN);
        var admin = anyone.withInterceptors(MetadataUtils.newAttachHeadersInterceptor(headers));
        var load = RepositoryModelLoadRequest.newBuilder().setModelName("m").build();
        var unload = RepositoryModelUnloadRequest.newBuilder().setModelName("m").build();

        GrpcRequests.assertFails(() -> anyone.repositoryModelLoad(load), Status.Code.UNAUTHENTICATED, "Bearer");
        GrpcRequests.assertFails(() -> anyone.repositoryModelUnload(unload), Status.Code.UNAUTHENTICATED, "Bearer");

        admin.repositoryModelUnload(unload);
        assertThat(anyone.repositoryIndex(RepositoryIndexRequest.getDefaultInstance())
                        .getModels(0)
                        .getState())
                .isEqualTo("UNAVAILABLE");
        admin.repositoryModelLoad(load);
        assertThat(server.state("m")).isEqualTo("loaded");
    }

    @Test
    void beyondLoopbackChangesAreOffWithoutAToken() {
        assertThatThrownBy(() -> new AccessPolicy(
                                AccessSettings.DEFAULTS, "0.0.0.0", Optional.empty(), new FileReloader(server.timers))
                        .checkChange(null, null, "localhost:8082"))
                .hasMessageContainingAll("are off", "start it with --admin-token-file");
    }

    @Test
    void aWebPageChangesNothing() throws IOException {
        server.start();

        for (String origin : List.of("https://pages.example", "null", "http://127.0.0.1:1")) {
            assertRefused(server.rest.post(UNLOAD, "", "Origin", origin), 403, "a web page");
            assertRefused(
                    server.ops.post("/api/v1/frameworks", TestFramework.subscription("'name':'a'"), "Origin", origin),
                    403,
                    "a web page");
        }
        try (RawHttp rebound = server.connect()) {
            String head = "POST " + UNLOAD + " HTTP/1.1\r\nContent-Length: 0\r\nHost: ";
            assertThat(rebound.send(head + "127.0.0.1.pages.example\r\n\r\n").readReply())
                    .startsWith("HTTP/1.1 403")
                    .contains("not a name of loopback");
            assertThat(server.state("m")).isEqualTo("cold");
            assertThat(rebound.send(head + "LocalHost:8080\r\n\r\n").readReply())
                    .startsWith("HTTP/1.1 200");
        }
        assertThat(server.rest.get("/v2", "Origin", "https://pages.example").header("Access-Control-Allow-Origin"))
                .isEmpty();
    }

    @Test
    void listedOriginsGetCorsOnTheInferenceRoutesAlone() {
        String origin = "https://app.example";
        server.access = new AccessSettings(
                Optional.empty(),
                Optional.empty(),
                AccessSettings.readOrigins("HTTPS://App.example:443/"),
                Optional.empty(),
                Optional.empty(),
                Optional.empty());
        server.start();

        Rest.Reply preflight = server.rest
                .send(server.rest
                        .request(
                                "/v2/models/m/infer",
                                "Origin",
                                origin,
                                "Access-Control-Request-Headers",
                                "content-type,mm-vmodel-id")
                        .method("OPTIONS", HttpRequest.BodyPublishers.noBody()))
                .join();

        assertThat(Stream.of("Origin", "Methods", "Headers")
                        .map(what -> preflight.header("Access-Control-Allow-" + what)))
                .containsExactly(origin, "POST", "content-type,mm-vmodel-id");
        assertThat(Stream.of(
                                server.rest.post("/v2/models/m/infer", TestServer.row(1), "Origin", origin),
                                server.rest.post("/v2/models/absent/infer", "", "Origin", origin),
                                server.rest.post("/v2/models/m/infer", TestServer.row(1), "Origin", origin + ".other"),
                                server.rest.post(UNLOAD, "", "Origin", origin),
                                server.ops.get("/metrics", "Origin", origin))
                        .map(reply -> reply.status() + " " + reply.header("Access-Control-Allow-Origin")))
                .containsExactly("200 " + origin, "404 " + origin, "200 ", "403 ", "200 ");
    }
}
