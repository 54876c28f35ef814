package dev.glasshive.server;

import static dev.glasshive.inference.DataType.FP32;
import static dev.glasshive.server.TestServer.row;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.forest.ForestRuntime;
import dev.glasshive.inference.LoadedModel;
import dev.glasshive.inference.ModelContext;
import dev.glasshive.inference.ModelRuntime;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Forests;
import dev.glasshive.testing.Rest;
import dev.glasshive.worker.host.Runtimes;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Where a forest runs, and how it shares a server with the models of a worker. */
class ForestServingTest extends WorkersTestBase {
    /** The thread of each run of a forest. */
    private final Queue<String> threads = new ConcurrentLinkedQueue<>();

    private final Gate loads = new Gate();

    @Test
    void aForestAnswersWhileTheWorkerIsFrozenAndHasOneCopy() throws Exception {
        forest("f").withFile("f/model.yaml", "replicas: 2");
        loads.open();
        startBeside(2);
        assertThat(server.rest.infer("good", row(1)).data()).isEqualTo("[2.0]");

        List<Long> pids = List.of(pid(0), pid(1));
        try {
            for (long pid : pids) {
                signal("STOP", pid);
            }
            assertThat(server.rest.infer("f", rows(1)).status()).isEqualTo(200);
        } finally {
            for (long pid : pids) {
                signal("CONT", pid);
            }
        }

        assertThat(server.report("f").path("runtime").asText()).isEqualTo("forest");
        assertThat(server.report("f").path("workers")).isEmpty();
        assertThat(server.report("f").path("placement")).isEmpty();
        assertThat(server.report("good").path("runtime").asText()).isEqualTo("onnx");
        Await.until(server.log::toString, log -> log.contains("replicas is 2, but it runs in the server"));
    }

    @Test
    void forestsAndTheModelsOfAWorkerEvictEachOtherFromOneBudget() {
        forest("f").withFile("f/model.yaml", "memory: 600m").withFile("good/model.yaml", "memory: 600m");
        server.memory = 1L << 30;
        loads.open();
        startBeside(1);

        String answer = server.rest.infer("f", rows(1)).data();
        assertThat(server.rest.infer("good", row(1)).data()).isEqualTo("[2.0]");
        assertThat(server.rest.infer("f", rows(1)).data()).isEqualTo(answer);

        assertThat(server.history("f")).containsExactly("placed", "loaded", "evicted good", "placed", "loaded");
        assertThat(server.history("good")).containsExactly("placed", "loaded", "evicted f");
    }

    @Test
    void namesCountOnceWhileTheyAreLoadedAndMoreWhereTheHeapIsSmallBesideTheBudget() {
        for (String name : List.of("first", "twin")) {
            Forests.XGBOOST_CATEGORIES.write(repository.resolve(name).resolve("model.json"));
        }
        server.memory = 25 * Runtime.getRuntime().maxMemory();
        loads.open();
        startBeside(0);

        long first = loadedBytes("first");
        long twin = loadedBytes("twin");
        // 49 names at about 185 bytes, 100 times.
        assertThat(first - twin).isBetween(880_000L, 930_000L);

        server.unload("first");
        server.unload("twin");
        Await.value(() -> server.ops.scrape().sum("glasshive_model_memory_bytes"), 0.0);
        assertThat(loadedBytes("twin")).isEqualTo(first);
    }

    @Test
    void aShortRunStaysOnTheEventLoopAndALongOneLeavesIt() {
        forest("f");
        Forests.XGBOOST_CLASSIFIER.write(repository.resolve("fil/1/xgboost.json"));
        server.withFile(
                "fil/config.pbtxt",
                "backend: \"fil\" parameters { key: \"model_type\" value { string_value: \"xgboost_json\" } }");
        loads.open();
        startBeside(1);
        server.load("f");
        server.load("fil");

        server.rest.infer("f", rows(1));
        server.rest.infer("f", rows(10_000));
        server.rest.infer("fil", rows(1));

        assertThat(threads)
                .satisfiesExactly(
                        first -> assertThat(first).contains("io"),
                        second -> assertThat(second).contains("compute"),
                        third -> assertThat(third).contains("io"));
    }

    @Test
    void pipelinedRequestsAndABacklogBehindALoadAreEachAnsweredAndCountedOnce() throws IOException {
        forest("f").withFile("f/model.yaml", "batching: off");
        startBeside(0);
        List<CompletableFuture<Rest.Reply>> backlog = IntStream.range(0, 100)
                .mapToObj(i -> server.rest.inferLater("f", rows(1)))
                .toList();
        Await.value(() -> server.depth("f"), 100.0);
        loads.open();
        assertThat(backlog)
                .allSatisfy(reply -> assertThat(reply.join().status()).isEqualTo(200));

        try (RawHttp connection = server.connect()) {
            connection.send(RawHttp.request("f", rows(1)).repeat(100));
            for (int i = 0; i < 100; i++) {
                assertThat(connection.readReply()).contains("200 OK", "predict");
            }
        }

        Await.value(this::outcomes, Map.of("ok", 200.0));
    }

    @Test
    void aBrokenFileFailsItsOwnLoadAndLeavesNoMemoryCharged() {
        String text = new String(Forests.LIGHTGBM_BINARY.bytes(), UTF_8);
        forest("f")
                .withFile("short/model.txt", text.substring(0, text.indexOf("Tree=2")))
                .withFile("cycle/model.txt", text.replaceFirst("left_child=-?\\d+", "left_child=0"))
                .withFile("huge/model.txt", text.replaceFirst("num_leaves=\\d+", "num_leaves=1000000000"));
        loads.open();
        startBeside(0);

        assertRefused(server.rest.infer("short", rows(1)), 503, "cut short");
        assertRefused(server.rest.infer("cycle", rows(1)), 503, "cycle");
        assertRefused(server.rest.infer("huge", rows(1)), 503, "tree 0");

        assertThat(server.ops.scrape().sum("glasshive_model_memory_bytes")).isZero();
        assertThat(server.rest.infer("f", rows(1)).status()).isEqualTo(200);
    }

    private long loadedBytes(String model) {
        assertThat(server.load(model).status()).isEqualTo(200);
        return server.report(model).path("memory_bytes").asLong();
    }

    private TestServer forest(String name) {
        Forests.XGBOOST_CLASSIFIER.write(repository.resolve(name).resolve("model.json"));
        return server;
    }

    private static String rows(int count) {
        String data = String.join(",", Collections.nCopies(count, "1,2,3,4"));
        return Rest.input(FP32, "[" + count + ",4]", "[" + data + "]");
    }

    /** Starts a server whose forests load once {@link #loads} is open, and note the threads that run them. */
    private void startBeside(int workers) {
        ModelRuntime real = new ForestRuntime();
        ModelRuntime watched = (ModelRuntime) Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {ModelRuntime.class}, (self, method, arguments) -> {
                    if (!method.getName().equals("load")) {
                        return method.invoke(real, arguments);
                    }
                    loads.pass();
                    return watch(real.load((Path) arguments[0], (ModelContext) arguments[1]));
                });
        start(workers, Map.of(Runtimes.ONNX, new ScriptedRuntime(), Runtimes.FOREST, watched));
    }

    private Object watch(LoadedModel model) {
        return Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {LoadedModel.class}, (self, method, arguments) -> {
                    if (method.getName().equals("run")) {
                        threads.add(Thread.currentThread().getName());
                    }
                    return method.invoke(model, arguments);
                });
    }
}
