package dev.glasshive.core.observe.diagnosis;

import dev.glasshive.cluster.wire.Testimony;
import dev.glasshive.core.execution.queue.QueueBlocker;
import dev.glasshive.core.model.placement.PlacementHistory;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.history.ModelStats;
import dev.glasshive.core.observe.history.RequestSamples;
import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.core.observe.history.WindowStats;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;

/** All nodes' testimonies about one model, added up. Outside a cluster there is one, whose node has no name. */
public final class ClusterModelStats {
    private static final int MAX_EXAMPLES = 5;

    private final Map<String, Testimony> byNode;
    /** This node's clock, against which the ages are read. */
    private final int second;

    private final long epochMillis;

    /** One node's entry in the model's history. */
    public record Entry(String node, PlacementHistory.Event event) {}

    ClusterModelStats(Map<String, Testimony> byNode, int second, long epochMillis) {
        this.byNode = byNode;
        this.second = second;
        this.epochMillis = epochMillis;
    }

    /** Since each node started. */
    public long requests(Outcome outcome) {
        return all().filter(said -> outcome.ordinal() < said.getRequestsCount())
                .mapToLong(said -> said.getRequests(outcome.ordinal()))
                .sum();
    }

    public double secondsIn(Stage stage) {
        return all().filter(said -> stage.ordinal() < said.getStageSecondsCount())
                .mapToDouble(said -> said.getStageSeconds(stage.ordinal()))
                .sum();
    }

    /** By node. */
    public Map<String, Testimony.Held> copiesOf(String version) {
        Map<String, Testimony.Held> copies = new LinkedHashMap<>();
        byNode.forEach((node, said) -> said.getCopiesList().stream()
                .filter(copy -> copy.getVersion().equals(version))
                .forEach(copy -> copies.put(node, copy)));
        return copies;
    }

    /** The last of all nodes' entries, the oldest first. */
    public List<Entry> history() {
        List<Entry> entries = new ArrayList<>();
        byNode.forEach((node, said) -> said.getHistoryList()
                .forEach(event -> entries.add(new Entry(
                        node,
                        new PlacementHistory.Event(
                                epochMillis - event.getAgeMillis(),
                                PlacementHistory.Kind.valueOf(event.getKind()),
                                event.getVersion(),
                                event.getWorker(),
                                event.getReason(),
                                event.getForModel())))));
        if (byNode.size() > 1) {
            entries.sort(Comparator.comparingLong(entry -> entry.event.epochMillis()));
        }
        return entries.subList(Math.max(0, entries.size() - PlacementHistory.MAX_EVENTS), entries.size());
    }

    ModelStats.Review review() {
        WindowStats now = new WindowStats();
        WindowStats before = new WindowStats();
        all().forEach(said -> {
            now.add(said.getNow().getFigures());
            before.add(said.getBefore());
        });
        List<RequestSamples.Failed> failed = all().flatMap(said -> said.getFailedList().stream())
                .map(example -> new RequestSamples.Failed(
                        second - example.getAgeSeconds(),
                        example.getId(),
                        Outcome.valueOf(example.getOutcome()),
                        example.getError()))
                .sorted(Comparator.comparingInt(RequestSamples.Failed::second))
                .toList();
        return new ModelStats.Review(
                now,
                before,
                all().flatMap(said -> said.getSlowList().stream())
                        .map(this::slow)
                        .sorted(Comparator.comparingDouble(RequestSamples.Slow::seconds)
                                .reversed())
                        .limit(MAX_EXAMPLES)
                        .toList(),
                failed.subList(Math.max(0, failed.size() - MAX_EXAMPLES), failed.size()),
                Optional.empty(),
                points());
    }

    /** The first that any node has. */
    Optional<String> first(Function<Testimony, String> text) {
        return all().map(text).filter(found -> !found.isEmpty()).findFirst();
    }

    /** Of the node with a copy that has the most requests waiting. */
    Optional<QueueBlocker> holdUp() {
        return all().filter(said -> said.getCopiesCount() > 0)
                .max(Comparator.comparingInt(said -> said.getNow().getWaiting()))
                .map(said -> new QueueBlocker(
                        said.getDelayed(), Optional.of(said.getSlotHolder()).filter(name -> !name.isEmpty())));
    }

    int waiting() {
        return all().mapToInt(said -> said.getNow().getWaiting()).sum();
    }

    long oldestWaitNanos() {
        return all().mapToLong(said -> said.getNow().getOldestWaitNanos()).max().orElse(0);
    }

    private Stream<Testimony> all() {
        return byNode.values().stream();
    }

    private RequestSamples.Slow slow(Testimony.Example example) {
        Map<Stage, Double> stages = new EnumMap<>(Stage.class);
        Stream.of(Stage.values())
                .limit(example.getStageSecondsCount())
                .forEach(stage -> stages.put(stage, (double) example.getStageSeconds(stage.ordinal())));
        return new RequestSamples.Slow(second - example.getAgeSeconds(), example.getId(), example.getSeconds(), stages);
    }

    /** Each node divides the hour in its own way, so several nodes' spans go into common ones, which grow with their age. */
    private List<ModelStats.Point> points() {
        Map<Integer, ModelStats.Point> byEnd = new TreeMap<>();
        all().flatMap(said -> said.getSpansList().stream()).forEach(span -> {
            int length = byNode.size() == 1
                    ? span.getSeconds()
                    : Math.max(2, Integer.highestOneBit(span.getAgeSeconds()) / 4);
            int end = second - (byNode.size() == 1 ? span.getAgeSeconds() : span.getAgeSeconds() / length * length);
            byEnd.computeIfAbsent(end, unused -> new ModelStats.Point(end - length + 1, end, new WindowStats()))
                    .figures()
                    .add(span.getFigures());
        });
        return List.copyOf(byEnd.values());
    }
}
