package dev.glasshive.server;

import static dev.glasshive.server.TestServer.row;
import static dev.glasshive.testing.Rest.json;
import static dev.glasshive.testing.Tensors.floats;
import static dev.glasshive.testing.Tensors.shape;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.common.RunFolder;
import dev.glasshive.inference.DataType;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.OnnxGraph;
import dev.glasshive.testing.Rest;
import dev.glasshive.testing.Rest.Reply;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class RepositoryTest extends ServerTestBase {
    @Test
    void servesTheThreeLayoutsAndTheHighestVersionByDefault() {
        Models.times(2).write(repository.resolve("flat.onnx"));
        Models.times(3).write(repository.resolve("folder/model.onnx"));
        Models.times(9).write(repository.resolve("versioned/9/model.onnx"));
        Models.times(10).write(repository.resolve("versioned/10/model.onnx"));
        Models.times(1).write(repository.resolve("_kept/model.onnx"));
        Models.times(1).write(repository.resolve(".hidden/model.onnx"));
        Rest rest = server.start().rest;

        assertThat(index(""))
                .containsExactly("flat 1 READY", "folder 1 READY", "versioned 9 READY", "versioned 10 READY");
        assertThat(server.runtime.loads()).isEmpty();
        assertThat(Stream.of("flat", "folder/versions/1", "versioned", "versioned/versions/9")
                        .map(model -> rest.infer(model, row(1)).data()))
                .containsExactly("[2.0]", "[3.0]", "[10.0]", "[9.0]");
    }

    @Test
    void servesAKubernetesVolumeWithExternalData() throws IOException {
        Models.rows()
                .externalWeights(floats("w", shape(1), 4), "w.bin")
                .node("Mul", "x w", "y")
                .write(repository.resolve("..2026/m/model.onnx"));
        Files.createSymbolicLink(repository.resolve("..data"), Path.of("..2026"));
        Files.createSymbolicLink(repository.resolve("m"), Path.of("..data/m"));

        assertThat(server.start().rest.infer("m", row(1)).data()).isEqualTo("[4.0]");
        assertThat(index("")).containsExactly("m 1 READY");
    }

    @Test
    void aModelLoadsOnceHoweverManyWaitAndHoldsUpNoOther() {
        Gate load = server.runtime.holdLoads("slow");
        server.with("slow", Models.times(2)).with("quick", Models.times(3)).start();

        List<CompletableFuture<Reply>> waiting = server.enqueue("slow", row(1), row(2), row(3));
        assertThat(server.report("slow").path("state").asText()).isEqualTo("loading");
        assertThat(server.rest.infer("quick", row(1)).data()).isEqualTo("[3.0]");
        load.open();

        assertThat(waiting).map(reply -> reply.join().data()).containsExactly("[2.0]", "[4.0]", "[6.0]");
        assertThat(server.runtime.loads()).containsExactlyInAnyOrder("slow", "quick");
    }

    @Test
    void aBrokenModelFailsAloneWithItsFileAndTheReason() {
        Models.times(1).write(repository.resolve("twice.onnx"));
        server.withFile("junk/2/model.onnx", "not a model")
                .with(
                        "list",
                        new OnnxGraph()
                                .input("x", DataType.FP32, 1, 1)
                                .node("SequenceConstruct", "x", "s")
                                .sequenceOutput("s"))
                .with("typo", Models.times(1), "type: a", "max_batch_size: 8")
                .with("twice", Models.times(1))
                .with("good", Models.times(2))
                .start();

        for (int i = 0; i < 2; i++) {
            assertRefused(server.rest.infer("junk", row(1)), 503, "junk/2/model.onnx", "not an ONNX model");
        }
        assertRefused(server.rest.infer("list", row(1)), 503, "output 's' has the type sequence");
        assertRefused(server.rest.infer("typo", row(1)), 503, "typo/model.yaml, line 2: unknown key 'max_batch_size'");
        assertRefused(server.rest.infer("twice", row(1)), 503, "twice/model.onnx and twice.onnx");
        assertRefused(server.rest.get("/v2/models/junk/ready"), 400, "not an ONNX model");
        assertThat(server.rest.infer("good", row(1)).data()).isEqualTo("[2.0]");
        assertThat(server.rest.get("/v2/health/ready").status()).isEqualTo(200);
        assertThat(index(json("{'ready':true}"))).containsExactly("good 1 READY");
        assertThat(server.history("junk")).containsExactly("load_failed");
    }

    @Test
    void whatIsNotServedOrNotReadIsLogged() {
        Models.times(1).write(repository.resolve("named/other.onnx"));
        Models.times(1).write(repository.resolve("__other__.onnx"));
        server.with("m", Models.times(1), "batching: off", "max_batch_delay: 1ms")
                .withFile("m/1/config.pbtxt", "")
                .start();

        assertThat(String.join("\n", server.log))
                .contains("named/other.onnx is not served", "__other__.onnx is not served")
                .contains("m/1/config.pbtxt is not read", "max_batch_delay has no effect");
    }

    @Test
    void anUnloadedModelStaysOutUntilItIsLoaded() {
        server.with("m", Models.times(2)).start().rest.infer("m", row(1));

        assertThat(server.unload("m").status()).isEqualTo(200);
        Await.value(server.runtime::inMemory, 0);
        assertRefused(server.rest.infer("m", row(1)), 503, "unloaded");
        assertThat(server.rest.get("/v2/models/m/ready").status()).isEqualTo(400);
        assertThat(server.requests("rejected")).isOne();

        assertThat(server.load("m").status()).isEqualTo(200);
        assertThat(server.rest.infer("m", row(1)).data()).isEqualTo("[2.0]");
        assertThat(server.report("m").at("/requests/ok").asInt()).isEqualTo(2);
    }

    @Test
    void requestsInTheQueueOutliveAnUnload() {
        server.withBlocker().with("m", Models.times(2)).start().load("m");
        Gate stall = server.stall();
        List<CompletableFuture<Reply>> queued = server.enqueue("m", row(1));

        server.unload("m");
        stall.open();

        assertThat(queued.get(0).join().data()).isEqualTo("[2.0]");
    }

    @Test
    void loadFollowsTheRepository() throws IOException {
        Path first = Models.times(1).write(repository.resolve("m/1/model.onnx"));
        server.start().rest.infer("m", row(1));
        Files.delete(first);
        Models.times(2).write(repository.resolve("m/2/model.onnx"));
        server.with("new", Models.times(3));

        assertThat(List.of(server.load("m"), server.load("new"))).allMatch(reply -> reply.status() == 200);

        assertThat(index("")).containsExactly("m 2 READY", "new 1 READY");
        assertThat(server.rest.infer("m", row(1)).data()).isEqualTo("[2.0]");
        assertThat(server.requests("ok")).isEqualTo(2);
        assertThat(server.report("m").at("/requests/ok").asInt()).isEqualTo(2);
        assertRefused(server.load("absent"), 404, "no model 'absent'");
        assertRefused(server.load("..%2Fm"), 404, "no model '../m'");
        assertRefused(
                server.rest.post("/v2/repository/models/m/load", json("{'parameters':{'config':'{}'}}")),
                400,
                "'config'");
    }

    @Test
    void aRequestWhoseVersionGoesWhileItsBodyArrivesGetsTheNewOne() throws IOException {
        Models.times(2).write(repository.resolve("m/1/model.onnx"));
        try (RawHttp connection = server.start().connect()) {
            connection
                    .send(RawHttp.head("m", "Expect: 100-continue", "Content-Length: " + row(1).length()))
                    .readHead();

            Files.move(repository.resolve("m/1"), repository.resolve("m/2"));
            server.load("m");

            assertThat(connection.send(row(1)).readReply()).contains(json("'model_version':'2'"), "[2.0]");
        }
    }

    @Test
    void aRequestWhoseVersionGoesWhileItLoadsGetsTheSuccessor() {
        Models.times(1).write(repository.resolve("m/1/model.onnx"));
        Models.times(2).write(repository.resolve("m/2/model.onnx"));
        Gate slow = server.runtime.holdLoads("m");
        CompletableFuture<Reply> waiting = server.start().rest.inferLater("m", row(1));
        slow.awaitArrivals(1);
        server.runtime.holdLoads("m").open();

        RunFolder.delete(repository.resolve("m/2"));
        server.load("m");

        assertThat(waiting.join().data()).isEqualTo("[1.0]");
        slow.open();
    }

    @Test
    void aModelThatHasLeftTheRepositoryLeavesTheServerOnALoadCall() throws IOException {
        Path file = Models.times(2).write(repository.resolve("m.onnx"));
        server.start().load("m");
        Files.delete(file);

        assertRefused(server.load("m"), 404, "has left the server");

        assertThat(index("")).isEmpty();
        Await.value(server.runtime::inMemory, 0);
    }

    @Test
    void aBadUpdateLeavesTheModelServingAndAMendedOneLoads() {
        server.with("m", Models.times(2))
                .withFile("broken/model.onnx", "")
                .start()
                .load("m");
        server.rest.infer("broken", row(1));
        server.withFile("m/model.onnx", "half")
                .withFile("m/2/model.onnx", "half")
                .with("broken", Models.times(3));

        assertRefused(server.load("m"), 503, "m/2/model.onnx");
        assertThat(server.rest.infer("m", row(1)).data()).isEqualTo("[2.0]");
        assertThat(server.load("broken").status()).isEqualTo(200);
        assertThat(server.rest.infer("broken", row(1)).data()).isEqualTo("[3.0]");
    }

    @Test
    void theServerIsReadyOnceItsPinnedModelsHaveLoaded() {
        Gate load = server.runtime.holdLoads("m");
        server.with("m", Models.times(2), "pinned: true").start();

        assertRefused(server.rest.get("/v2/health/ready"), 400, "'m'");
        load.open();
        Await.value(() -> server.rest.get("/v2/health/ready").status(), 200);
    }

    @Test
    void reloadsUnderLoadCostNoRequest() {
        server.threads = 2;
        server.with("m", Models.times(2)).start();
        List<CompletableFuture<Reply>> replies = new ArrayList<>();

        for (int i = 0; i < 200; i++) {
            replies.add(server.rest.inferLater("m", row(i)));
            if (i % 10 == 0) {
                server.load("m");
            }
        }

        for (int i = 0; i < 200; i++) {
            assertThat(replies.get(i).join().data()).isEqualTo("[" + 2.0 * i + "]");
        }
        Await.value(server.runtime::inMemory, 1);
    }

    private List<String> index(String body) {
        return server.rest
                .post("/v2/repository/index", body)
                .json()
                .valueStream()
                .map(entry -> String.join(
                        " ",
                        entry.path("name").asText(),
                        entry.path("version").asText(),
                        entry.path("state").asText()))
                .toList();
    }
}
