package dev.glasshive.cluster;

import dev.glasshive.cluster.leader.ClusterTotals;
import dev.glasshive.core.observe.metrics.Telemetry;
import dev.glasshive.metrics.EntityKind;
import dev.glasshive.metrics.EnumCounter;
import dev.glasshive.metrics.Gauge;
import dev.glasshive.metrics.Scope;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.DoubleSupplier;
import java.util.function.Supplier;

/** The families of a node. Those of the whole cluster are shown by the leader alone. */
final class ClusterMetrics {
    private static final String WHOLE = "glasshive_cluster_";

    private final EnumCounter<Forward> forwards;
    private final Scope scope;

    /** What has come of sending a request to another node. */
    enum Forward {
        ANSWERED,
        RETRIED
    }

    ClusterMetrics(Telemetry telemetry, Node node) {
        EntityKind process = telemetry.registry().kind();
        Map<Gauge, DoubleSupplier> levels = new LinkedHashMap<>();
        forwards = process.enumCounter(
                "glasshive_node_forwards_total",
                "Times that a request was sent to another node.",
                "result",
                Forward.class);
        levels.put(process.gauge("glasshive_node_leader", "1 on the cluster's leader."), () -> node.leads() ? 1 : 0);
        levels.put(
                process.gauge("glasshive_node_etcd_reachable", "0 while etcd does not answer this node."),
                () -> node.etcd.isReachable() ? 1 : 0);
        Supplier<ClusterTotals> totals = node.leadership::totals;
        levels.put(
                process.gauge(WHOLE + "nodes", "Nodes that are members."),
                () -> totals.get().nodes());
        levels.put(
                process.gauge(WHOLE + "nodes_ready", "Nodes that can be given models."),
                () -> totals.get().readyNodes());
        levels.put(process.gauge(WHOLE + "memory_capacity_bytes", "The nodes' --memory, added up."), () ->
                (double) totals.get().capacityBytes());
        levels.put(process.gauge(WHOLE + "memory_used_bytes", "What counts against that."), () ->
                (double) totals.get().usedBytes());
        levels.put(
                process.gauge(WHOLE + "models_loaded", "Model versions that some node has in memory."),
                () -> totals.get().modelsLoaded());
        levels.put(
                process.gauge(WHOLE + "copies", "Pairs of a model version and a node that holds it."),
                () -> totals.get().copies());
        scope = process.open();
        levels.forEach((gauge, level) -> gauge.watch(scope, level));
        telemetry.joinCluster(WHOLE, node::leads, () -> totals.get().modelsLoaded());
    }

    void forwarded(Forward result) {
        forwards.increment(scope, result);
    }
}
