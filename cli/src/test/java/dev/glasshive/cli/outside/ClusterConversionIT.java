package dev.glasshive.cli.outside;

import static dev.glasshive.testing.Rest.json;
import static dev.glasshive.testing.Tensors.shape;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.cluster.protocol.Envelope;
import dev.glasshive.cluster.protocol.NodeMethod;
import dev.glasshive.cluster.wire.ForwardReply;
import dev.glasshive.cluster.wire.ForwardRequest;
import dev.glasshive.cluster.wire.Key;
import dev.glasshive.common.SystemTimers;
import dev.glasshive.common.Threads;
import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Tensor;
import dev.glasshive.metrics.Registry;
import dev.glasshive.rpc.Agent;
import dev.glasshive.rpc.Credentials;
import dev.glasshive.rpc.Message;
import dev.glasshive.rpc.Peer;
import dev.glasshive.rpc.RpcMetrics;
import dev.glasshive.rpc.Transport;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import dev.glasshive.worker.link.Link;
import dev.glasshive.worker.link.Wire;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The node that receives a request converts it, by what the model's holder has told it. */
class ClusterConversionIT {
    private static final List<String> NODES = List.of("a", "b");
    private static final long TIMEOUT_NANOS = TimeUnit.SECONDS.toNanos(20);

    /** A LightGBM model that gives 1 for the category at position 0, and 2 for any other. */
    private static final String FOREST = """
            tree
            version=v4
            num_class=1
            num_tree_per_iteration=1
            label_index=0
            max_feature_idx=1
            objective=regression
            feature_names=city age
            feature_infos=0:1 [0:99]

            Tree=0
            num_leaves=2
            num_cat=1
            split_feature=0
            threshold=0
            decision_type=1
            left_child=-1
            right_child=-2
            leaf_value=1 2
            cat_boundaries=0 1
            cat_threshold=1
            is_linear=0
            shrinkage=1

            end of trees

            pandas_categorical:[%s]
            """;

    private static final String COLUMNS = "'inputs':[{'name':'age','datatype':'INT64','shape':[2],'data':[31,58]},"
            + "{'name':'city','datatype':'BYTES','shape':[2],'data':['Oslo','Rome']}]";

    @TempDir
    static Path folder;

    private static Mesh mesh;

    @BeforeAll
    static void start() throws IOException {
        mesh = new Mesh(folder, 1);
        writeForest("changing", "['Oslo','Rome']");
        writeForest("steady", "['Oslo','Rome']");
        Models.times(2).write(mesh.repository.resolve("frames/model.onnx"));
        Files.writeString(
                mesh.repository.resolve("frames/model-settings.json"),
                json("{'name':'frames','parameters':{'content_type':'pd'}}"));
        mesh.startLevel("a", "b");
    }

    @AfterAll
    static void stop() {
        mesh.close();
    }

    @Test
    void everyNodeFollowsAChangeOfCategories() throws IOException {
        assertAllAnswer("changing", json("{" + COLUMNS + "}"), "[1.0,2.0]");

        writeForest("changing", "['Rome','Oslo']");

        assertAllAnswer("changing", json("{" + COLUMNS + "}"), "[2.0,1.0]");
    }

    @Test
    void everyNodeFollowsAChangeToStrictInputs() throws IOException {
        String body = Rest.input("INT64", "[1]", "[3]");
        assertAllAnswer("m1", body, "[3.0]");

        Files.writeString(mesh.repository.resolve("m1/model.yaml"), "memory: 1m\ninputs: strict");

        assertAllAnswer("m1", body, "400 {\"error\":\"input 'x': expected datatype FP32, found 'INT64'\"}");
    }

    @Test
    void everyNodeKnowsTheContentTypeOfTheSettings() {
        String body = json("{" + COLUMNS.replace("BYTES", "FP64").replace("'Oslo','Rome'", "1,2") + "}");

        assertAllAnswer("frames", body, "[62.0,2.0,116.0,4.0]");
    }

    /** A second attempt is served whatever the sender's contract was, unless that had other categories. */
    @Test
    void aHolderRefusesAMatrixOfOtherCategoriesAndTakesOneFromANodeThatKnowsOfNone() throws IOException {
        assertAllAnswer("steady", json("{" + COLUMNS + "}"), "[1.0,2.0]");
        String holder = mesh.holders("steady").get(0);
        String input = mesh.any()
                .rest()
                .get("/v2/models/steady")
                .json()
                .at("/inputs/0/name")
                .asText();
        int port = Rest.parse(mesh.etcd.control("get", "--print-value-only", "/glasshive/cluster/nodes/" + holder))
                .path("port")
                .asInt();
        try (SystemTimers timers = new SystemTimers();
                Registry registry = Registry.builder().withoutThread().build();
                Transport transport = Transport.start(1, Threads.named("test"));
                Agent agent = Link.agent("other", 0, 1 << 20, transport, timers, new RpcMetrics(registry, 1, 1))) {
            Peer node = agent.require(new Credentials(Mesh.SECRET.getBytes(UTF_8), Optional.empty()))
                    .connect(holder, new InetSocketAddress("127.0.0.1", port))
                    .join();
            Tensor matrix = new Tensor(input, DataType.FP64, shape(1, 2), ByteBuffer.allocate(16));

            assertThat(forwardAgain(node, matrix, 42).getRefused().getMessage()).contains("columns or categories");
            assertThat(forwardAgain(node, matrix, 0).getOutputsCount()).isOne();
        }
    }

    private static ForwardReply forwardAgain(Peer node, Tensor matrix, long columnsDigest) {
        ForwardRequest header = ForwardRequest.newBuilder()
                .setKey(Key.newBuilder().setName("steady").setVersion("1"))
                .setRetry(true)
                .setColumns(columnsDigest)
                .setTimeoutNanos(TIMEOUT_NANOS)
                .addInputs(Wire.headOf(matrix))
                .build();
        Message reply = node.call(NodeMethod.INFER.wireNumber(), Wire.message(header, List.of(matrix)), TIMEOUT_NANOS)
                .reply()
                .join();
        return Envelope.parse(reply, 0, ForwardReply.parser());
    }

    /** Only one node holds the model, so the other has forwarded its request. */
    private static void assertAllAnswer(String model, String body, String expected) {
        NODES.forEach(
                id -> Await.value(() -> mesh.node(id).rest().infer(model, body).data(), expected));
        Await.value(() -> mesh.holders(model).size(), 1);
    }

    private static void writeForest(String name, String categories) throws IOException {
        Path file = Files.createDirectories(mesh.repository.resolve(name)).resolve("model.txt");
        Files.writeString(file, FOREST.formatted(json(categories)));
    }
}
