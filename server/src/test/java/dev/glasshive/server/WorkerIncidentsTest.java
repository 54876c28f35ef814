package dev.glasshive.server;

import static dev.glasshive.server.TestServer.row;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class WorkerIncidentsTest extends WorkersTestBase {
    @Test
    void aVictimOfADeadWorkerIsNamedForItsOwnFaultOnceItHasAWorkerAgain() throws Exception {
        server.with("m", Models.times(1), "max_batch_delay: 100ms", "objective: {latency: 50ms}");
        start(1);
        server.load("m");
        set("m", "hold-load");
        signal("KILL", pid(0));
        Await.value(this::restarts, 1.0);
        List<CompletableFuture<Rest.Reply>> replies = Stream.generate(() -> server.rest.inferLater("m", row(1)))
                .limit(40)
                .toList();
        Await.value(() -> server.ops.scrape().sum("glasshive_model_batch_queue_depth"), 40.0);
        timers.skip(Duration.ofSeconds(8));
        Await.value(server::incidents, List.of("null worker_crashes"));
        unset("m", "hold-load");
        replies.forEach(CompletableFuture::join);

        Await.until(
                () -> {
                    server.rest.infer("m", row(1));
                    timers.skip(Duration.ofMillis(200));
                    return server.incidents();
                },
                incidents -> incidents.contains("m batch_delay"));
    }

    @Test
    void theWaitsAfterACrashStayItsCulpritsUntilTheyHaveEnded() {
        List<String> victims = IntStream.range(0, 30).mapToObj(i -> "m" + i).toList();
        victims.forEach(name -> server.with(name, Models.times(1)));
        server.with("div", Models.negating());
        start(1);
        victims.forEach(server::load);
        server.rest.infer("div", longs(Long.MIN_VALUE));
        scan(3);
        victims.forEach(name -> server.rest.infer(name, row(1)));

        scan(20);

        assertThat(server.incidents()).containsExactly("div worker_crashes ended");
    }

    private void scan(int times) {
        for (int i = 0; i < times; i++) {
            timers.skip(Duration.ofMillis(2500));
            server.awaitScans();
        }
    }
}
