package dev.glasshive.cli.outside;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.Empty;
import dev.glasshive.cli.ReleasedState;
import dev.glasshive.cluster.protocol.Envelope;
import dev.glasshive.cluster.protocol.NodeMethod;
import dev.glasshive.cluster.wire.Key;
import dev.glasshive.cluster.wire.Notice;
import dev.glasshive.cluster.wire.Notices;
import dev.glasshive.cluster.wire.ReplicaCommand;
import dev.glasshive.common.SystemTimers;
import dev.glasshive.common.Threads;
import dev.glasshive.metrics.Registry;
import dev.glasshive.rpc.Agent;
import dev.glasshive.rpc.Credentials;
import dev.glasshive.rpc.Message;
import dev.glasshive.rpc.Peer;
import dev.glasshive.rpc.RpcException;
import dev.glasshive.rpc.RpcMetrics;
import dev.glasshive.rpc.Transport;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Rest;
import dev.glasshive.worker.link.Link;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a node meets in a rolling upgrade: the keys of an earlier release, and the messages of a later one. */
class ClusterUpgradeIT {
    private static final Key M1 = Key.newBuilder().setName("m1").setVersion("1").build();
    private static final long TIMEOUT_NANOS = TimeUnit.SECONDS.toNanos(20);

    @TempDir
    Path folder;

    @Test
    void theKeysOfTheLastReleaseAreReadWholeAndCanBeChanged() throws IOException {
        try (Mesh mesh = new Mesh(folder, 0)) {
            ReleasedState.writeModels(mesh.repository);
            List<String> lines = Files.readAllLines(ReleasedState.FOLDER.resolve("etcd.txt"));
            for (int i = 0; i < lines.size(); i += 2) {
                mesh.etcd.control("put", lines.get(i), lines.get(i + 1));
            }
            mesh.start("a");

            ReleasedState.assertIntact(mesh.node("a"));
            // Nodes forward to each other only if they compute the same digest of a contract.
            Await.value(() -> mesh.etcd.control("get", lines.get(0)).lines().toList(), lines.subList(0, 2));
            ReleasedState.change(
                    mesh.node("a"),
                    "31f66e54-31b4-4ea8-b1d8-68ad29afd75b",
                    "88809cf505c3bc47076411c522a71fbaae6239fe457ae81c");
            ReleasedState.assertChanged(mesh.start("b").node("b"));
        }
    }

    @Test
    void aMethodACommandAndANoticeOfALaterReleaseChangeNothing() throws IOException {
        try (Mesh mesh = new Mesh(folder, 1);
                SystemTimers timers = new SystemTimers();
                Registry registry = Registry.builder().withoutThread().build();
                Transport transport = Transport.start(1, Threads.named("test"));
                Agent agent = Link.agent("later", 0, 1 << 20, transport, timers, new RpcMetrics(registry, 1, 1))) {
            Rest ops = mesh.start("a").node("a").ops();
            assertThat(mesh.node("a").rest().infer("m1", Mesh.row(1)).data()).isEqualTo("[1.0]");
            int port = Rest.parse(mesh.etcd.control("get", "--print-value-only", "/glasshive/cluster/nodes/a"))
                    .path("port")
                    .asInt();
            Peer node = agent.require(new Credentials(Mesh.SECRET.getBytes(UTF_8), Optional.empty()))
                    .connect("a", new InetSocketAddress("127.0.0.1", port))
                    .join();

            assertThatThrownBy(node.call(99, Message.EMPTY, TIMEOUT_NANOS).reply()::join)
                    .hasCauseInstanceOf(RpcException.class);
            Message command = Message.of(ReplicaCommand.newBuilder()
                    .setKey(M1)
                    .setActionValue(99)
                    .build()
                    .toByteArray());
            Envelope.open(
                    node.call(NodeMethod.COMMAND.wireNumber(), command, TIMEOUT_NANOS)
                            .reply()
                            .join(),
                    Empty.parser());
            Notices batch = Notices.newBuilder()
                    .addNotices(Notice.newBuilder().setKey(M1).setKindValue(99).setReason("of an unknown kind"))
                    .addNotices(Notice.newBuilder()
                            .setKey(M1)
                            .setKind(Notice.Kind.EVICTED)
                            .setReason("of a known kind"))
                    .build();
            mesh.etcd.control(
                    "put",
                    "/glasshive/cluster/notices/later",
                    Base64.getEncoder().encodeToString(batch.toByteArray()));

            assertThat(Await.until(
                            () -> ops.get("/api/v1/events").text(), events -> events.contains("of a known kind")))
                    .doesNotContain("of an unknown kind");
            assertThat(mesh.holders("m1")).containsExactly("a");
        }
    }
}
