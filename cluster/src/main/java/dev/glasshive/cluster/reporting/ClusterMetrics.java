package dev.glasshive.cluster.reporting;

import dev.glasshive.cluster.etcd.Etcd;
import dev.glasshive.cluster.leader.ClusterTotals;
import dev.glasshive.cluster.leader.Leadership;
import dev.glasshive.core.observe.metrics.Telemetry;
import dev.glasshive.metrics.EntityKind;
import dev.glasshive.metrics.EnumCounter;
import dev.glasshive.metrics.Gauge;
import dev.glasshive.metrics.Scope;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.DoubleSupplier;
import java.util.function.Supplier;

/** The metric families of a node. Only the leader exports those that describe the whole cluster. */
public final class ClusterMetrics {
    private static final String CLUSTER_PREFIX = "glasshive_cluster_";

    private final EnumCounter<ForwardResult> forwards;
    private final Scope scope;

    public enum ForwardResult {
        ANSWERED,
        RETRIED
    }

    public ClusterMetrics(Telemetry telemetry, Leadership leadership, Etcd etcd) {
        EntityKind process = telemetry.registry().kind();
        Map<Gauge, DoubleSupplier> levels = new LinkedHashMap<>();
        forwards = process.enumCounter(
                "glasshive_node_forwards_total",
                "Times that a request was sent to another node.",
                "result",
                ForwardResult.class);
        levels.put(
                process.gauge("glasshive_node_leader", "1 on the cluster's leader."), () -> leadership.leads() ? 1 : 0);
        levels.put(
                process.gauge("glasshive_node_etcd_reachable", "0 while etcd does not answer this node."),
                () -> etcd.isReachable() ? 1 : 0);
        Supplier<ClusterTotals> totals = leadership::totals;
        levels.put(
                process.gauge(CLUSTER_PREFIX + "nodes", "Nodes that are members."),
                () -> totals.get().nodes());
        levels.put(
                process.gauge(CLUSTER_PREFIX + "nodes_ready", "Nodes that can be given models."),
                () -> totals.get().readyNodes());
        levels.put(process.gauge(CLUSTER_PREFIX + "memory_capacity_bytes", "The nodes' --memory, added up."), () ->
                (double) totals.get().capacityBytes());
        levels.put(process.gauge(CLUSTER_PREFIX + "memory_used_bytes", "What counts against that."), () ->
                (double) totals.get().usedBytes());
        levels.put(
                process.gauge(CLUSTER_PREFIX + "models_loaded", "Model versions that some node has in memory."),
                () -> totals.get().modelsLoaded());
        levels.put(
                process.gauge(CLUSTER_PREFIX + "copies", "Pairs of a model version and a node that holds it."),
                () -> totals.get().replicas());
        scope = process.open();
        levels.forEach((gauge, level) -> gauge.watch(scope, level));
        telemetry.joinCluster(
                CLUSTER_PREFIX, leadership::leads, () -> totals.get().modelsLoaded());
    }

    public void forwarded(ForwardResult result) {
        forwards.increment(scope, result);
    }
}
