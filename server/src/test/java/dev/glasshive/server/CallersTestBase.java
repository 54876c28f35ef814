package dev.glasshive.server;

import dev.glasshive.api.grpc.wire.GRPCInferenceServiceGrpc;
import dev.glasshive.api.grpc.wire.GRPCInferenceServiceGrpc.GRPCInferenceServiceBlockingStub;
import dev.glasshive.common.FileReloader;
import dev.glasshive.common.Secrets;
import dev.glasshive.core.config.AccessSettings;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import io.grpc.Channel;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** A server with a callers file and an admin token. The key of the caller NAME is NAME-key. */
abstract class CallersTestBase extends ServerTestBase {
    static final String ADMIN = "admin";
    static final String ORIGIN = "https://app.example";

    @TempDir
    Path secrets;

    Path callers;
    Path token;

    @BeforeEach
    void addModelsAndCallers() throws IOException {
        callers = secrets.resolve("callers.yaml");
        token = Files.writeString(secrets.resolve("token"), ADMIN + "-key");
        write(caller("ann", "models: [fraud-*, prod]"), caller("bob", "models: ['*'], max_rate: 2"));
        useAccess(Optional.of(token));
        server.with("fraud-eu", Models.times(2)).with("churn", Models.times(3));
    }

    void useAccess(Optional<Path> adminToken) {
        server.access = new AccessSettings(
                adminToken,
                Optional.of(callers),
                AccessSettings.readOrigins(ORIGIN),
                Optional.empty(),
                Optional.empty(),
                Optional.empty());
    }

    static String caller(String name, String rest) {
        return name + ": {key_sha256: " + hash(name) + ", " + rest + "}";
    }

    static String hash(String name) {
        return Secrets.hash(name + "-key");
    }

    void write(String... lines) throws IOException {
        Files.writeString(callers, String.join("\n", lines));
    }

    /** Lets the two checks pass after which a changed file has been read. */
    void reload() {
        server.pass(FileReloader.INTERVAL, 2);
    }

    Rest.Reply infer(String caller, String model) {
        return post(caller, "/v2/models/" + model + "/infer", TestServer.row(1));
    }

    Rest.Reply post(String caller, String path, String body) {
        return server.rest.post(path, body, "Authorization", bearer(caller));
    }

    Rest.Reply get(String caller, String path) {
        return server.rest.get(path, "Authorization", bearer(caller));
    }

    Channel channel(String caller) {
        return GrpcRequests.withHeader(server.channel, "authorization", bearer(caller));
    }

    GRPCInferenceServiceBlockingStub grpc(String caller) {
        return GRPCInferenceServiceGrpc.newBlockingStub(channel(caller));
    }

    static String bearer(String caller) {
        return "Bearer " + caller + "-key";
    }
}
