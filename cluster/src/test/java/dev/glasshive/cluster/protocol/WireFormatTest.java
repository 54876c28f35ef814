package dev.glasshive.cluster.protocol;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glasshive.cluster.wire.Description;
import dev.glasshive.cluster.wire.ForwardReply;
import dev.glasshive.cluster.wire.Refused;
import dev.glasshive.cluster.wire.ReplicaRecord;
import dev.glasshive.core.model.ModelState;
import dev.glasshive.core.model.VersionKey;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.core.observe.history.Timeline;
import dev.glasshive.core.request.Contract;
import dev.glasshive.core.request.InputRules;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.inference.Column;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.TensorSpec;
import dev.glasshive.worker.link.Wire;
import dev.glasshive.worker.link.wire.Headers;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The literals here are what released nodes send and expect. One may be added, but none may change. */
class WireFormatTest {
    @Test
    void methodsKeepTheirNumbers() {
        assertThat(Stream.of(NodeMethod.values()).map(method -> method + "=" + method.wireNumber()))
                .containsExactlyInAnyOrder(
                        "PING=0",
                        "INFER=1",
                        "DESCRIBE=2",
                        "COMMAND=3",
                        "PLACE=4",
                        "REPORT=5",
                        "ASK=6",
                        "REFRESH=7",
                        "FRAMEWORK_CALL=8",
                        "STATE=9",
                        "CONTENT=10");
    }

    @Test
    void tensorTypesKeepTheirNumbers() {
        assertThat(Stream.of(DataType.values()).map(type -> type + "=" + Wire.numberOf(type)))
                .containsExactlyInAnyOrder(
                        "BOOL=0",
                        "UINT8=1",
                        "UINT16=2",
                        "UINT32=3",
                        "UINT64=4",
                        "INT8=5",
                        "INT16=6",
                        "INT32=7",
                        "INT64=8",
                        "FP16=9",
                        "BF16=10",
                        "FP32=11",
                        "FP64=12",
                        "BYTES=13");
        assertThat(Wire.typeOf(Headers.TensorHead.newBuilder().setType(11).build()))
                .isEqualTo(DataType.FP32);
    }

    @Test
    void aContractWithoutColumnsOrRulesHasOnlyTheReleasedFields() {
        assertThat(describe(InputRules.CONVERT).description().getAllFields().keySet())
                .allMatch(field -> field.getNumber() <= 5);
        assertThat(describe(InputRules.CONVERT).columnsDigest()).isZero();
    }

    @ParameterizedTest
    @EnumSource(InputRules.class)
    void aContractArrivesWithItsColumnsAndRules(InputRules rules) throws IOException {
        ContractDescriptor sent = describe(
                rules,
                new Column("a", List.of()),
                new Column("c", List.of(), "Lost"),
                new Column("b", List.of("", "ü", 0L, 0.0, 2.5, false)));

        ContractDescriptor read =
                ContractDescriptor.of(Description.parseFrom(sent.description().toByteArray()));

        assertThat(read.contract().signature()).isEqualTo(sent.contract().signature());
        assertThat(read.contract().rules()).isEqualTo(rules);
        assertThat(List.of(read.digest(), read.columnsDigest())).containsExactly(sent.digest(), sent.columnsDigest());
    }

    @Test
    void theOrderOfCategoriesChangesBothDigests() {
        ContractDescriptor one = describe(InputRules.CONVERT, new Column("a", List.of("x", "y")));
        ContractDescriptor other = describe(InputRules.CONVERT, new Column("a", List.of("y", "x")));

        assertThat(one.digest()).isNotEqualTo(other.digest());
        assertThat(one.columnsDigest()).isNotEqualTo(other.columnsDigest());
    }

    @Test
    void aContractWithAnUnknownTypeIsRefused() {
        Description description = Description.newBuilder()
                .addOutputs(Headers.Spec.newBuilder().setName("y").setType(99))
                .build();

        assertThatThrownBy(() -> ContractDescriptor.of(description))
                .isInstanceOf(Refusal.class)
                .hasMessageContaining("releases");
    }

    @Test
    void refusalsKeepTheirNames() {
        assertThat(Stream.of(Outcome.values())
                        .map(outcome -> Envelope.write(new Refusal(outcome, "")).getOutcome()))
                .containsExactlyInAnyOrder(
                        "OK",
                        "INVALID",
                        "NOT_FOUND",
                        "REJECTED",
                        "DEADLINE",
                        "CANCELLED",
                        "LOAD_FAILED",
                        "UNPLACEABLE",
                        "QUARANTINED",
                        "WORKER_LOST",
                        "RUNTIME_ERROR");
        assertThat(Stream.of(Refusal.Detail.values())
                        .map(detail -> Envelope.write(new Refusal(Outcome.INVALID, "", detail))
                                .getDetail()))
                .containsExactlyInAnyOrder(
                        "NONE", "TOO_LARGE", "TOO_SLOW", "CONFLICT", "UNAUTHENTICATED", "FORBIDDEN", "OVER_RATE");
    }

    @Test
    void theStatesInNoticesAndRecordsKeepTheirNames() {
        assertThat(Stream.of(ModelState.values()).map(ModelState::name))
                .contains("LOADING", "LOADED", "QUARANTINED", "LOAD_FAILED", "UNPLACEABLE");
    }

    @Test
    void anOpenContractKeepsItsContentType() {
        Signature open = new Signature(List.of(), List.of(), List.of(), true);
        ContractDescriptor sent =
                ContractDescriptor.of(new Contract(open, Map.of(), true, 0, InputRules.CONVERT, "pd"));

        Contract received = ContractDescriptor.of(sent.description()).contract();

        assertThat(received.signature()).isEqualTo(open);
        assertThat(received.contentType()).isEqualTo("pd");
    }

    @Test
    void aRefusalKeepsAllThatThisReleaseKnowsOfIt() {
        assertThat(read("INVALID", "TOO_LARGE")).containsExactly(Outcome.INVALID, Refusal.Detail.TOO_LARGE, "why");
        assertThat(read("INVALID", "UNKNOWN")).containsExactly(Outcome.INVALID, Refusal.Detail.NONE, "why");
        assertThat(read("UNKNOWN", "NONE")).containsExactly(Outcome.REJECTED, Refusal.Detail.NONE, "why");
    }

    @Test
    void stageTimesKeepTheirPlaces() {
        Timeline timeline = new Timeline(0);
        timeline.enter(Stage.LOAD_WAIT, 1);
        timeline.enter(Stage.BATCH_QUEUE, 3);
        timeline.enter(Stage.WORKER_QUEUE, 6);
        timeline.enter(Stage.COMPUTE, 10);
        timeline.enter(Stage.ENCODE, 16);
        timeline.advanceTo(23);

        assertThat(StageTimes.write(timeline).getStageNanosList()).containsExactly(1L, 2L, 3L, 4L, -1L, 6L, 7L);
    }

    @Test
    void aReplyMayHaveMoreOrFewerStages() {
        assertThat(readStages(1L, 2L, 3L, 4L, -1L, 6L, 7L, 8L)).containsExactly(2L, 3L, 4L, 6L, 85L);
        assertThat(readStages(1L, -1L, 3L)).containsExactly(0L, 3L, 0L, 0L, 97L);
    }

    @Test
    void replicasKeepTheirKeysAndValuesInEtcd() {
        ReplicaId replica = new ReplicaId("a", new VersionKey("team/m", "v1"));
        assertThat(replica.etcdKey()).isEqualTo("copies/a/v1/team/m");
        assertThat(ReplicaId.parse("copies/a/v1/team/m")).contains(replica);
        for (String value : List.of("LOADING 0", "LOADED c329f544bed37150", "QUARANTINED 0 it has crashed")) {
            assertThat(ClusterKeys.encode(ClusterKeys.decode(value))).isEqualTo(value);
        }
        assertThat(ClusterKeys.decode("UNKNOWN 1").getState()).isEqualTo(ReplicaRecord.State.LOADING);
    }

    private static ContractDescriptor describe(InputRules rules, Column... columns) {
        Signature signature = new Signature(
                List.of(new TensorSpec("x", DataType.FP32, null, false, List.of())),
                List.of(new TensorSpec("y", DataType.FP32, null, true, List.of())),
                List.of(columns));
        return ContractDescriptor.of(new Contract(signature, Map.of(), true, 0, rules));
    }

    private static List<Object> read(String outcome, String detail) {
        Refusal refusal = Envelope.read(Refused.newBuilder()
                .setOutcome(outcome)
                .setDetail(detail)
                .setMessage("why")
                .build());
        return List.of(refusal.outcome(), refusal.detail(), refusal.getMessage());
    }

    /** Divides 100 ns of transport by a reply, and returns the holder's four stages and the rest. */
    private static List<Long> readStages(Long... nanos) {
        Timeline timeline = new Timeline(0);
        timeline.enter(Stage.TRANSPORT, 0);
        timeline.advanceTo(100);
        StageTimes.read(
                ForwardReply.newBuilder().addAllStageNanos(List.of(nanos)).build(), timeline);
        return Stream.of(Stage.LOAD_WAIT, Stage.BATCH_QUEUE, Stage.WORKER_QUEUE, Stage.COMPUTE, Stage.TRANSPORT)
                .map(timeline::nanosIn)
                .toList();
    }
}
