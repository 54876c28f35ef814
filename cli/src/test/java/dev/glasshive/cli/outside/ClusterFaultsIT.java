package dev.glasshive.cli.outside;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.cli.Glasshive;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Rest;
import dev.glasshive.testing.TestFramework;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Faults in a cluster of three nodes under load. No request to a running node may fail. */
class ClusterFaultsIT {
    private static final int MODELS = 9;

    @TempDir
    Path folder;

    private Mesh mesh;

    @BeforeEach
    void start() throws IOException {
        mesh = new Mesh(folder, MODELS + 1);
        mesh.allHaveWorkers = true;
        mesh.startLevel("a", "b", "c");
    }

    @AfterEach
    void stop() {
        mesh.close();
    }

    @Test
    void aNodeIsKilledAndThenTheLeader() throws Exception {
        String leader = mesh.leader();
        String victim = mesh.otherThan(leader);
        String survivor = mesh.otherThan(leader, victim);
        try (MeshLoad load = new MeshLoad(mesh, MODELS, survivor);
                TestFramework stranded =
                        new TestFramework(mesh.node(victim).ops(), "'name':'team','failover_timeout_seconds':1")) {
            load.flow();
            assertThat(mesh.node(victim).ops().scrape().value("glasshive_models_loaded"))
                    .isGreaterThan(1);
            setVModel(victim, "first", 200);

            mesh.nodes.remove(victim).close();
            load.flow();
            assertThat(stranded.ended.join()).isFalse();
            mesh.start(victim);
            setVModel(leader, "second", 200);
            mesh.nodes.remove(leader).close();
            load.flow();
            mesh.awaitWhole();
            load.flow();

            load.finish(mesh);
        }
        mesh.awaitAgreement();
        for (Glasshive node : mesh.nodes.values()) {
            assertThat(node.ops().get("/api/v1/vmodels").json().findValuesAsText("name"))
                    .containsExactly("first", "second");
            Await.value(
                    () -> node.ops()
                            .get("/api/v1/frameworks")
                            .json()
                            .path("frameworks")
                            .size(),
                    0);
        }
    }

    @Test
    void aNodeIsFrozenAndThawedAndThenTheLeader() throws Exception {
        freezeAndThaw(mesh.otherThan(mesh.leader()));
        freezeAndThaw(mesh.leader());
    }

    private void freezeAndThaw(String frozen) throws Exception {
        String other = mesh.otherThan(frozen);
        try (MeshLoad load = new MeshLoad(mesh, MODELS, other, mesh.otherThan(frozen, other))) {
            load.flow();
            Glasshive node = mesh.nodes.remove(frozen);

            node.program().signal("STOP");
            assertThat(mesh.node(other).ops().get("/api/v1/models").json().path("unanswered_nodes"))
                    .hasToString("[\"" + frozen + "\"]");
            load.flow();
            mesh.awaitWhole();
            setVModel(other, "without-" + frozen, 200);
            node.program().signal("CONT");
            mesh.nodes.put(frozen, node);
            mesh.awaitWhole();
            load.flow();

            load.finish(mesh);
        }
        assertThat(mesh.leader()).isNotEqualTo(frozen);
        Await.value(
                () -> mesh.node(frozen)
                        .rest()
                        .infer("without-" + frozen, Mesh.row(3))
                        .data(),
                "[3.0]");
        mesh.awaitAgreement();
    }

    @Test
    void etcdIsStoppedAndRestarted() throws Exception {
        String cold = "m" + (MODELS + 1);
        try (MeshLoad load = new MeshLoad(mesh, MODELS, "a", "b")) {
            load.flow();
            setVModel("a", "before", 200);
            double loads = mesh.sum("glasshive_model_loads_total");

            mesh.etcd.close();
            Await.value(() -> mesh.sum("glasshive_node_etcd_reachable"), 0.0);
            load.flow();
            assertThat(mesh.sum("glasshive_model_loads_total")).isEqualTo(loads);
            assertThat(mesh.node("c").rest().infer(cold, Mesh.row(3)).data()).isEqualTo("[30.0]");
            assertThat(mesh.holders(cold)).containsExactly("c");
            assertThat(setVModel("b", "during", 503).error())
                    .startsWith("the change is refused: etcd (--etcd) is away");
            mesh.etcd.start();
            mesh.awaitWhole();
            load.flow();

            load.finish(mesh);
        }
        mesh.awaitAgreement();
        setVModel("c", "after", 200);
        mesh.nodes
                .values()
                .forEach(node -> Await.value(
                        () -> node.ops().get("/api/v1/vmodels").json().findValuesAsText("name"),
                        List.of("after", "before")));
    }

    @Test
    void leasesThatLapseMoveNothingAndAnEmptiedEtcdIsReported() throws Exception {
        try (MeshLoad load = new MeshLoad(mesh, MODELS, "a");
                TestFramework team =
                        new TestFramework(mesh.node("b").ops(), "'name':'team','failover_timeout_seconds':1")) {
            load.flow();
            double loads = mesh.sum("glasshive_model_loads_total");
            for (String lease :
                    mesh.etcd.control("lease", "list").lines().skip(1).toList()) {
                mesh.etcd.control("lease", "revoke", lease);
            }
            mesh.nodes.values().forEach(node -> node.program().awaitOutput("lease in etcd has lapsed"));
            mesh.awaitWhole();
            load.flow();

            load.finish(mesh);
            assertThat(mesh.sum("glasshive_model_loads_total")).isEqualTo(loads);
            team.must("RECONCILE", "");
        }
        mesh.etcd.close();
        Files.move(folder.resolve("etcd"), folder.resolve("lost"));
        mesh.etcd.start();

        mesh.node("a").program().awaitOutput("etcd has been emptied or restored");
        mesh.awaitWhole();
        mesh.awaitAgreement();
        setVModel("c", "after", 200);
    }

    private Rest.Reply setVModel(String node, String name, int status) {
        Rest.Reply reply = mesh.node(node).ops().send("PUT", "/api/v1/vmodels/" + name, Rest.json("{'target':'m1'}"));
        assertThat(reply.status()).as(reply::text).isEqualTo(status);
        return reply;
    }
}
