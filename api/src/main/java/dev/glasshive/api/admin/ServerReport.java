package dev.glasshive.api.admin;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.ALWAYS;
import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_EMPTY;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.databind.util.RawValue;
import dev.glasshive.api.service.InferenceService;
import dev.glasshive.common.Json;
import dev.glasshive.common.Text;
import dev.glasshive.core.execution.WorkerPool;
import dev.glasshive.core.execution.WorkerStatus;
import dev.glasshive.core.execution.Workers;
import dev.glasshive.core.model.catalog.Catalog;
import dev.glasshive.core.model.catalog.RepositoryWatch;
import dev.glasshive.core.model.placement.ScheduledPlacement;
import dev.glasshive.core.observe.diagnosis.Incident;
import dev.glasshive.core.observe.diagnosis.NodeSummary;
import dev.glasshive.core.observe.diagnosis.PeerQuery;
import dev.glasshive.core.repository.ModelSource;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** Makes the reports on the whole server or cluster: its status, its workers and its nodes. */
public record ServerReport(
        Workers workers,
        ScheduledPlacement placement,
        RepositoryWatch repository,
        Catalog catalog,
        InferenceService service,
        PeerQuery peers) {
    private static final int MAX_NAMES = 100;

    /** The readiness and the repository's error are this node's. Requests, bytes and the scheduler are summed over all. */
    private record Overview(
            String version,
            boolean ready,
            @JsonInclude(NON_EMPTY) String reason,
            long requestsOutstanding,
            long bufferedBytes,
            Map<String, Long> scheduler,
            int models,
            long memoryUsedBytes,
            long memoryExcessBytes,
            long memoryCapacityBytes,
            @JsonInclude(NON_EMPTY) String repositoryError,
            List<RawValue> workers,
            @JsonInclude(NON_EMPTY) String node,
            @JsonInclude(NON_EMPTY) List<Record> nodes,
            List<IncidentReport.Row> incidents) {}

    private record WorkerList(List<RawValue> workers) {}

    /** What a worker measures of itself is as old as its last heartbeat. */
    private record WorkerRow(
            int id,
            @JsonInclude(NON_EMPTY) String node,
            @JsonInclude(NON_EMPTY) String runtime,
            @JsonInclude(NON_EMPTY) String interpreter,
            @JsonInclude(ALWAYS) @Nullable Long pid,
            String state,
            int models,
            List<String> modelNames,
            int queueDepth,
            int localQueueDepth,
            long rssBytes,
            double cpuSeconds,
            double gcPauseSeconds,
            long restarts,
            @JsonInclude(NON_EMPTY) String lastExit,
            Map<String, Number> agent) {}

    private record NodeList(List<Record> nodes) {}

    private record NodeRow(
            String id,
            String state,
            @JsonInclude(NON_EMPTY) String reason,
            @JsonInclude(NON_EMPTY) String repositoryError,
            String address,
            boolean leader,
            boolean etcdReachable,
            boolean etcdFull,
            int modelsLoaded,
            long requestsOutstanding,
            long memoryUsedBytes,
            long memoryCapacityBytes) {}

    private record UnreachableNodeRow(String id, String state) {}

    NodeSummary localSummary() {
        return new NodeSummary(
                peers.role(),
                service.notReady().orElse(""),
                repository.fault(),
                service.calls().outstanding(),
                service.calls().budget().used(),
                placement.usedBytes(),
                placement.capacityBytes(),
                placement.figures(),
                workers.statuses().stream()
                        .map(worker -> Json.text(workerRow(worker)))
                        .toList());
    }

    Record status(PeerQuery.Answers<NodeSummary> answers, List<Incident> ongoing) {
        NodeSummary local = localSummary();
        Map<String, NodeSummary> all = byNode(local, answers);
        Map<String, Long> scheduler = new LinkedHashMap<>(local.scheduler());
        scheduler.replaceAll((name, own) -> sum(all, node -> node.scheduler().getOrDefault(name, 0L)));
        long excess = requireNonNull(scheduler.remove(ScheduledPlacement.EXCESS_FIGURE));
        return new Overview(
                InferenceService.serverVersion(),
                local.notReady().isEmpty(),
                local.notReady(),
                sum(all, NodeSummary::requestsOutstanding),
                sum(all, NodeSummary::bufferedBytes),
                scheduler,
                catalog.modelCount(),
                sum(all, NodeSummary::memoryUsedBytes),
                excess,
                sum(all, NodeSummary::memoryCapacityBytes),
                local.repositoryError(),
                workerRows(all),
                peers.nodeId(),
                nodeRows(all, answers.unanswered()),
                IncidentReport.rows(ongoing));
    }

    Record workerList(PeerQuery.Answers<NodeSummary> answers) {
        return new WorkerList(workerRows(byNode(localSummary(), answers)));
    }

    Record nodeList(PeerQuery.Answers<NodeSummary> answers) {
        return new NodeList(nodeRows(byNode(localSummary(), answers), answers.unanswered()));
    }

    private Map<String, NodeSummary> byNode(NodeSummary local, PeerQuery.Answers<NodeSummary> answers) {
        Map<String, NodeSummary> all = new TreeMap<>(answers.byNode());
        all.put(peers.nodeId(), local);
        return all;
    }

    private static long sum(Map<String, NodeSummary> all, ToLongFunction<NodeSummary> value) {
        return all.values().stream().mapToLong(value).sum();
    }

    private static List<RawValue> workerRows(Map<String, NodeSummary> all) {
        return all.values().stream()
                .flatMap(node -> node.workersJson().stream())
                .map(RawValue::new)
                .toList();
    }

    /** A server that is alone lists no nodes. */
    private List<Record> nodeRows(Map<String, NodeSummary> all, List<String> unanswered) {
        List<Record> rows = new ArrayList<>();
        if (!peers.nodeId().isEmpty()) {
            all.forEach((id, node) -> rows.add(nodeRow(id, node)));
            unanswered.forEach(id -> rows.add(new UnreachableNodeRow(id, "unreachable")));
        }
        return rows;
    }

    private static NodeRow nodeRow(String id, NodeSummary node) {
        NodeSummary.ClusterRole role = node.role();
        return new NodeRow(
                id,
                role.leaving() ? "leaving" : node.notReady().isEmpty() ? "ready" : "not_ready",
                node.notReady(),
                node.repositoryError(),
                role.address(),
                role.leader(),
                role.etcdReachable(),
                role.etcdFull(),
                role.modelsLoaded(),
                node.requestsOutstanding(),
                node.memoryUsedBytes(),
                node.memoryCapacityBytes());
    }

    private WorkerRow workerRow(WorkerStatus worker) {
        WorkerStatus.ProcessStats stats = worker.stats();
        // Whole numbers are written without a fraction.
        Map<String, Number> agent = new LinkedHashMap<>(stats.agent());
        agent.replaceAll((name, value) -> value.doubleValue() % 1 == 0 ? (Number) value.longValue() : value);
        return new WorkerRow(
                worker.id(),
                peers.nodeId(),
                worker.pool().map(WorkerPool::runtime).orElse(""),
                worker.pool().map(pool -> pool.interpreter().toString()).orElse(""),
                worker.pid().isPresent() ? worker.pid().getAsLong() : null,
                Text.lowerCase(worker.state()),
                worker.models().size(),
                worker.models().stream()
                        .map(ModelSource::name)
                        .distinct()
                        .limit(MAX_NAMES)
                        .toList(),
                worker.queued(),
                stats.localQueue(),
                stats.rssBytes(),
                stats.cpuSeconds(),
                stats.gcPauseSeconds(),
                worker.restarts(),
                worker.lastExit(),
                agent);
    }
}
