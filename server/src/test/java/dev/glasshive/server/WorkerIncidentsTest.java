package dev.glasshive.server;

import static dev.glasshive.server.TestServer.row;

import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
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
}
