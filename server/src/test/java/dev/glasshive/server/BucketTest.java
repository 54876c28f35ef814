package dev.glasshive.server;

import static dev.glasshive.server.TestServer.row;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.common.RunFolder;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** A repository in a bucket: what is downloaded when, and what happens when the store fails. */
class BucketTest extends BucketTestBase {
    @Test
    void aModelIsDownloadedAtItsFirstUseAndOnceForAllWhoWait() {
        store.add("m/1/model.onnx", Models.times(2));
        store.add("m/model.yaml", "max_queue: 20");
        store.add("other.onnx", Models.times(3));
        serveBucket();
        assertThat(store.gets()).containsExactly("m/model.yaml");

        CompletableFuture<Boolean> gate = holdDownloads();
        List<CompletableFuture<Rest.Reply>> replies = server.enqueue("m", row(1), row(1), row(1));
        server.timers.advance(Duration.ofSeconds(2));
        assertThat(firstCause("m")).isEqualTo("download");
        gate.complete(true);

        assertThat(replies).allMatch(reply -> reply.join().data().equals("[2.0]"));
        assertThat(store.gets()).containsExactly("m/model.yaml", "m/1/model.onnx");
        assertThat(firstCause("m")).isEqualTo("download");
        assertThat(server.history("m")).containsExactly("downloading", "downloaded", "placed", "loaded");
        assertThat(server.ops.scrape().value("glasshive_download_seconds_count"))
                .isOne();
        assertThat(server.ops.scrape().value("glasshive_cache_bytes"))
                .isEqualTo(store.objects.get("m/1/model.onnx").length + 13);
    }

    @Test
    void newChangedAndDeletedModelsAreNoticedAndOnlyLoadedOnesAreDownloaded() {
        store.add("hot.onnx", Models.times(1));
        store.add("cold.onnx", Models.times(1));
        store.add("gone.onnx", Models.times(1));
        serveBucket();
        answer("hot");

        store.add("hot.onnx", Models.times(2));
        store.add("cold.onnx", Models.times(3));
        store.add("new/model.onnx", Models.times(4));
        store.objects.remove("gone.onnx");

        server.lookUntil(() -> answer("hot"), "[2.0]");
        server.lookUntil(
                () -> server.state("new")
                        + server.rest.get("/v2/models/gone/ready").status(),
                "cold404");
        assertThat(store.gets()).containsOnly("hot.onnx");
        assertThat(answer("cold") + answer("new")).isEqualTo("[3.0][4.0]");
    }

    @Test
    void aChangeOfExternalDataOrOfSettingsReloadsTheModel() {
        store.add("m.onnx", inTwoFiles(2, 0));
        serveBucket();
        assertThat(answer("m")).isEqualTo("[2.0]");

        store.add("m.onnx", inTwoFiles(5, 0));
        server.lookUntil(() -> answer("m"), "[5.0]");

        store.add("m/model.yaml", "type: a");
        store.add("m/2/model.onnx", Models.times(7));
        server.lookUntil(() -> server.rest.get("/v2/models/m/versions/2").text().contains("\"a\""), true);
        store.objects.remove("m/model.yaml");
        server.lookUntil(() -> server.rest.get("/v2/models/m/versions/2").text().contains("\"a\""), false);
    }

    @Test
    void aSingleFileThatWasReplacedSinceTheListingAnswersAtOnce() {
        store.add("m.onnx", Models.times(1));
        serveBucket();
        store.add("m.onnx", Models.times(2));

        assertThat(answer("m")).isEqualTo("[2.0]");
    }

    @Test
    void theFilesOfTwoUploadsNeverAnswerTogether() {
        store.add("m/model.onnx", inTwoFiles(1, 10));
        serveBucket();
        byte[] oldWeights = store.objects.get("m/w.bin");
        store.add("m/model.onnx", inTwoFiles(2, 20));
        byte[] newWeights = store.objects.put("m/w.bin", oldWeights);

        assertThat(answer("m")).startsWith("503").contains("being replaced");
        server.look(1);
        assertThat(answer("m")).startsWith("503").contains("being replaced");

        store.objects.put("m/w.bin", newWeights);
        server.look(1);
        assertThat(answer("m")).startsWith("503");
        server.lookUntil(() -> answer("m"), "[22.0]");
    }

    @Test
    void neitherARestartNorARefusedPushTakesHalfAnUploadForComplete() {
        store.add("m/model.onnx", inTwoFiles(1, 10));
        serveBucket();
        answer("m");
        restart();
        byte[] oldWeights = store.objects.get("m/w.bin");
        store.add("m/model.onnx", inTwoFiles(2, 20));
        store.objects.put("m/w.bin", oldWeights);
        server.maxPushBytes = OptionalLong.of(1000);
        serveBucket();

        assertThat(server.ops
                        .send("PUT", "/api/v1/models/m/versions/2?file=model.onnx", "no model")
                        .status())
                .isEqualTo(400);
        assertThat(answer("m")).startsWith("503").contains("being replaced");
    }

    @Test
    void aNameThatAFailedDownloadMayHideIsNotUnknown() {
        store.add("forest.json", "{}");
        store.fail("get.*", MemoryStore.DENIED);
        serveBucket();

        assertThat(answer("forest")).startsWith("503").contains("'forest.json' cannot be read");
        assertThat(answer("typo")).startsWith("404");
    }

    @Test
    void aLoadCallFindsWhatWasJustUploaded() {
        store.add("m/model.onnx", inTwoFiles(1, 10));
        serveBucket();
        store.add("m/model.onnx", inTwoFiles(2, 20));
        store.add("new.onnx", Models.times(3));

        assertThat(List.of(server.load("m").status(), server.load("new").status()))
                .containsOnly(200);
        assertThat(answer("m") + answer("new")).isEqualTo("[22.0][3.0]");
    }

    @Test
    void aBrokenTransferIsResumedAndOneThatBringsNothingLeavesNoFile() throws IOException {
        store.add("a.onnx", Models.times(2));
        store.add("b.onnx", Models.times(3));
        serveBucket();

        store.cutAfter = 30;
        assertThat(answer("a")).isEqualTo("[2.0]");
        store.cutAfter = 0;
        assertThat(answer("b")).startsWith("503").contains("could not be downloaded", "broke off");

        assertThat(filesUnder(cache)).noneMatch(file -> file.contains("b.onnx") || file.contains("partial"));
        assertThat(server.ops.scrape().value("glasshive_cache_bytes")).isEqualTo(store.objects.get("a.onnx").length);
    }

    @Test
    void cachedModelsServeThroughAnOutageAndARestartAndOthersNameTheCause() {
        store.add("cached/model.onnx", Models.times(2));
        store.add("cached/model.yaml", "type: kept");
        store.add("other.onnx", Models.times(3));
        serveBucket();
        answer("cached");
        store.fail(".*", MemoryStore.DOWN);
        server.look(3);
        assertThat(answer("cached")).isEqualTo("[2.0]");

        restart();
        serveBucket();

        assertThat(answer("cached")).isEqualTo("[2.0]");
        assertThat(server.rest.get("/v2/models/cached").text()).contains("kept");
        assertThat(answer("other")).startsWith("503").contains("could not be downloaded: the store is down");
        assertThat(firstCause("other")).isEqualTo("download");
        assertThat(server.ops.scrape().value("glasshive_repository_readable")).isZero();
        store.heal();
        server.look(1);
        assertThat(answer("other")).isEqualTo("[3.0]");
    }

    @Test
    void withoutAnEarlierListingAFailingStoreStopsTheStart() {
        store.fail(".*", MemoryStore.DENIED);

        assertThatThrownBy(this::serveBucket)
                .hasMessage("the repository s3://memory cannot be read: the store answered 403");
    }

    @Test
    void anOutageIsOneIncidentOfTheServer() {
        IntStream.range(0, 10).forEach(i -> store.add("m" + i + ".onnx", Models.times(i)));
        serveBucket();
        store.fail("get.*", MemoryStore.DENIED);

        IntStream.range(0, 50).forEach(i -> answer("m" + i % 10));
        server.scanForIncidents(1);

        assertThat(server.incidents()).containsExactly("null download");
    }

    @Test
    void settingsThatCannotBeReadFailOneModelAndNeverDeleteIt() {
        store.add("a/model.onnx", Models.times(2));
        store.add("a/model.yaml", "max_queue: 5");
        store.add("b/model.onnx", Models.times(3));
        store.add("b/model-settings.json", "{\"name\": \"named\"}");
        store.fail("get a/model.yaml", MemoryStore.DENIED);
        serveBucket();
        assertThat(answer("a")).startsWith("503").contains("'a/model.yaml' cannot be read", "403");
        assertThat(answer("named")).isEqualTo("[3.0]");

        store.add("b/model-settings.json", "{\"name\": \"named\" }");
        store.fail("get b/model-settings.json", MemoryStore.DENIED);
        server.lookUntil(() -> answer("a"), "[2.0]");
        server.look(3);

        assertThat(answer("named")).isEqualTo("[3.0]");
    }

    @Test
    void aVersionThatCannotBeDownloadedIsNotRolledBack() {
        store.add("m/1/model.onnx", Models.times(1));
        store.add("m/model.yaml", "rollout: {shadow: 5}");
        serveBucket();
        answer("m");
        store.add("m/2/model.onnx", Models.times(1));
        store.fail("get.*", MemoryStore.DENIED);
        server.lookUntil(() -> server.report("m").path("update_error").asText().contains("403"), true);
        server.awaitRollouts();
        assertThat(server.ops.get("/api/v1/rollouts").text()).doesNotContain("rolled_back");

        store.heal();
        server.lookUntil(
                () -> server.ops.get("/api/v1/rollouts/m").json().path("state").asText(), "shadow");
    }

    @Test
    void theCacheKeepsItsBudgetAndTheMostLatelyUsedAcrossARestart() throws IOException {
        IntStream.range(0, 6).forEach(i -> store.add("m" + i + ".onnx", Models.times(i)));
        int size = store.objects.get("m0.onnx").length;
        store.add("large.onnx", "x".repeat(4 * size));
        cacheBytes = 3L * size;
        serveBucket();
        for (int i = 0; i < 6; i++) {
            server.timers.advance(Duration.ofSeconds(1));
            assertThat(answer("m" + i)).isEqualTo("[" + i + ".0]");
        }
        assertThat(filesUnder(server.files.root())).containsExactly("m3.onnx", "m4.onnx", "m5.onnx");
        assertThat(answer("m0")).as("it is still in memory").isEqualTo("[0.0]");
        assertThat(answer("large")).startsWith("503").contains("--cache-size");

        cacheBytes = 2L * size;
        restart();
        serveBucket();
        store.cutAfter = 0;

        assertThat(answer("m1")).startsWith("503");
        assertThat(answer("m4") + answer("m5"))
                .as("a failed download evicts nothing")
                .isEqualTo("[4.0][5.0]");
    }

    @Test
    void aColdStormPassesThroughASmallCache() {
        IntStream.range(0, 60).forEach(i -> store.add("m" + i + ".onnx", Models.times(i)));
        cacheBytes = 3L * store.objects.get("m0.onnx").length;
        serveBucket();

        List<CompletableFuture<Rest.Reply>> replies = IntStream.range(0, 60)
                .mapToObj(i -> server.rest.inferLater("m" + i, row(1)))
                .toList();

        IntStream.range(0, 60)
                .forEach(i -> assertThat(replies.get(i).join().data()).isEqualTo("[" + i + ".0]"));
        assertThat(server.ops.scrape().value("glasshive_cache_bytes")).isEqualTo(cacheBytes);
    }

    @Test
    void aCopyThatWasDamagedOrDeletedIsDownloadedAgain() throws IOException {
        store.add("a.onnx", Models.times(2));
        store.add("b.onnx", Models.times(3));
        serveBucket();
        answer("a");
        Path copy = server.files.root().resolve("a.onnx");
        restart();
        Files.write(copy, store.objects.get("b.onnx"));
        serveBucket();
        assertThat(answer("a")).isEqualTo("[2.0]");

        RunFolder.delete(copy.getParent().getParent());
        assertThat(server.load("a").status()).isEqualTo(200);
        assertThat(answer("a") + answer("b")).isEqualTo("[2.0][3.0]");
    }

    @Test
    void aFullDiskGivesNoAnswerAndIsNamed() throws IOException {
        store.add("m.onnx", Models.times(2));
        serveBucket();
        Path partial = Files.createDirectories(server.files.root().resolveSibling("partial"));
        Files.createSymbolicLink(partial.resolve("1"), Path.of("/dev/full"));

        assertThat(answer("m")).startsWith("503").contains("--cache-dir cannot be written", "No space left");
        assertThat(server.ops.scrape().value("glasshive_cache_bytes")).isZero();
        server.lookUntil(() -> answer("m"), "[2.0]");
    }

    @Test
    void oddKeysAndFolderMarkersAreNoFiles() throws IOException {
        store.add("m/model.onnx", Models.times(2));
        for (String marker : List.of("m", "m/", "m_$folder$", "empty/", "/")) {
            store.add(marker, "");
        }
        for (String odd :
                List.of("../model.yaml", "m/../../model.yaml", "/m/model.yaml", "m//model.yaml", "m/\0/model.yaml")) {
            store.add(odd, "pinned: true");
        }
        serveBucket();

        assertThat(answer("m")).isEqualTo("[2.0]");
        assertThat(server.running.modelCount()).isOne();
        assertThat(store.gets()).containsExactly("m/model.onnx");
        assertThat(server.log).anyMatch(line -> line.contains("'../model.yaml' is not used"));
    }

    @Test
    void theListOfModelsDownloadsNothing() {
        store.add("m/1/model.onnx", Models.times(1));
        store.add("m/2/model.onnx", inTwoFiles(2, 0));
        store.add("unused.onnx", "12345");
        serveBucket();
        answer("m");

        JsonNode models = Await.until(
                () -> server.ops.get("/api/v1/catalog").json().path("models"),
                all -> all.at("/0/last_used").isTextual());

        assertThat(models.at("/0/default_version").asText()).isEqualTo("2");
        assertThat(models.at("/0/versions/1/state").asText()).isEqualTo("loaded");
        assertThat(models.at("/0/versions/1/size_bytes").asInt())
                .isEqualTo(store.objects.get("m/2/model.onnx").length + 4);
        assertThat(models.get(1))
                .isEqualTo(Rest.parse(Rest.json("{'name':'unused','default_version':'1','last_used':null,"
                        + "'versions':[{'version':'1','runtime':'onnx','size_bytes':5,'state':'cold'}]}")));
        assertThat(store.gets()).containsExactly("m/2/model.onnx", "m/2/w.bin");
    }

    private CompletableFuture<Boolean> holdDownloads() {
        CompletableFuture<Boolean> gate = new CompletableFuture<>();
        store.before = request -> {
            if (request.startsWith("get")) {
                gate.join();
            }
        };
        return gate;
    }

    private String firstCause(String model) {
        return server.report(model).findPath("causes").path(0).path("cause").asText();
    }
}
