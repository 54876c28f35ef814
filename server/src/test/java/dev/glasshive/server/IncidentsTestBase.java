package dev.glasshive.server;

import static dev.glasshive.server.TestServer.row;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.testing.OnnxGraph;
import dev.glasshive.testing.Rest;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/** Stages incidents on a real server, whose clock moves only while a request is held. */
abstract class IncidentsTestBase extends FrameworksTestBase {
    void call(String model, int times) {
        call(model, times, row(1));
    }

    void call(String model, int times, String body) {
        IntStream.range(0, times).forEach(i -> server.rest.infer(model, body));
    }

    /** Makes each run take so long. The model that runs may be another than the one that is called. */
    void callSlowly(String called, String running, int times, long millis) {
        for (int i = 0; i < times; i++) {
            Gate run = server.runtime.holdRuns(running);
            CompletableFuture<Rest.Reply> reply = server.rest.inferLater(called, row(1));
            run.awaitArrivals(1);
            server.timers.advance(Duration.ofMillis(millis));
            run.open();
            reply.join();
        }
    }

    void release(String model, int version, OnnxGraph graph) {
        graph.write(repository.resolve(model + "/" + version + "/model.onnx"));
    }

    JsonNode firstIncident() {
        return server.ops.get("/api/v1/incidents").json().at("/incidents/0");
    }

    List<String> causes(String model) {
        return server.report(model).path("causes").findValuesAsText("cause");
    }

    static List<String> texts(JsonNode array) {
        return array.valueStream().map(JsonNode::asText).toList();
    }
}
