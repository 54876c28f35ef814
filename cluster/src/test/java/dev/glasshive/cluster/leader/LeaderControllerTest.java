package dev.glasshive.cluster.leader;

import static dev.glasshive.cluster.leader.SimulatedCluster.model;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.cluster.wire.Key;
import dev.glasshive.cluster.wire.PlaceReply;
import dev.glasshive.cluster.wire.VersionFacts;
import dev.glasshive.metrics.Registry;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class LeaderControllerTest {
    private final Registry registry = Registry.builder().withoutThread().build();
    private final SimulatedCluster cluster = new SimulatedCluster(registry);

    @AfterEach
    void close() {
        registry.close();
    }

    @Test
    void nodesThatAskAtOnceShareOneReplica() {
        start(3, 100);
        List<CompletableFuture<PlaceReply>> replies =
                Stream.generate(() -> cluster.ask(model("m", 10))).limit(3).toList();
        cluster.settle();

        assertThat(holders("m")).hasSize(1);
        assertThat(replies)
                .map(reply -> reply.join().getNode())
                .containsOnly(holders("m").get(0));
    }

    @Test
    void aNodeThatCannotBeReachedIsPassedOverAndItsSpareReplicaGoesLater() {
        start(2, 100);
        String first = place(model("m", 10));
        CompletableFuture<PlaceReply> second = cluster.ask(model("m", 10), first);
        cluster.settle();

        assertThat(second.join().getNode()).isNotEmpty().isNotEqualTo(first);
        cluster.pass(25);
        assertThat(holders("m")).hasSize(2);
        cluster.pass(10);
        assertThat(holders("m")).hasSize(1);
    }

    @Test
    void replicasFollowPressureUpAndDownToTheReplicas() {
        start(4, 100);
        VersionFacts model = model("m", 10).toBuilder().setReplicas(2).build();
        place(model);
        cluster.pass(2);
        assertThat(holders("m")).hasSize(2);

        applyPressure(model, 2.5f, 20);
        assertThat(holders("m")).hasSize(3);
        applyPressure(model, 1, 60);
        assertThat(holders("m")).hasSize(3);
        applyPressure(model, 0, 35);
        assertThat(holders("m")).hasSize(2);
    }

    @Test
    void aPinnedReplicaStaysAndWhatCannotFitIsRefusedWithTheReason() {
        start(1, 100);
        place(model("pinned", 60).toBuilder().setPinned(true).build());
        CompletableFuture<PlaceReply> refused = cluster.ask(model("other", 60));
        cluster.pass(1);

        assertThat(refused.join().getUnplaceable()).contains("copies that must stay");
    }

    @Test
    void whatFitsNoUsableNodeDoesNotWaitForOneThatIsSilent() {
        start(2, 100);
        CompletableFuture<PlaceReply> refused = cluster.ask(model("huge", 200), "n0");
        cluster.settle();

        assertThat(refused.getNow(null).getUnplaceable()).contains("--memory is");
    }

    @Test
    void aLeavingNodeHandsOverOnlyWhatIsHotAndTheRestStaysPut() {
        start(1, 100);
        place(model("cold", 10));
        cluster.pass(301);
        place(model("hot", 10));
        cluster.nodes.get("n0").leaving = true;
        cluster.add("n1", 100);
        cluster.pass(3);

        assertThat(cluster.nodes.get("n1").held.keySet()).map(Key::getName).containsExactly("hot");
        assertThat(cluster.nodes.get("n0").handingOver).isZero();
    }

    @Test
    void aNewNodeIsFilledToItsShareAndThenNothingMoves() {
        start(2, 1000);
        IntStream.range(0, 60).forEach(i -> place(model("m" + i, 10)));
        cluster.add("new", 1000);
        cluster.pass(10);
        long records = cluster.records;
        cluster.pass(10);

        assertThat(cluster.nodes.get("new").held.size()).isBetween(17, 20);
        assertThat(cluster.totals().replicas()).isEqualTo(60);
        assertThat(cluster.records).isEqualTo(records);
    }

    @Test
    void aNewLeaderWritesOnlyWhatHasChanged() {
        start(3, 100);
        IntStream.range(0, 9).forEach(i -> place(model("m" + i, 10)));
        long records = cluster.records;
        cluster.elect();
        cluster.nodes.get("n0").load(model("unplaced", 10));
        cluster.pass(2);

        assertThat(cluster.records).isEqualTo(records + 1);
    }

    @Test
    void withNoNodeToChooseTheCallerLoadsItItself() {
        start(1, 100);
        cluster.nodes.get("n0").frozen = true;
        cluster.pass(6);

        assertThat(place(model("m", 10))).isEmpty();
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void afterAnyFaultsEveryCallerHasAnAnswerAndEtcdHasWhatTheNodesHave(int seed) {
        Random random = new Random(seed);
        List<CompletableFuture<PlaceReply>> replies = new ArrayList<>();
        start(3, 100);
        cluster.faults = () -> random.nextInt(15) == 0;
        for (int i = 0; i < 300; i++) {
            int number = random.nextInt(30);
            VersionFacts model = model("m" + number, 5 + number).toBuilder()
                    .setReplicas(number % 10 == 0 ? 2 : 1)
                    .build();
            String id = "n" + random.nextInt(4);
            SimulatedCluster.Node node = cluster.nodes.containsKey(id) ? cluster.nodes.get(id) : cluster.add(id, 100);
            switch (random.nextInt(24)) {
                case 0 -> cluster.remove(id);
                case 1 -> cluster.elect();
                case 2 -> node.frozen = !node.frozen;
                case 3 -> node.load(model);
                case 4 -> node.drop(model.getKey());
                case 5 -> node.use(model.getKey(), 3);
                case 6, 7, 8 -> cluster.pass(1);
                case 9 -> replies.add(cluster.ask(model, id));
                case 10, 11, 12, 13, 14, 15 -> cluster.step();
                default -> replies.add(cluster.ask(model));
            }
        }
        cluster.faults = () -> false;
        cluster.nodes.values().forEach(node -> node.frozen = false);
        cluster.pass(10);

        assertThat(replies).allMatch(CompletableFuture::isDone);
        cluster.etcd.values().removeIf(Map::isEmpty);
        assertThat(cluster.nodes.keySet()).containsAll(cluster.etcd.keySet());
        cluster.nodes.forEach((id, node) -> {
            assertThat(cluster.etcd.getOrDefault(id, Map.of()).keySet()).isEqualTo(node.held.keySet());
            assertThat(node.bytes()).isLessThanOrEqualTo(100);
        });
        assertThat(cluster.totals().usedBytes())
                .isEqualTo(cluster.nodes.values().stream()
                        .mapToLong(SimulatedCluster.Node::bytes)
                        .sum());
    }

    static IntStream seeds() {
        return IntStream.range(0, 100);
    }

    private void start(int nodes, long capacity) {
        IntStream.range(0, nodes).forEach(i -> cluster.add("n" + i, capacity));
        cluster.pass(1);
    }

    private String place(VersionFacts model) {
        CompletableFuture<PlaceReply> reply = cluster.ask(model);
        cluster.settle();
        return reply.getNow(null).getNode();
    }

    /** Spreads this much pressure over the model's replicas. */
    private void applyPressure(VersionFacts model, float pressure, int seconds) {
        for (int i = 0; i < seconds; i++) {
            List<String> holders = holders(model.getKey().getName());
            holders.forEach(id -> cluster.nodes.get(id).use(model.getKey(), pressure / holders.size()));
            cluster.pass(1);
        }
    }

    private List<String> holders(String name) {
        return cluster.nodes.values().stream()
                .filter(node -> node.held.containsKey(model(name, 0).getKey()))
                .map(node -> node.id)
                .toList();
    }
}
