package dev.glasshive.benchmarks;

import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.history.CompletedRequest;
import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.core.observe.history.Timeline;
import java.net.SocketAddress;
import java.util.Random;

/** A request that has been through every stage, with log-normal times around a millisecond in all. */
record SimulatedRequest(Outcome outcome, Timeline timeline, String id, String error) implements CompletedRequest {
    static SimulatedRequest endingAt(long now, Random random, Outcome outcome, String id) {
        long total = (long) (1e6 * Math.exp(random.nextGaussian()));
        Timeline timeline = new Timeline(now - total);
        for (Stage stage : Stage.values()) {
            if (stage != Stage.LOAD_WAIT) {
                timeline.enter(stage, now - total + total * stage.ordinal() / Stage.values().length);
            }
        }
        timeline.advanceTo(now);
        timeline.explainQueueing(0, 0.5, "neighbour");
        return new SimulatedRequest(outcome, timeline, id, outcome == Outcome.OK ? "" : "e".repeat(800));
    }

    @Override
    public long requestBytes() {
        return 100;
    }

    @Override
    public long replyBytes() {
        return 300;
    }

    @Override
    public SocketAddress caller() {
        return null;
    }
}
