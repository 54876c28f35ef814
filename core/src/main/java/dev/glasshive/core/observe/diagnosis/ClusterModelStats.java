package dev.glasshive.core.observe.diagnosis;

import dev.glasshive.core.execution.queue.QueueBlocker;
import dev.glasshive.core.model.placement.PlacementHistory;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.history.ModelStats;
import dev.glasshive.core.observe.history.RequestSamples;
import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.core.observe.history.StepStats;
import dev.glasshive.core.observe.history.VersionHistory;
import dev.glasshive.core.observe.history.WindowStats;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The sum of all nodes' statistics of one model. A server that is alone counts as one node with an empty id. */
public final class ClusterModelStats {
    private static final int MAX_SAMPLES = 5;

    private final Map<String, NodeModelStats> byNode;
    private final ModelStats.Snapshot recent;

    /** An event of the model's placement history, and the node on which it happened. */
    public record NodeEvent(String node, PlacementHistory.Event event) {}

    ClusterModelStats(Map<String, NodeModelStats> byNode, int currentSecond) {
        this.byNode = byNode;
        this.recent = sum(nodes().map(NodeModelStats::recent).toList(), currentSecond);
    }

    public ModelStats.Snapshot recent() {
        return recent;
    }

    public long requests(Outcome outcome) {
        return nodes().mapToLong(node -> node.requests().getOrDefault(outcome, 0L))
                .sum();
    }

    public double secondsIn(Stage stage) {
        return nodes().mapToDouble(node -> node.stageSeconds().getOrDefault(stage, 0.0))
                .sum();
    }

    /** Returns the sums of a pipeline's steps. A node whose pipeline has another number of steps is left out. */
    public List<StepStats.Sums> steps(int count) {
        return IntStream.range(0, count)
                .mapToObj(step -> nodes().filter(node -> node.steps().size() == count)
                        .map(node -> node.steps().get(step))
                        .reduce(StepStats.Sums.NONE, StepStats.Sums::plus))
                .toList();
    }

    /** Returns the replicas of a version by node id, this node's first. */
    public Map<String, NodeModelStats.LoadedVersion> replicasOf(String version) {
        Map<String, NodeModelStats.LoadedVersion> replicas = new LinkedHashMap<>();
        byNode.forEach((id, node) -> node.replicas().stream()
                .filter(replica -> replica.version().equals(version))
                .forEach(replica -> replicas.put(id, replica)));
        return replicas;
    }

    /** Returns the latest events of all nodes, oldest first. */
    public List<NodeEvent> history() {
        List<NodeEvent> events = new ArrayList<>();
        byNode.forEach((id, node) -> node.history().forEach(event -> events.add(new NodeEvent(id, event))));
        if (byNode.size() > 1) {
            events.sort(Comparator.comparingLong(entry -> entry.event.epochMillis()));
        }
        return last(PlacementHistory.MAX_EVENTS, events);
    }

    /** Returns the first node's text that is not empty. */
    Optional<String> first(Function<NodeModelStats, String> text) {
        return nodes().map(text).filter(found -> !found.isEmpty()).findFirst();
    }

    /** Returns what blocks the longest queue among the nodes that have a replica, or empty if none has one. */
    Optional<QueueBlocker> blocker() {
        return nodes().filter(node -> !node.replicas().isEmpty())
                .max(Comparator.comparingInt(node -> node.gauges().waiting()))
                .map(NodeModelStats::blocker);
    }

    ModelGauges gauges() {
        return nodes().map(NodeModelStats::gauges).reduce(ModelGauges::plus).orElseThrow();
    }

    private Stream<NodeModelStats> nodes() {
        return byNode.values().stream();
    }

    private static ModelStats.Snapshot sum(List<ModelStats.Snapshot> nodes, int currentSecond) {
        WindowStats now = new WindowStats();
        WindowStats before = new WindowStats();
        List<RequestSamples.Slow> slow = new ArrayList<>();
        List<RequestSamples.Failed> failed = new ArrayList<>();
        Map<Integer, ModelStats.Span> spansByEnd = new TreeMap<>();
        Map<List<Object>, VersionHistory> versions = new LinkedHashMap<>();
        for (ModelStats.Snapshot node : nodes) {
            node.versions()
                    .forEach(version -> versions.merge(
                            List.of(version.label(), version.replaced()), version, VersionHistory::plus));
            now.add(node.now());
            before.add(node.before());
            slow.addAll(node.slow());
            failed.addAll(node.failed());
            for (ModelStats.Span span : node.spans()) {
                // Each node divides the hour in its own way, so a cluster uses common spans that grow with their age.
                int age = currentSecond - span.lastSecond();
                int length = nodes.size() == 1 ? span.seconds() : Math.max(2, Integer.highestOneBit(age) / 4);
                int end = nodes.size() == 1 ? span.lastSecond() : currentSecond - age / length * length;
                spansByEnd
                        .computeIfAbsent(end, unused -> new ModelStats.Span(end - length + 1, end, new WindowStats()))
                        .stats()
                        .add(span.stats());
            }
        }
        slow.sort(Comparator.comparingDouble(RequestSamples.Slow::seconds).reversed());
        failed.sort(Comparator.comparingInt(RequestSamples.Failed::second));
        return new ModelStats.Snapshot(
                now,
                before,
                slow.stream().limit(MAX_SAMPLES).toList(),
                last(MAX_SAMPLES, failed),
                List.copyOf(spansByEnd.values()),
                versions.values().stream()
                        .sorted(Comparator.comparingInt(VersionHistory::firstSecond))
                        .toList());
    }

    private static <T> List<T> last(int count, List<T> items) {
        return items.subList(Math.max(0, items.size() - count), items.size());
    }
}
