package dev.glasshive.cluster.reporting;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.glasshive.cluster.wire.Answer;
import dev.glasshive.cluster.wire.ModelDetail;
import dev.glasshive.cluster.wire.NodeStatus;
import dev.glasshive.cluster.wire.TrendStep;
import dev.glasshive.core.model.placement.PlacementHistory;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.diagnosis.Cause;
import dev.glasshive.core.observe.diagnosis.Findings;
import dev.glasshive.core.observe.diagnosis.Incident;
import dev.glasshive.core.observe.diagnosis.NodeModelStats;
import dev.glasshive.core.observe.history.ModelStats;
import dev.glasshive.core.observe.history.RequestSamples;
import dev.glasshive.core.observe.history.ServerTrend;
import dev.glasshive.core.observe.history.Stage;
import java.time.Instant;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;

class StatsCodecTest {
    /** A released node's answer about a model that had a slow request and an invalid one 13 s ago, and was then evicted. */
    private static final String RELEASED_ANSWER = """
            22df040a4f0a036f6e65124800003f800000006f3f80000000c13f80000000c23f80000000cc3f80000000ce3f80000000d13f80
            000000d53f80000000d93e80000000da42a6000000db42f4000001053e8000001a0b010100000000000000000022380000000000
            0000000000000000000000000000000000000000000000000000000000000000000000000000000000d03f00000000000000002a
            4e080d124800003f800000006f3f80000000c13f80000000c23f80000000cc3f80000000ce3f80000000d13f80000000d53f8000
            0000d93e80000000da42a6000000db42f4000001053e8000001801322b080d1204736c6f771a1c00000000000000000000000000
            000000000000000000803e00000000350000803e3a6a080d2207494e56414c49442a5d6e6f742076616c6964204a534f4e206174
            206c696e6520312c20636f6c756d6e20323a20556e657870656374656420656e642d6f662d696e7075743a206578706563746564
            20636c6f7365206d61726b657220666f72204f626a656374423a08d26a1206504c4143454418012a2b69742069732070696e6e65
            642c20686173206368616e6765642c206f72207761732061736b656420666f72423f08d26a12064c4f4144454418012a30697420
            74616b657320313034383537362062797465732c20616e64207761732072656164792061667465722030206d73425f089c631207
            4556494354454418012a48726f6f6d20776173206e656564656420666f722076657273696f6e2031206f662027726976616c273b
            20697420776173206c617374207573656420393530206d73206265666f72653205726976616c
            """.replace("\n", "");

    private final StatsCodec codec = new StatsCodec(100, 1_000_000, false);

    @Test
    void aReleasedNodesAnswerIsReadOnThisNodesClock() throws InvalidProtocolBufferException {
        NodeModelStats stats = codec.decode(released());

        assertThat(stats.requests()).containsEntry(Outcome.OK, 1L).containsEntry(Outcome.INVALID, 1L);
        assertThat(stats.stageSeconds()).containsEntry(Stage.COMPUTE, 0.25);
        ModelStats.Snapshot recent = stats.recent();
        assertThat(recent.now().errors()).isOne();
        assertThat(recent.now().secondsIn(Stage.COMPUTE)).isEqualTo(0.25);
        assertThat(recent.spans()).map(ModelStats.Span::firstSecond).containsExactly(87);
        assertThat(recent.slow())
                .containsExactly(new RequestSamples.Slow(
                        87, "slow", "", "", 0.25, Stage.mapOf(stage -> stage == Stage.COMPUTE ? 0.25 : 0)));
        assertThat(recent.failed()).map(RequestSamples.Failed::outcome).containsExactly(Outcome.INVALID);
        assertThat(stats.history())
                .map(PlacementHistory.Event::epochMillis)
                .containsExactly(986_350L, 986_350L, 987_300L);
    }

    @Test
    void theSameStatisticsAreWrittenAsTheSameBytes() throws InvalidProtocolBufferException {
        Answer answer = Answer.newBuilder()
                .setDetail(codec.encode("one", codec.decode(released())))
                .build();

        assertThat(HexFormat.of().formatHex(answer.toByteArray())).isEqualTo(RELEASED_ANSWER);
    }

    @Test
    void replicasAndQueuesSurviveARoundTrip() throws InvalidProtocolBufferException {
        ModelDetail.Builder message = released().toBuilder()
                .setHeld("full")
                .setDelayed(true)
                .setSlotHolder("a")
                .setNeighbour("b");
        message.getNowBuilder().setWaiting(1).setOldestWaitNanos(2).setMemoryBytes(3);
        message.addReplicasBuilder()
                .setVersion("v1")
                .addWorkers(4)
                .setMemoryBytes(5)
                .setBatching("off")
                .setBatchingOff("why")
                .setRuntime("forest");

        assertThat(codec.encode("one", codec.decode(message.build()))).isEqualTo(message.build());

        // The first release names no runtime.
        message.getReplicasBuilder(0).clearRuntime();
        assertThat(codec.decode(message.build()).replicas().get(0).runtime()).isEqualTo("onnx");
    }

    @Test
    void whatALaterReleaseAddsIsSkipped() throws InvalidProtocolBufferException {
        ModelDetail.Builder later = released().toBuilder().addRequests(7).addStageSeconds(7);
        later.getSlowBuilder(0).addStageSeconds(7);
        later.addFailedBuilder().setOutcome("NOT_YET_INVENTED");
        later.addHistoryBuilder().setKind("NOT_YET_INVENTED");

        assertThat(codec.encode("one", codec.decode(later.build()))).isEqualTo(released());
    }

    @Test
    void aNodeThatDoesNotKnowTheModelAddsNothing() {
        NodeModelStats stats = codec.decode(ModelDetail.getDefaultInstance());

        assertThat(stats.requests()).isEmpty();
        assertThat(stats.stageSeconds().values()).containsOnly(0.0);
        assertThat(stats.recent().now().requests()).isZero();
    }

    @Test
    void aReleasedNodeGetsNoFigureThatItDoesNotKnow() {
        // One request that succeeded, and one past its objective.
        ByteString known = ByteString.copyFrom(HexFormat.of().parseHex("00c13f800000"));
        ByteString all = known.concat(ByteString.copyFrom(HexFormat.of().parseHex("07d63f800000")));
        List<ServerTrend.Point> points =
                codec.decodeTrend(List.of(TrendStep.newBuilder().setFigures(all).build()));

        assertThat(codec.encodeTrend(points).get(0).getFigures()).isEqualTo(all);
        assertThat(new StatsCodec(100, 0, true).encodeTrend(points).get(0).getFigures())
                .isEqualTo(known);
    }

    @Test
    void versionsSurviveARoundTrip() throws InvalidProtocolBufferException {
        ModelDetail.Builder message = released().toBuilder();
        ByteString figures = message.getNow().getFigures();
        message.addVersionsBuilder()
                .setLabel("m/2")
                .setReplaced(true)
                .setAgeSeconds(7)
                .setNow(figures)
                .setHour(figures)
                .setOpening(figures);

        assertThat(codec.encode("one", codec.decode(message.build()))).isEqualTo(message.build());
    }

    @Test
    void incidentsAreReadOnThisNodesClockAndUnknownCausesAreSkipped() {
        Cause cause = new Cause(Cause.Kind.NEW_VERSION, 1, "summary", "evidence", "advice", List.of("b"), "2");
        Incident ongoing = new Incident("model:a", "a", cause, Instant.ofEpochSecond(90), null, 30, List.of("c"), 4);
        Incident ended = new Incident(
                "memory:", null, cause, Instant.ofEpochSecond(50), Instant.ofEpochSecond(60), 20, List.of(), 0);
        Findings sent = new Findings(List.of(ongoing, ended), List.of(new Findings.UnknownName("typo", "3", 12)));
        Answer.Builder answer = Answer.newBuilder();
        new FindingsCodec(Instant.ofEpochSecond(100)).encode(sent, answer);
        answer.addIncidentsBuilder().setCause("FROM_A_LATER_RELEASE");

        assertThat(new FindingsCodec(Instant.ofEpochSecond(100)).decode(answer.build()))
                .isEqualTo(sent);
        assertThat(new FindingsCodec(Instant.ofEpochSecond(1100))
                        .decode(answer.build())
                        .incidents())
                .map(Incident::since)
                .containsExactly(Instant.ofEpochSecond(1090), Instant.ofEpochSecond(1050));
    }

    @Test
    void aTrendTravelsNewestFirst() {
        List<TrendStep> steps = List.of(
                TrendStep.newBuilder().setMemoryBytes(2).setEpochMillis(900_000).build(),
                TrendStep.newBuilder().setMemoryBytes(1).setEpochMillis(5000).build());

        assertThat(codec.decodeTrend(steps)).map(ServerTrend.Point::memoryBytes).containsExactly(1L, 2L);
        assertThat(codec.encodeTrend(codec.decodeTrend(steps))).isEqualTo(steps);
    }

    @Test
    void aNodesSummarySurvivesARoundTrip() {
        NodeStatus message = NodeStatus.newBuilder()
                .setAddress("a:1")
                .setLeader(true)
                .setEtcdReachable(true)
                .setNotReady("loading")
                .setRepositoryError("gone")
                .setRequestsOutstanding(1)
                .setBufferedBytes(2)
                .setMemoryUsedBytes(3)
                .setMemoryCapacityBytes(4)
                .setModelsLoaded(5)
                .putScheduler("pending_active", 6)
                .addWorkersJson("{}")
                .build();

        assertThat(StatsCodec.encode(StatsCodec.decode(message))).isEqualTo(message);
    }

    private static ModelDetail released() throws InvalidProtocolBufferException {
        return Answer.parseFrom(HexFormat.of().parseHex(RELEASED_ANSWER)).getDetail();
    }
}
