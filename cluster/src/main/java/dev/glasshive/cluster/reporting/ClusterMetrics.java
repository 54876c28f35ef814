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
import java.util.List;
import java.util.Map;
import java.util.function.DoubleSupplier;
import java.util.function.IntSupplier;
import java.util.function.ToDoubleFunction;

/** The metric families of a node. Only the leader exports those that describe the whole cluster. */
public final class ClusterMetrics {
    private static final String CLUSTER_PREFIX = "glasshive_cluster_";
    private static final List<Total> TOTALS = List.of(
            new Total("nodes", "Nodes that are members.", ClusterTotals::nodes),
            new Total("nodes_ready", "Nodes that can be given models.", ClusterTotals::readyNodes),
            new Total("memory_capacity_bytes", "The nodes' --memory, added up.", ClusterTotals::capacityBytes),
            new Total("memory_used_bytes", "What counts against that.", ClusterTotals::usedBytes),
            new Total("models_loaded", "Model versions that some node has in memory.", ClusterTotals::modelsLoaded),
            new Total("copies", "Pairs of a model version and a node that holds it.", ClusterTotals::replicas));

    private final EnumCounter<ForwardResult> forwards;
    private final Scope scope;

    private record Total(String name, String help, ToDoubleFunction<ClusterTotals> value) {}

    public enum ForwardResult {
        ANSWERED,
        RETRIED
    }

    public ClusterMetrics(Telemetry telemetry, Leadership leadership, Etcd etcd, IntSupplier differing) {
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
                process.gauge("glasshive_node_etcd_reachable", "0 while etcd does not answer this node, or is full."),
                () -> etcd.isWritable() ? 1 : 0);
        levels.put(
                process.gauge("glasshive_node_etcd_full", "1 while etcd is at its quota."),
                () -> etcd.isFull() ? 1 : 0);
        levels.put(
                process.gauge(
                        "glasshive_node_versions_differing",
                        "Model versions whose files differ from those of another node."),
                differing::getAsInt);
        for (Total total : TOTALS) {
            levels.put(
                    process.gauge(CLUSTER_PREFIX + total.name, total.help),
                    () -> total.value.applyAsDouble(leadership.totals()));
        }
        scope = process.open();
        levels.forEach((gauge, level) -> gauge.watch(scope, level));
        telemetry.joinCluster(
                CLUSTER_PREFIX, leadership::leads, () -> leadership.totals().modelsLoaded());
    }

    public void forwarded(ForwardResult result) {
        forwards.increment(scope, result);
    }
}
