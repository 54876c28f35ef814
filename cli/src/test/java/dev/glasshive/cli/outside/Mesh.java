package dev.glasshive.cli.outside;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.glasshive.cli.Glasshive;
import dev.glasshive.testing.Await;
import dev.glasshive.testing.Models;
import dev.glasshive.testing.Rest;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A cluster for tests: a real etcd, and nodes that are real processes. The model {@code mN} multiplies by N. */
final class Mesh implements AutoCloseable {
    static final String SECRET = "0123456789abcdef";

    final Path repository;
    final EtcdServer etcd;
    final Map<String, Glasshive> nodes = new ConcurrentSkipListMap<>();
    /** The repositories of the nodes that do not use the shared one, by id. */
    final Map<String, Object> repositories = new HashMap<>();

    final Map<String, String> variables = new HashMap<>(Map.of("GLASSHIVE_POLL_INTERVAL", "1s"));
    final List<Object> flags = new ArrayList<>();

    /** Only then is a request sent again if the node that runs it is lost. */
    boolean allHaveWorkers;

    private final List<Glasshive> started = new CopyOnWriteArrayList<>();

    Mesh(Path folder, int models) throws IOException {
        this(folder, models, new EtcdServer(folder, "http"));
    }

    Mesh(Path folder, int models, EtcdServer etcd) throws IOException {
        this.etcd = etcd;
        repository = Files.createDirectories(folder.resolve("models"));
        for (int i = 1; i <= models; i++) {
            Models.times(i).write(repository.resolve("m" + i + "/model.onnx"));
            Files.writeString(repository.resolve("m" + i + "/model.yaml"), "memory: 1m");
        }
        Path secret = Files.writeString(folder.resolve("secret"), SECRET + "\n");
        flags.addAll(List.of("--etcd", etcd.url, "--cluster-secret-file", secret, "--rpc-port", 0));
    }

    /**
     * Starts nodes in parallel, and returns when each knows all others. A node whose id starts with w has a worker
     * process.
     */
    Mesh start(String... ids) {
        CompletableFuture.allOf(Stream.of(ids)
                        .map(id -> CompletableFuture.runAsync(() -> launch(id), task -> new Thread(task).start()))
                        .toArray(CompletableFuture<?>[]::new))
                .join();
        awaitWhole();
        return this;
    }

    /**
     * As {@link #start}, with a large pinned model on every node, so that the leader finds the nodes even and moves
     * nothing.
     */
    void startLevel(String... ids) throws IOException {
        Models.times(1).write(repository.resolve("ballast/model.onnx"));
        Files.writeString(
                repository.resolve("ballast/model.yaml"), "pinned: true\nmemory: 500m\nreplicas: " + ids.length);
        start(ids);
        Await.value(() -> holders("ballast").size(), ids.length);
    }

    /** Waits until every node has reported all that has happened so far. The cluster must be idle. */
    void awaitReports() {
        ToDoubleFunction<Glasshive> reports =
                node -> node.ops().scrape().sum("glasshive_rpc_calls_total", "agent", "node-client");
        Map<Glasshive, Double> before =
                nodes.values().stream().collect(Collectors.toMap(node -> node, reports::applyAsDouble));
        before.forEach((node, count) -> Await.until(() -> reports.applyAsDouble(node), now -> now >= count + 4));
    }

    /** Waits until the nodes agree on the members, and a leader can give models to all of them. */
    void awaitWhole() {
        nodes.values()
                .forEach(node -> Await.value(
                        () -> node.ops()
                                .get("/api/v1/nodes")
                                .json()
                                .path("nodes")
                                .valueStream()
                                .filter(each -> each.path("etcd_reachable").asBoolean())
                                .map(each -> each.path("id").asText())
                                .toList(),
                        List.copyOf(nodes.keySet())));
        Await.value(() -> sum("glasshive_cluster_nodes_ready"), (double) nodes.size());
    }

    Glasshive node(String id) {
        return nodes.get(id);
    }

    Glasshive any() {
        return nodes.values().iterator().next();
    }

    String leader() {
        return Await.until(
                        () -> nodes.keySet().stream()
                                .filter(id -> node(id).ops().scrape().value("glasshive_node_leader") == 1)
                                .toList(),
                        leaders -> leaders.size() == 1)
                .get(0);
    }

    String otherThan(String... ids) {
        return nodes.keySet().stream()
                .filter(id -> !List.of(ids).contains(id))
                .findFirst()
                .orElseThrow();
    }

    double sum(String family, String... labels) {
        return nodes.values().stream()
                .mapToDouble(node -> node.ops().scrape().sum(family, labels))
                .sum();
    }

    /** Returns the nodes that have the model in memory. */
    List<String> holders(String model) {
        return any().ops()
                .get("/api/v1/models/" + model)
                .json()
                .path("nodes")
                .valueStream()
                .map(JsonNode::asText)
                .toList();
    }

    /** Waits until etcd lists exactly the replicas that the nodes hold. */
    void awaitAgreement() {
        Await.until(() -> List.of(recorded(), real()), both -> both.get(0).equals(both.get(1)));
    }

    static String row(int value) {
        return Rest.input("FP32", "[1,1]", "[" + value + "]");
    }

    @Override
    public void close() {
        started.forEach(Glasshive::close);
        etcd.close();
        started.forEach(node -> assertThat(node.program().output()).doesNotContain("unforeseen", "\tat "));
    }

    /** Starts a node and returns once it serves, whether or not the others know of it. */
    void launch(String id, Object... ownFlags) {
        List<Object> arguments = new ArrayList<>(List.of(
                "serve",
                repositories.getOrDefault(id, repository),
                "--node-id",
                id,
                "--state",
                repository.resolveSibling("state-" + id),
                "--workers",
                allHaveWorkers || id.startsWith("w") ? 1 : 0));
        arguments.addAll(flags);
        arguments.addAll(List.of(ownFlags));
        try {
            Glasshive node = Glasshive.start(variables, arguments.toArray());
            started.add(node);
            nodes.put(id, node);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private Set<String> recorded() throws IOException {
        String prefix = "/glasshive/cluster/copies/";
        return etcd.control("get", "--prefix", "--keys-only", prefix)
                .lines()
                .filter(line -> line.startsWith(prefix))
                .map(line -> line.substring(prefix.length()))
                .collect(Collectors.toCollection(TreeSet::new));
    }

    private Set<String> real() {
        Set<String> replicas = new TreeSet<>();
        nodes.forEach((id, node) -> node.ops().scrape().select("glasshive_model_memory_bytes").stream()
                .filter(sample -> sample.value() > 0)
                .forEach(sample -> replicas.add(id + "/" + sample.labels().get("version") + "/"
                        + sample.labels().get("model"))));
        return replicas;
    }
}
