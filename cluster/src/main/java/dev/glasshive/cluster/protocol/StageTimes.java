package dev.glasshive.cluster.protocol;

import dev.glasshive.cluster.wire.ForwardReply;
import dev.glasshive.common.Text;
import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.core.observe.history.Timeline;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** Carries the time that a forwarded request spent in each stage back to the node that received it. */
public final class StageTimes {
    public static final List<Stage> BY_WIRE_NUMBER = Stream.of(Stage.values())
            .sorted(Comparator.comparingInt(Stage::wireNumber))
            .toList();
    /** The holder's time in any other stage counts as transport. */
    private static final List<Stage> HOLDER_STAGES =
            List.of(Stage.LOAD_WAIT, Stage.BATCH_QUEUE, Stage.WORKER_QUEUE, Stage.COMPUTE);

    private StageTimes() {}

    public static ForwardReply.Builder write(Timeline timeline) {
        ForwardReply.Builder reply = ForwardReply.newBuilder()
                .setDelayNanos(timeline.delayNanos())
                .setNeighbourShare(timeline.othersShare())
                .setNeighbour(Objects.requireNonNullElse(timeline.neighbour(), ""));
        for (Stage stage : BY_WIRE_NUMBER) {
            reply.addStageNanos(timeline.hasEntered(stage) ? timeline.nanosIn(stage) : -1);
        }
        return reply;
    }

    /** Moves the holder's times out of the timeline's current stage. Another release may list more or fewer stages. */
    public static void read(ForwardReply reply, Timeline timeline) {
        for (Stage stage : HOLDER_STAGES) {
            if (stage.wireNumber() < reply.getStageNanosCount() && reply.getStageNanos(stage.wireNumber()) >= 0) {
                timeline.reassign(stage, reply.getStageNanos(stage.wireNumber()));
            }
        }
        timeline.explainQueueing(
                reply.getDelayNanos(), reply.getNeighbourShare(), Text.emptyToNull(reply.getNeighbour()));
    }
}
