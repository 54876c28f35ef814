package dev.glasshive.cli.outside;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.glasshive.cli.Glasshive;
import dev.glasshive.cli.Program;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import io.netty.pkitesting.CertificateBuilder;
import io.netty.pkitesting.X509Bundle;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Nodes that are added and stopped, and replicas that follow memory and load. */
class ClusterGrowthIT {
    @TempDir
    Path folder;

    @Test
    void aNewNodeTakesLoadAndALeavingOneHandsItsModelsOver() throws Exception {
        try (Mesh mesh = new Mesh(folder, 6).start("a")) {
            IntStream.rangeClosed(1, 6).forEach(i -> mesh.node("a").rest().infer("m" + i, Mesh.row(1)));
            mesh.start("b");
            Await.value(
                    () -> mesh.nodes.values().stream()
                            .map(node -> node.ops().scrape().value("glasshive_models_loaded"))
                            .toList(),
                    List.of(3.0, 3.0));

            try (MeshLoad load = new MeshLoad(mesh, 6, "b")) {
                load.flow();
                double waited =
                        mesh.node("b").ops().scrape().sum("glasshive_model_stage_seconds_total", "stage", "load_wait");
                Program leaving = mesh.nodes.remove("a").program();
                leaving.terminate();

                assertThat(leaving.awaitExit()).isZero();
                assertThat(leaving.output()).contains("other nodes have loaded this one's hot models");
                assertThat(mesh.node("b").ops().scrape().value("glasshive_models_loaded"))
                        .isEqualTo(6);
                load.flow();
                load.finish(mesh);
                assertThat(mesh.node("b")
                                .ops()
                                .scrape()
                                .sum("glasshive_model_stage_seconds_total", "stage", "load_wait"))
                        .isEqualTo(waited);
            }
            mesh.awaitWhole();
            mesh.awaitAgreement();
        }
    }

    @Test
    void capacityIsTheSumTheOldestReplicaAnywhereGoesAndAHotModelGainsOne() throws IOException {
        try (Mesh mesh = new Mesh(folder, 5)) {
            for (int i = 1; i <= 5; i++) {
                Files.writeString(mesh.repository.resolve("m" + i + "/model.yaml"), "memory: 400m");
            }
            Models.looping().write(mesh.repository.resolve("hot.onnx"));
            mesh.flags.addAll(List.of("--memory", "1g", "--threads", 1));
            Rest rest = mesh.start("a", "b").node("a").rest();

            rest.infer("m1", Mesh.row(1));
            mesh.awaitReports();
            IntStream.rangeClosed(2, 4)
                    .forEach(i -> assertThat(rest.infer("m" + i, Mesh.row(1)).status())
                            .isEqualTo(200));
            assertThat(mesh.sum("glasshive_models_loaded")).isEqualTo(4);
            assertThat(rest.infer("m5", Mesh.row(1)).data()).isEqualTo("[5.0]");
            assertThat(IntStream.rangeClosed(1, 5)
                            .mapToObj(i -> mesh.holders("m" + i).size()))
                    .containsExactly(0, 1, 1, 1, 1);
            for (Glasshive node : mesh.nodes.values()) {
                Await.until(
                        () -> node.ops().get("/api/v1/events?model=m1").text(),
                        events -> events.contains("\"for_model\":\"m5\""));
            }

            Await.value(
                    () -> {
                        rest.infer("hot", Rest.input("INT64", "[1]", "[100000]"));
                        return mesh.holders("hot");
                    },
                    List.of("a", "b"));
        }
    }

    @Test
    void aNodeWithBadFilesFailsNoRequestAndAnInputThatCrashesOneWorkerCrashesNoOther() throws IOException {
        try (Mesh mesh = new Mesh(folder, 4)) {
            Path damaged = folder.resolve("damaged");
            for (Path repository : List.of(mesh.repository, damaged)) {
                Models.negating().write(repository.resolve("fragile/model.onnx"));
                Files.writeString(repository.resolve("fragile/model.yaml"), "replicas: 2");
            }
            for (int i = 1; i <= 4; i++) {
                Files.writeString(
                        Files.createDirectories(damaged.resolve("m" + i)).resolve("model.onnx"), "cut short");
            }
            mesh.repositories.put("w2", damaged);
            mesh.start("w1", "w2");
            for (int i = 1; i <= 4; i++) {
                assertThat(mesh.node("w1").rest().infer("m" + i, Mesh.row(1)).data())
                        .isEqualTo("[" + i + ".0]");
            }
            // The load may have just failed on that node, which may not know of the other node's replica yet.
            Await.value(() -> mesh.node("w2").rest().infer("m4", Mesh.row(1)).data(), "[4.0]");

            mesh.node("w1").rest().infer("fragile", Rest.input("INT64", "[1]", "[1]"));
            Await.value(() -> mesh.holders("fragile").size(), 2);
            String deadly = Rest.input("INT64", "[1]", "[" + Long.MIN_VALUE + "]");
            assumeTrue(System.getProperty("os.arch").equals("amd64"), "the division traps only on x86");
            assertThat(mesh.node("w1").rest().infer("fragile", deadly).error()).contains("takes its worker down");
            Await.until(() -> mesh.etcd.control("get", "/glasshive/cluster/notices/w1"), notices -> !notices.isBlank());
            assertThat(mesh.node("w2").rest().infer("fragile", deadly).error()).contains("has crashed a worker");
            assertThat(mesh.node("w2").ops().scrape().sum("glasshive_worker_restarts_total"))
                    .isZero();
        }
    }

    @Test
    void aNodeThatLagsKeepsServingAndWhatAnotherHasMissedIsSaid() throws IOException {
        try (Mesh mesh = new Mesh(folder, 2)) {
            Models.times(1).write(folder.resolve("lagging/m1/model.onnx"));
            mesh.repositories.put("b", folder.resolve("lagging"));
            mesh.launch("a", "--poll-interval", 0);
            mesh.launch("b", "--memory", "64k");
            mesh.awaitWhole();
            Glasshive a = mesh.node("a");
            Glasshive b = mesh.node("b");

            for (String target : List.of("m1", "m2")) {
                a.ops().send("PUT", "/api/v1/vmodels/v", Rest.json("{'target':'" + target + "'}"));
                Await.value(
                        () -> b.ops()
                                .get("/api/v1/vmodels/v")
                                .json()
                                .path("active")
                                .asText(),
                        target);
                assertThat(b.rest().infer("v", Mesh.row(3)).data()).isEqualTo("[3.0]");
            }
            Models.times(2).write(folder.resolve("lagging/m2/model.onnx"));
            Await.value(() -> b.rest().infer("v", Mesh.row(3)).data(), "[6.0]");

            b.program().signal("STOP");
            assertThat(a.rest().post("/v2/repository/models/m1/load", "").error())
                    .contains("the node 'b' does not answer");
            b.program().signal("CONT");
            mesh.awaitWhole();
            a.program().terminate();
            a.program().awaitOutput("no other node could take 2 hot models");
        }
    }

    @Test
    void aLeaderThatNobodyCanReachResigns() throws IOException {
        try (Mesh mesh = new Mesh(folder, 1)) {
            mesh.launch("a", "--advertise-host", "127.0.0.2");
            mesh.launch("b");

            mesh.node("a").program().awaitOutput("gives up the leadership");
            Await.value(mesh::leader, "b");
        }
    }

    @Test
    void etcdTakesTlsAndAPasswordAndTheLinkTakesTls() throws Exception {
        X509Bundle authority = new CertificateBuilder()
                .subject("CN=authority")
                .setIsCertificateAuthority(true)
                .buildSelfSigned();
        X509Bundle issued = new CertificateBuilder()
                .subject("CN=node")
                .addSanIpAddress("127.0.0.1")
                .buildIssuedBy(authority);
        Path ca = Files.writeString(folder.resolve("ca"), authority.getCertificatePEM());
        Path cert = Files.writeString(folder.resolve("cert"), issued.getCertificatePEM());
        Path key = Files.writeString(folder.resolve("key"), issued.getPrivateKeyPEM());
        Path password = Files.writeString(folder.resolve("password"), "pa55\r\n");
        EtcdServer etcd = new EtcdServer(
                folder, "https", "--cert-file", cert, "--key-file", key, "--trusted-ca-file", ca, "--client-cert-auth");
        try (Mesh mesh = new Mesh(folder, 2, etcd)) {
            for (String command : List.of(
                    "user add root:r00t",
                    "user add hive:pa55",
                    "role add hive",
                    "role grant-permission hive --prefix readwrite /glasshive/",
                    "user grant-role hive hive",
                    "auth enable")) {
                etcd.control(Stream.concat(
                                Stream.of("--cacert", ca, "--cert", cert, "--key", key), Stream.of(command.split(" ")))
                        .toArray());
            }
            mesh.flags.addAll(List.of(
                    "--etcd-ca",
                    ca,
                    "--etcd-cert",
                    cert,
                    "--etcd-key",
                    key,
                    "--cluster-tls-cert",
                    cert,
                    "--cluster-tls-key",
                    key));
            assertThat(Glasshive.outputOf(
                            2,
                            Stream.concat(Stream.of("serve", mesh.repository), mesh.flags.stream())
                                    .toArray()))
                    .contains("etcd (--etcd) refuses", "permission denied");
            mesh.flags.addAll(List.of("--etcd-user", "hive", "--etcd-password-file", password));

            mesh.start("a", "b");
            for (Glasshive node : mesh.nodes.values()) {
                assertThat(node.rest().infer("m2", Mesh.row(3)).data()).isEqualTo("[6.0]");
            }
            assertThat(mesh.sum("glasshive_node_forwards_total")).isOne();

            // A restarted etcd has forgotten the tokens that it gave out.
            etcd.close();
            etcd.start();
            Await.value(
                    () -> mesh.node("a")
                            .ops()
                            .send("PUT", "/api/v1/vmodels/v", Rest.json("{'target':'m2'}"))
                            .status(),
                    200);
            Await.value(() -> mesh.node("b").rest().infer("v", Mesh.row(3)).data(), "[6.0]");
        }
    }
}
