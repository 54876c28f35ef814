package dev.glasshive.server;

import static dev.glasshive.server.TestServer.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest.Reply;
import dev.glasshive.worker.host.RunMemory;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs that hold the slots for long, or allocate without end, hold up no other model. */
class LongRunsTest extends WorkersTestBase {
    @ParameterizedTest
    @ValueSource(ints = {0, 1})
    void endlessInputsInEverySlotLeaveAnotherModelItsAnswers(int workers) throws IOException {
        server.threads = 2;
        server.spareThreads = 4;
        server.with("loop", Models.looping(), "batching: off");
        start(workers);
        assertThat(server.rest.infer("loop", longs(3)).data()).isEqualTo("[3]");
        try (RawHttp first = server.connect();
                RawHttp second = server.connect()) {
            first.send(RawHttp.request("loop", longs(Long.MAX_VALUE)));
            second.send(RawHttp.request("loop", longs(Long.MAX_VALUE)));
            Await.value(() -> server.ops.scrape().value("glasshive_requests_outstanding"), 2.0);
            Await.value(() -> server.depth("loop"), 0.0);

            for (int i = 0; i < 20; i++) {
                assertThat(server.rest.infer("good", row(i)).data()).isEqualTo("[" + 2.0 * i + "]");
            }
            assertThat(outcomes()).containsOnlyKeys("ok");
        }
    }

    @Test
    void maxConcurrencyKeepsAModelOutOfFreeSlots() throws IOException {
        server.threads = 3;
        server.with("m", Models.times(3), "batching: off", "max_concurrency: 1");
        set("m", "hold");
        start(1);
        CompletableFuture<Reply> running = server.rest.inferLater("m", row(1));
        awaitHeld("m", 1);
        List<CompletableFuture<Reply>> waiting = server.enqueue("m", row(2), row(3));

        assertThat(server.rest.infer("good", row(1)).data()).isEqualTo("[2.0]");
        assertThat(server.depth("m")).isEqualTo(2);

        unset("m", "hold");
        assertThat(running.join().data()).isEqualTo("[3.0]");
        assertThat(waiting).map(reply -> reply.join().data()).containsExactly("[6.0]", "[9.0]");
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void aRunThatAllocatesTooMuchFailsAloneAndNamesTheLimit() {
        server.runMemory = Optional.of(new RunMemory(200 << 20, 16 << 20));
        server.with("greedy", Models.allocating());
        start(1);

        assertRefused(server.rest.infer("greedy", longs(400_000_000)), 500, "--run-memory (200m)");

        assertThat(server.rest.infer("greedy", longs(1000)).data()).isEqualTo("[1.0]");
        assertThat(server.rest.infer("good", row(1)).data()).isEqualTo("[2.0]");
        assertThat(restarts()).isZero();
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void runsThatFitOneAtATimeAllSucceed() {
        server.threads = 3;
        server.runMemory = Optional.of(new RunMemory(200 << 20, 16 << 20));
        server.with("greedy", Models.allocating(), "batching: off");
        start(1);

        List<CompletableFuture<Reply>> replies = Stream.generate(
                        () -> server.rest.inferLater("greedy", longs(45_000_000)))
                .limit(9)
                .toList();

        assertThat(replies).map(reply -> reply.join().text()).allMatch(text -> text.contains("[1.0]"));
        assertThat(restarts()).isZero();
    }
}
