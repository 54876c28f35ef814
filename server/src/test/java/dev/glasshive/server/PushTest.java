package dev.glasshive.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.core.config.AccessSettings;
import dev.glasshive.onnx.OnnxModelRuntime;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.OnnxGraph;
import dev.glasshive.testing.Rest;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.http.HttpRequest;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Pushes into a folder, and into a bucket. */
class PushTest extends BucketTestBase {
    private static final String HEAD =
            "PUT /api/v1/models/m/versions/1?file=model.onnx HTTP/1.1\r\nHost: localhost\r\n";

    @TempDir
    Path scratch;

    private boolean inBucket;

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aPushedVersionServesAtOnceAndIsNeverReplaced(boolean bucket) throws IOException {
        start(bucket);

        Rest.Reply first = push("m/versions/1?file=iris.onnx", bytesOf(Models.times(2)));
        assertThat(first.status() + " " + first.json().path("runtime").asText()).isEqualTo("201 onnx");
        assertThat(answer("m")).isEqualTo("[2.0]");
        assertThat(push("m/versions/next", tar("export/", inTwoFiles(3, 10), Map.of(".DS_Store", "x")))
                        .json()
                        .path("version")
                        .asText())
                .isEqualTo("2");
        assertThat(answer("m")).isEqualTo("[13.0]");

        assertRefused(push("m/versions/v02?file=model.onnx", bytesOf(Models.times(9))), 409, "version 2 exists");
        assertThat(stored()).containsExactly("m/1/model.onnx", "m/2/model.onnx", "m/2/w.bin");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void theFirstPushMayBringSettingsAndLaterOnesFollowTheirRollout(boolean bucket) throws IOException {
        start(bucket);
        Map<String, String> settings = Map.of("model.yaml", "rollout: {shadow: 50}");
        assertThat(push("m/versions/1", tar("", Models.times(1), settings)).status())
                .isEqualTo(201);
        answer("m");

        assertRefused(
                push("m/versions/2", tar("", Models.times(2), Map.of("model.yaml", "pinned: true"))),
                409,
                "model.yaml differs");
        assertThat(push("m/versions/2", tar("", Models.times(2), settings)).status())
                .isEqualTo(201);

        Await.value(
                () -> server.ops.get("/api/v1/rollouts/m").json().path("state").asText(), "shadow");
        assertThat(answer("m")).isEqualTo("[1.0]");
        assertThat(stored()).containsExactly("m/1/model.onnx", "m/2/model.onnx", "m/model.yaml");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void whatDoesNotLoadIsRefusedAndLeavesNothing(boolean bucket) throws IOException {
        start(bucket);
        byte[] good = bytesOf(Models.times(2));

        assertRefused(
                push("m/versions/1?file=model.onnx", Arrays.copyOf(good, good.length / 2)), 400, "failed to load");
        assertRefused(push("m/versions/1?file=model.onnx", bytesOf(inTwoFiles(1, 1))), 400, "'w.bin' is missing");
        assertRefused(push("m/versions/1?file=model.onnx", new byte[0]), 400, "empty");
        assertRefused(push("m/versions/1?file=net.pt", good), 400, "ONNX");
        assertRefused(push("m/versions/1", good), 400, "not a tar file", "?file=");
        assertRefused(push("m/versions/1", tar("../", Models.times(1), Map.of())), 400, "leads out");
        assertRefused(
                push("m/versions/1", tar("", Models.times(1), Map.of("w.bin", "-> /etc/passwd"))),
                400,
                "'w.bin' is a link");
        assertRefused(
                push("m/versions/1", tar("", Models.times(1), Map.of("model.yaml", "pinned: maybe"))),
                400,
                "model.yaml, line 1");
        assertRefused(push("m/versions/1?file=model.onnx", new byte[3 << 20]), 413, "--max-push-size (2m)");
        assertRefused(
                push("m/versions/1", tar("", Models.times(1), Map.of("helper.py", "pass"))), 403, "--admin-token-file");

        assertThat(stored()).isEmpty();
        assertThat(server.running.modelCount()).isZero();
        assertThat(push("m/versions/1?file=model.onnx", good).status()).isEqualTo(201);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "..%2Fm/versions/1",
                "%2E%2E/versions/1",
                "_m/versions/1",
                "m/versions/..",
                "glasshive.yaml/versions/1",
                "a.onnx/versions/1",
                "m/versions/1?file=../m.onnx",
                "m/versions/1?file=.m.onnx"
            })
    void noNameLeadsOutOfItsPlace(String target) throws IOException {
        start(false);

        assertThat(push(target, bytesOf(Models.times(1))).status()).isEqualTo(400);
        assertThat(stored()).isEmpty();
    }

    @Test
    void aPushNeedsAWritableServerAndItsTokenWhateverItsSize() throws IOException {
        server.start();
        assertRefused(push("m/versions/1?file=model.onnx", new byte[200_000]), 403, "--writable");

        restart();
        server.access = new AccessSettings(
                Optional.of(Files.writeString(scratch.resolve("token"), "secret")),
                Optional.empty(),
                List.of(),
                Optional.empty(),
                Optional.empty(),
                Optional.empty());
        start(false);
        assertRefused(push("m/versions/1?file=model.onnx", new byte[200_000]), 401, "Bearer");
        assertThat(push(
                                "m/versions/1",
                                tar("", Models.times(1), Map.of("export.py", "pass")),
                                "Authorization",
                                "Bearer secret")
                        .status())
                .isEqualTo(201);
    }

    @Test
    void aSenderThatLeavesOrStopsFreesItsVersion() throws IOException {
        start(false);
        byte[] good = bytesOf(Models.times(2));
        try (RawHttp leaves = new RawHttp(server.running.ports().ops())) {
            leaves.send(HEAD + "Content-Length: 1000\r\n\r\nabc");
            Await.value(() -> push("m/versions/1?check=1", new byte[0]).status(), 409);
        }
        Await.value(() -> push("m/versions/1?check=1", new byte[0]).status(), 200);

        try (RawHttp stops = new RawHttp(server.running.ports().ops())) {
            stops.send(HEAD + "Content-Length: 1000\r\n\r\n");
            Await.value(() -> push("m/versions/1?check=1", new byte[0]).status(), 409);
            server.timers.advance(TestServer.CLIENT_TIMEOUT);
            assertThat(stops.readReply()).contains("408", "--client-timeout");
        }

        assertThat(stored()).isEmpty();
        Await.value(() -> push("m/versions/1?file=model.onnx", good).status(), 201);
    }

    @Test
    void aVersionIsHiddenUntilItsLastFileIsInTheBucketAndUndoneIfThatFails() throws IOException {
        start(true);
        CompletableFuture<Boolean> lastFile = new CompletableFuture<>();
        store.before = request -> {
            if (request.equals("put m/1/w.bin") && lastFile.join()) {
                throw MemoryStore.DENIED;
            }
        };
        byte[] archive = tar("", inTwoFiles(1, 1), Map.of());
        CompletableFuture<Rest.Reply> pushed = CompletableFuture.supplyAsync(() -> push("m/versions/1", archive));
        Await.value(() -> store.requests.contains("put m/1/w.bin"), true);
        server.look(3);
        assertThat(server.running.modelCount()).isZero();

        lastFile.complete(true);

        assertRefused(pushed.join(), 503, "cannot be stored", "403");
        assertThat(stored()).isEmpty();
    }

    @Test
    void whatAKilledServerHasLeftIsDeletedOnceItIsOld() throws IOException {
        store.add("m/1/.glasshive-push", "id\nmodel.onnx\n../../other.onnx");
        store.add("m/1/model.onnx", Models.times(1));
        store.add("other.onnx", Models.times(1));
        store.modifiedMillis = server.timers.epochMillis();
        start(true);
        assertRefused(push("m/versions/1?file=model.onnx", bytesOf(Models.times(2))), 409, "being pushed");

        server.pass(Duration.ofMinutes(21), 1);
        server.lookUntil(this::stored, List.of("other.onnx"));

        Path unfinished = Models.times(1)
                .write(repository.resolve(".glasshive-push-1/model.onnx"))
                .getParent();
        Files.setLastModifiedTime(unfinished, FileTime.fromMillis(0));
        restart();
        start(false);
        Await.value(() -> Files.exists(unfinished), false);
    }

    @Test
    void aVersionThatScansWouldPassOverIsRefused() throws IOException {
        server.with("m", Models.times(1)).withFile("m/model-settings.json", "{\"parameters\": {\"version\": \"1\"}}");
        server.withFile("p/model.pkl", "a pickle");
        start(false);
        server.setVModel("v", "'target': 'm'");
        byte[] good = bytesOf(Models.times(2));

        assertRefused(push("m/versions/2?file=model.onnx", good), 409, "MLServer's layout");
        assertRefused(push("p/versions/2?file=model.onnx", good), 409, "both Python versions and others");
        assertRefused(push("v/versions/1?file=model.onnx", good), 409, "a vmodel has the name");
        Map<String, String> declared =
                Map.of("model-settings.json", "{\"name\": \"m\", \"parameters\": {\"version\": \"2\"}}");
        assertThat(push("m/versions/2", tar("", Models.times(2), declared)).text())
                .contains("\"version\":\"2\"")
                .doesNotContain("warning");
        assertThat(answer("m")).isEqualTo("[2.0]");
    }

    @Test
    void theNextVersionPassesOverBrokenOnesAndALostReplyLeavesNoMarker() throws IOException {
        store.add("m/1/model.onnx", Models.times(1));
        start(true);
        store.add("m/2/notes.md", "no model");
        store.add("m/3/.glasshive-push", "of another server");
        store.losesReplies = true;
        assertRefused(push("m/versions/4?file=model.onnx", bytesOf(Models.times(4))), 503, "cannot be stored");
        store.losesReplies = false;

        assertThat(push("m/versions/4?file=model.onnx", bytesOf(Models.times(4)))
                        .status())
                .isEqualTo(201);
        store.add("m/5/.glasshive-push", "of another server");
        assertThat(push("m/versions/next?file=model.onnx", bytesOf(Models.times(6)))
                        .text())
                .contains("\"version\":\"6\"");
    }

    @Test
    void aTritonModelsWholeFolderIsTaken() throws IOException {
        start(false);

        assertThat(push(
                                "m/versions/next",
                                tar("m/7/", Models.times(2), Map.of("../config.pbtxt", "backend: 'onnxruntime'")))
                        .status())
                .isEqualTo(201);
        assertThat(stored()).containsExactly("m/1/model.onnx", "m/config.pbtxt");
    }

    private void start(boolean bucket) {
        inBucket = bucket;
        server.maxPushBytes = OptionalLong.of(2 << 20);
        if (bucket) {
            serveBucket();
        } else {
            server.start(new OnnxModelRuntime(), server.timers);
        }
    }

    private List<String> stored() throws IOException {
        return inBucket ? List.copyOf(store.objects.keySet()) : filesUnder(repository);
    }

    private Rest.Reply push(String target, byte[] body, String... headers) {
        return server.ops
                .send(server.ops
                        .request("/api/v1/models/" + target, headers)
                        .PUT(HttpRequest.BodyPublishers.ofByteArray(body)))
                .join();
    }

    private byte[] bytesOf(OnnxGraph model) throws IOException {
        return Files.readAllBytes(model.write(scratch.resolve("model.onnx")));
    }

    /** A text that starts with an arrow is a link. */
    private static byte[] tar(String folder, OnnxGraph model, Map<String, String> others) throws IOException {
        MemoryStore files = new MemoryStore();
        files.add("model.onnx", model);
        others.forEach(files::add);
        ByteArrayOutputStream archive = new ByteArrayOutputStream();
        try (TarArchiveOutputStream tar = new TarArchiveOutputStream(archive)) {
            for (Map.Entry<String, byte[]> file : files.objects.entrySet()) {
                boolean isLink = others.getOrDefault(file.getKey(), "").startsWith("-> ");
                TarArchiveEntry entry = new TarArchiveEntry(
                        folder + file.getKey(), isLink ? TarConstants.LF_SYMLINK : TarConstants.LF_NORMAL);
                entry.setLinkName(isLink ? others.get(file.getKey()).substring(3) : "");
                entry.setSize(isLink ? 0 : file.getValue().length);
                tar.putArchiveEntry(entry);
                tar.write(file.getValue(), 0, (int) entry.getSize());
                tar.closeArchiveEntry();
            }
        }
        return archive.toByteArray();
    }
}
