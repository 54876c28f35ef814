package dev.glasshive.cli.outside;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.cli.Glasshive;
import dev.glasshive.cli.Program;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Rest;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** An etcd that is partly cut off, restored or full. */
class EtcdFaultsIT {
    @TempDir
    Path folder;

    @Test
    void changesGoOnWhileTheMemberThatANodeUsesIsCutOffFromTheOthers() throws IOException {
        try (EtcdMembers etcd = new EtcdMembers(folder);
                Mesh mesh = new Mesh(folder, 2, etcd.members.get(0))) {
            mesh.flags.set(1, etcd.urls());
            mesh.start("a");
            EtcdServer used = Await.until(
                            () -> etcd.members.stream()
                                    .filter(EtcdServer::isWatched)
                                    .toList(),
                            found -> found.size() == 1)
                    .get(0);
            EtcdServer other = etcd.members.get(etcd.members.get(0) == used ? 1 : 0);
            String otherId = other.control("endpoint", "status").split(", ")[1];
            Program.outputOf("etcdctl", "--endpoints", etcd.urls(), "move-leader", otherId);

            etcd.cutOff(used);

            for (int i = 0; i < 30; i++) {
                setVModel(mesh.node("a"), "v" + i, "m1", 200);
            }
            assertThat(mesh.start("b")
                            .node("b")
                            .ops()
                            .get("/api/v1/vmodels")
                            .json()
                            .findValues("name"))
                    .hasSize(30);
            setVModel(mesh.node("b"), "v0", "m2", 200);
            awaitAnswer(mesh.node("a"), "v0", "[2.0]");
        }
    }

    @Test
    void aRestoreIsNoticedThoughOthersHaveWrittenSince() throws IOException {
        try (Mesh mesh = new Mesh(folder, 3)) {
            Glasshive node = mesh.start("a").node("a");
            setVModel(node, "v", "m1", 200);
            mesh.etcd.control("snapshot", "save", folder.resolve("snapshot"));
            setVModel(node, "v", "m2", 200);
            setVModel(node, "lost", "m2", 200);
            awaitAnswer(node, "v", "[2.0]");

            node.program().signal("STOP");
            mesh.etcd.restore(folder.resolve("snapshot"));
            for (int i = 0; i < 30; i++) {
                mesh.etcd.control("put", "/other/" + i, "x");
            }
            node.program().signal("CONT");

            awaitAnswer(node, "v", "[1.0]");
            assertThat(node.rest().infer("lost", Mesh.row(1)).status()).isEqualTo(404);
            assertThat(node.program().output()).contains("etcd has been emptied or restored");
            setVModel(node, "v", "m3", 200);
            awaitAnswer(mesh.start("b").node("b"), "v", "[3.0]");
        }
    }

    @Test
    void aNodeThatHasLostEtcdCatchesUpFromAnotherAndAllServeWhenEtcdGoes() throws IOException {
        try (Mesh mesh = new Mesh(folder, 2);
                FaultProxy proxy = new FaultProxy(URI.create(mesh.etcd.url).getPort())) {
            mesh.start("a");
            mesh.flags.set(1, "http://127.0.0.1:" + proxy.port());
            Glasshive cut = mesh.start("b").node("b");
            setVModel(cut, "v", "m1", 200);
            setVModel(cut, "gone", "m1", 200);
            awaitAnswer(cut, "v", "[1.0]");

            proxy.gate = new CompletableFuture<>();
            // This change waits for etcd, and holds the state's lock meanwhile.
            CompletableFuture<?> stuck = CompletableFuture.runAsync(() -> setVModel(cut, "refused", "m2", 503));
            setVModel(mesh.node("a"), "v", "m2", 200);
            mesh.node("a").ops().send("DELETE", "/api/v1/vmodels/gone", "");
            Await.value(
                    () -> mesh.node("a")
                            .rest()
                            .post("/v2/repository/models/m1/unload", "")
                            .status(),
                    200);

            awaitAnswer(cut, "v", "[2.0]");
            Await.until(() -> cut.rest().infer("m1", Mesh.row(1)).text(), reply -> reply.contains("unloaded"));
            assertThat(cut.rest().infer("gone", Mesh.row(1)).status()).isEqualTo(404);
            stuck.join();
            proxy.gate.complete(true);
            mesh.awaitWhole();
            setVModel(cut, "after", "m2", 200);
            assertThat(cut.program().output()).doesNotContain("restored");

            mesh.etcd.close();
            Await.value(() -> mesh.sum("glasshive_node_etcd_reachable"), 0.0);
            for (Glasshive node : mesh.nodes.values()) {
                assertThat(node.rest().get("/v2/health/ready").status()).isEqualTo(200);
                awaitAnswer(node, "after", "[2.0]");
            }
        }
    }

    @Test
    void aNodeThatIsCutOffDuringARestoreFollowsTheRestoredStateAndCannotUndoIt() throws IOException {
        try (Mesh mesh = new Mesh(folder, 2);
                FaultProxy proxy = new FaultProxy(URI.create(mesh.etcd.url).getPort())) {
            Glasshive node = mesh.start("a").node("a");
            mesh.flags.set(1, "http://127.0.0.1:" + proxy.port());
            Glasshive cut = mesh.start("b").node("b");
            setVModel(node, "v", "m1", 200);
            mesh.etcd.control("snapshot", "save", folder.resolve("snapshot"));
            IntStream.range(0, 30).forEach(i -> setVModel(node, "v" + i, "m1", 200));
            setVModel(cut, "v", "m2", 200);

            proxy.gate = new CompletableFuture<>();
            mesh.etcd.restore(folder.resolve("snapshot"));
            node.program().awaitOutput("etcd has been emptied or restored");

            for (Glasshive each : List.of(cut, node)) {
                Await.value(() -> each.ops().get("/api/v1/vmodels").json().findValuesAsText("target"), List.of("m1"));
            }
            setVModel(node, "after", "m2", 200);
            awaitAnswer(cut, "after", "[2.0]");
        }
    }

    @Test
    void aNodeThatIsThawedNeverAnswersByAVModelsOldTarget() throws IOException {
        try (Mesh mesh = new Mesh(folder, 2)) {
            Glasshive other = mesh.start("a").node("a");
            Glasshive node = mesh.start("b").node("b");
            setVModel(node, "v", "m1", 200);
            awaitAnswer(node, "v", "[1.0]");
            awaitAnswer(node, "m2", "[2.0]");
            node.program().signal("STOP");
            Await.value(() -> mesh.etcd.control("get", "/glasshive/cluster/nodes/b"), "");
            // The lease may have been renewed a second before the freeze. A further one outlasts that second.
            mesh.etcd.control("lease", "grant", 2);
            Await.until(() -> mesh.etcd.control("lease", "list"), leases -> leases.startsWith("found 1 "));
            setVModel(other, "v", "m2", 200);
            awaitAnswer(other, "v", "[2.0]");
            CompletableFuture<Rest.Reply> first = node.rest().inferLater("v", Mesh.row(1));

            node.program().signal("CONT");

            assertThat(first.join().text()).containsAnyOf("stood still", "[2.0]");
            awaitAnswer(node, "v", "[2.0]");
        }
    }

    @Test
    void aFullEtcdIsReportedAndNodesStillStart() throws IOException {
        try (Mesh mesh = new Mesh(folder, 2, new EtcdServer(folder, "http", "--quota-backend-bytes", 1 << 20))) {
            Glasshive first = mesh.start("a").node("a");
            setVModel(first, "v", "m2", 200);
            Rest etcd = new Rest(URI.create(mesh.etcd.url).getPort());
            String filler = Rest.json("{'key':'eA==','value':'" + "eHh4".repeat(50_000) + "'}");
            Await.until(() -> etcd.post("/v3/kv/put", filler).text(), reply -> reply.contains("space exceeded"));

            Await.value(() -> mesh.sum("glasshive_node_etcd_full"), 1.0);
            assertThat(mesh.sum("glasshive_node_etcd_reachable")).isZero();
            assertThat(first.program().output()).contains("ERROR etcd (--etcd) is at its quota");
            assertThat(setVModel(first, "w", "m1", 503).error()).contains("cannot be saved", "quota");
            mesh.launch("b");
            awaitAnswer(mesh.node("b"), "v", "[2.0]");
            awaitAnswer(mesh.node("b"), "m1", "[1.0]");
            assertThat(Glasshive.outputOf(
                            0,
                            "status",
                            "--url",
                            "http://127.0.0.1:" + mesh.node("b").port("metrics")))
                    .contains("full");

            String revision = Rest.parse(mesh.etcd.control("del", "x", "-w", "json"))
                    .at("/header/revision")
                    .asText();
            mesh.etcd.control("compact", "--physical", revision);
            mesh.etcd.control("defrag");
            mesh.etcd.control("alarm", "disarm");
            mesh.awaitWhole();
            setVModel(mesh.node("b"), "w", "m1", 200);
        }
    }

    private static Rest.Reply setVModel(Glasshive node, String name, String target, int status) {
        Rest.Reply reply = node.ops().send("PUT", "/api/v1/vmodels/" + name, Rest.json("{'target':'" + target + "'}"));
        assertThat(reply.status()).as(reply::text).isEqualTo(status);
        return reply;
    }

    private static void awaitAnswer(Glasshive node, String name, String data) {
        Await.until(() -> node.rest().infer(name, Mesh.row(1)).text(), reply -> reply.contains(data));
    }
}
