package dev.glasshive.api.admin;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.glasshive.api.service.InferenceService;
import dev.glasshive.cluster.wire.NodeStatus;
import dev.glasshive.common.Json;
import dev.glasshive.common.Text;
import dev.glasshive.core.execution.WorkerStatus;
import dev.glasshive.core.execution.Workers;
import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.model.catalog.RepositoryWatch;
import dev.glasshive.core.model.placement.Placement;
import dev.glasshive.core.observe.diagnosis.PeerQuery;
import dev.glasshive.core.repository.ModelSource;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.ToLongFunction;

/** The server, or the cluster, as a whole. What a worker measures of itself is as of its last pulse. */
public record ServerReport(
        Workers workers,
        Placement placement,
        RepositoryWatch repository,
        Catalog catalog,
        InferenceService service,
        PeerQuery colleagues) {
    private static final int MAX_NAMES = 100;

    NodeStatus own() {
        NodeStatus.Builder status = colleagues
                .status()
                .setNotReady(service.notReady().orElse(""))
                .setRepositoryError(repository.fault())
                .setRequestsOutstanding(service.calls().outstanding())
                .setBufferedBytes(service.calls().budget().used())
                .setMemoryUsedBytes(placement.usedBytes())
                .setMemoryCapacityBytes(placement.capacityBytes())
                .putAllScheduler(placement.figures());
        workers.statuses().forEach(worker -> status.addWorkersJson(Json.text(json -> writeWorker(json, worker))));
        return status.build();
    }

    /** Readiness is this node's, and the figures are all nodes'. */
    void writeAll(JsonGenerator json, PeerQuery.Answers others) throws IOException {
        NodeStatus own = own();
        Map<String, NodeStatus> all = all(own, others);
        json.writeStringField("version", InferenceService.serverVersion());
        json.writeBooleanField("ready", own.getNotReady().isEmpty());
        Json.unlessEmpty(json, "reason", own.getNotReady());
        json.writeNumberField("requests_outstanding", sum(all, NodeStatus::getRequestsOutstanding));
        json.writeNumberField("buffered_bytes", sum(all, NodeStatus::getBufferedBytes));
        json.writeObjectFieldStart("scheduler");
        for (String figure : own.getSchedulerMap().keySet()) {
            json.writeNumberField(figure, sum(all, node -> node.getSchedulerOrDefault(figure, 0)));
        }
        json.writeEndObject();
        json.writeNumberField("models", catalog.modelCount());
        json.writeNumberField("memory_used_bytes", sum(all, NodeStatus::getMemoryUsedBytes));
        json.writeNumberField("memory_capacity_bytes", sum(all, NodeStatus::getMemoryCapacityBytes));
        Json.unlessEmpty(json, "repository_error", own.getRepositoryError());
        writeWorkers(json, all);
        if (colleagues.isCluster()) {
            json.writeStringField("node", colleagues.nodeId());
            writeNodes(json, all, others.silent());
        }
    }

    void writeWorkers(JsonGenerator json, PeerQuery.Answers others) throws IOException {
        writeWorkers(json, all(own(), others));
    }

    /** There are none outside a cluster. */
    void writeNodes(JsonGenerator json, PeerQuery.Answers others) throws IOException {
        writeNodes(json, colleagues.isCluster() ? all(own(), others) : Map.of(), others.silent());
    }

    private Map<String, NodeStatus> all(NodeStatus own, PeerQuery.Answers others) {
        Map<String, NodeStatus> all = new TreeMap<>(Map.of(colleagues.nodeId(), own));
        others.byNode().forEach((node, answer) -> all.put(node, answer.getStatus()));
        return all;
    }

    private static long sum(Map<String, NodeStatus> all, ToLongFunction<NodeStatus> figure) {
        return all.values().stream().mapToLong(figure).sum();
    }

    private static void writeWorkers(JsonGenerator json, Map<String, NodeStatus> all) throws IOException {
        json.writeArrayFieldStart("workers");
        for (NodeStatus node : all.values()) {
            for (String worker : node.getWorkersJsonList()) {
                json.writeRawValue(worker);
            }
        }
        json.writeEndArray();
    }

    private static void writeNodes(JsonGenerator json, Map<String, NodeStatus> all, List<String> silent)
            throws IOException {
        json.writeArrayFieldStart("nodes");
        for (Map.Entry<String, NodeStatus> entry : all.entrySet()) {
            NodeStatus node = entry.getValue();
            json.writeStartObject();
            json.writeStringField("id", entry.getKey());
            json.writeStringField(
                    "state", node.getLeaving() ? "leaving" : node.getNotReady().isEmpty() ? "ready" : "not_ready");
            Json.unlessEmpty(json, "reason", node.getNotReady());
            Json.unlessEmpty(json, "repository_error", node.getRepositoryError());
            json.writeStringField("address", node.getAddress());
            json.writeBooleanField("leader", node.getLeader());
            json.writeBooleanField("etcd_reachable", node.getEtcdReachable());
            json.writeNumberField("models_loaded", node.getModelsLoaded());
            json.writeNumberField("requests_outstanding", node.getRequestsOutstanding());
            json.writeNumberField("memory_used_bytes", node.getMemoryUsedBytes());
            json.writeNumberField("memory_capacity_bytes", node.getMemoryCapacityBytes());
            json.writeEndObject();
        }
        for (String id : silent) {
            json.writeStartObject();
            json.writeStringField("id", id);
            json.writeStringField("state", "unreachable");
            json.writeEndObject();
        }
        json.writeEndArray();
    }

    private void writeWorker(JsonGenerator json, WorkerStatus worker) throws IOException {
        WorkerStatus.Vitals vitals = worker.vitals();
        json.writeNumberField("id", worker.id());
        Json.unlessEmpty(json, "node", colleagues.nodeId());
        json.writeObjectField("pid", worker.pid().isPresent() ? worker.pid().getAsLong() : null);
        json.writeStringField("state", Text.lowerCase(worker.state()));
        json.writeNumberField("models", worker.models().size());
        Json.field(
                json,
                "model_names",
                Json.array(worker.models().stream()
                        .map(ModelSource::name)
                        .distinct()
                        .limit(MAX_NAMES)
                        .toList()));
        json.writeNumberField("queue_depth", worker.queued());
        json.writeNumberField("local_queue_depth", vitals.localQueue());
        json.writeNumberField("rss_bytes", vitals.rssBytes());
        json.writeNumberField("cpu_seconds", vitals.cpuSeconds());
        json.writeNumberField("gc_pause_seconds", vitals.gcPauseSeconds());
        json.writeNumberField("restarts", worker.restarts());
        Json.unlessEmpty(json, "last_exit", worker.lastExit());
        json.writeObjectFieldStart("agent");
        for (Map.Entry<String, Double> figure : vitals.agent().entrySet()) {
            double value = figure.getValue();
            json.writeObjectField(figure.getKey(), value == Math.rint(value) ? (Object) (long) value : (Object) value);
        }
        json.writeEndObject();
    }
}
