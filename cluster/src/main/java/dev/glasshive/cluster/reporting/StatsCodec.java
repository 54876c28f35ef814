package dev.glasshive.cluster.reporting;

import com.google.protobuf.ByteString;
import dev.glasshive.cluster.protocol.Envelope;
import dev.glasshive.cluster.protocol.StageTimes;
import dev.glasshive.cluster.wire.ModelDetail;
import dev.glasshive.cluster.wire.ModelSummary;
import dev.glasshive.cluster.wire.NodeStatus;
import dev.glasshive.cluster.wire.TrendStep;
import dev.glasshive.common.Text;
import dev.glasshive.core.execution.queue.QueueBlocker;
import dev.glasshive.core.model.placement.PlacementHistory;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.diagnosis.ModelGauges;
import dev.glasshive.core.observe.diagnosis.NodeModelStats;
import dev.glasshive.core.observe.diagnosis.NodeSummary;
import dev.glasshive.core.observe.diagnosis.PeerQuery.ModelUsage;
import dev.glasshive.core.observe.history.ModelStats;
import dev.glasshive.core.observe.history.PackedStats;
import dev.glasshive.core.observe.history.RequestSamples;
import dev.glasshive.core.observe.history.ServerTrend;
import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.core.observe.history.StepStats;
import dev.glasshive.core.observe.history.VersionHistory;
import dev.glasshive.core.observe.history.WindowStats;
import dev.glasshive.core.repository.Repository;
import dev.glasshive.worker.host.Runtimes;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Converts the reports' records to and from the messages between nodes. The nodes' clocks differ, so times travel as ages.
 * Whatever a later release may add, such as a stage or the name of an outcome, is skipped.
 *
 * @param second the current second of this node's histories
 * @param epochMillis the current time on this node
 * @param forFirstRelease whether the reader fails on figures that came after the first release
 */
record StatsCodec(int second, long epochMillis, boolean forFirstRelease) {
    private static final List<Outcome> OUTCOMES = Stream.of(Outcome.values())
            .sorted(Comparator.comparingInt(Outcome::wireNumber))
            .toList();

    static NodeStatus encode(NodeSummary node) {
        return NodeStatus.newBuilder()
                .setAddress(node.role().address())
                .setLeader(node.role().leader())
                .setLeaving(node.role().leaving())
                .setEtcdReachable(node.role().etcdReachable())
                .setEtcdFull(node.role().etcdFull())
                .setModelsLoaded(node.role().modelsLoaded())
                .setNotReady(node.notReady())
                .setRepositoryError(node.repositoryError())
                .setRequestsOutstanding(node.requestsOutstanding())
                .setBufferedBytes(node.bufferedBytes())
                .setMemoryUsedBytes(node.memoryUsedBytes())
                .setMemoryCapacityBytes(node.memoryCapacityBytes())
                .putAllScheduler(node.scheduler())
                .addAllWorkersJson(node.workersJson())
                .build();
    }

    static NodeSummary decode(NodeStatus node) {
        return new NodeSummary(
                new NodeSummary.ClusterRole(
                        node.getAddress(),
                        node.getLeader(),
                        node.getLeaving(),
                        node.getEtcdReachable(),
                        node.getEtcdFull(),
                        node.getModelsLoaded()),
                node.getNotReady(),
                node.getRepositoryError(),
                node.getRequestsOutstanding(),
                node.getBufferedBytes(),
                node.getMemoryUsedBytes(),
                node.getMemoryCapacityBytes(),
                node.getSchedulerMap(),
                node.getWorkersJsonList());
    }

    /** The message has the newest step first. */
    List<TrendStep> encodeTrend(List<ServerTrend.Point> points) {
        List<TrendStep> steps = new ArrayList<>();
        points.forEach(point -> steps.add(
                0,
                TrendStep.newBuilder()
                        .setFigures(bytes(point.stats()))
                        .setMemoryBytes(point.memoryBytes())
                        .setEpochMillis(point.time().toEpochMilli())
                        .build()));
        return steps;
    }

    List<ServerTrend.Point> decodeTrend(List<TrendStep> steps) {
        List<ServerTrend.Point> points = new ArrayList<>();
        for (int age = steps.size() - 1; age >= 0; age--) {
            long stated = steps.get(age).getEpochMillis();
            Instant time = Instant.ofEpochMilli(stated != 0 ? stated : epochMillis - age * ServerTrend.STEP.toMillis());
            points.add(new ServerTrend.Point(
                    time, packed(steps.get(age).getFigures()), steps.get(age).getMemoryBytes()));
        }
        return points;
    }

    ModelSummary encode(ModelUsage usage) {
        return ModelSummary.newBuilder()
                .setName(usage.name())
                .setFigures(bytes(usage.stats()))
                .setWaiting(usage.gauges().waiting())
                .setOldestWaitNanos(usage.gauges().oldestWaitNanos())
                .setMemoryBytes(usage.gauges().memoryBytes())
                .build();
    }

    static ModelUsage decode(ModelSummary usage) {
        return new ModelUsage(
                usage.getName(),
                packed(usage.getFigures()),
                new ModelGauges(usage.getWaiting(), usage.getOldestWaitNanos(), usage.getMemoryBytes()));
    }

    ModelDetail encode(String name, NodeModelStats stats) {
        ModelStats.Snapshot recent = stats.recent();
        ModelDetail.Builder message = ModelDetail.newBuilder()
                .setNow(encode(new ModelUsage(name, PackedStats.of(recent.now()), stats.gauges())))
                .setBefore(bytes(PackedStats.of(recent.before())))
                .setHeld(stats.schedulerObjection())
                .setDelayed(stats.blocker().delayed())
                .setSlotHolder(stats.blocker().neighbour().orElse(""))
                .setNeighbour(stats.neighbour());
        OUTCOMES.forEach(outcome -> message.addRequests(stats.requests().getOrDefault(outcome, 0L)));
        StageTimes.BY_WIRE_NUMBER.forEach(
                stage -> message.addStageSeconds(stats.stageSeconds().getOrDefault(stage, 0.0)));
        for (ModelStats.Span span : recent.spans()) {
            message.addSpansBuilder()
                    .setAgeSeconds(second - span.lastSecond())
                    .setSeconds(span.seconds())
                    .setFigures(bytes(PackedStats.of(span.stats())));
        }
        recent.versions().forEach(version -> message.addVersions(encode(version)));
        for (RequestSamples.Slow slow : recent.slow()) {
            ModelDetail.Example.Builder sample = message.addSlowBuilder()
                    .setAgeSeconds(second - slow.second())
                    .setId(slow.id())
                    .setTraceId(slow.traceId())
                    .setCaller(slow.caller())
                    .setSeconds((float) slow.seconds());
            StageTimes.BY_WIRE_NUMBER.forEach(stage -> sample.addStageSeconds(
                    slow.stageSeconds().getOrDefault(stage, 0.0).floatValue()));
        }
        for (RequestSamples.Failed failed : recent.failed()) {
            message.addFailedBuilder()
                    .setAgeSeconds(second - failed.second())
                    .setId(failed.id())
                    .setTraceId(failed.traceId())
                    .setCaller(failed.caller())
                    .setOutcome(failed.outcome().name())
                    .setError(failed.error());
        }
        for (PlacementHistory.Event event : stats.history()) {
            long number = Repository.parseVersion(event.version()).orElse(0);
            message.addHistoryBuilder()
                    .setAgeMillis(epochMillis - event.epochMillis())
                    .setKind(event.kind().name())
                    .setVersion(number)
                    .setLabel(event.version().equals(Long.toString(number)) ? "" : event.version())
                    .setWorker(event.worker())
                    .setReason(event.reason())
                    .setForModel(event.forModel());
        }
        for (NodeModelStats.LoadedVersion replica : stats.replicas()) {
            message.addReplicasBuilder()
                    .setVersion(replica.version())
                    .setRuntime(replica.runtime())
                    .addAllWorkers(replica.workers())
                    .setMemoryBytes(replica.memoryBytes())
                    .setBatching(replica.batching().state())
                    .setBatchingOff(replica.batching().reason());
        }
        stats.steps()
                .forEach(step -> message.addStepsBuilder()
                        .setRequests(step.requests())
                        .setErrors(step.errors())
                        .setSeconds(step.seconds())
                        .setCriticalSeconds(step.criticalSeconds())
                        .setWeight(step.weight()));
        return message.build();
    }

    NodeModelStats decode(ModelDetail message) {
        ModelUsage now = decode(message.getNow());
        return new NodeModelStats(
                new ModelStats.Snapshot(
                        now.stats().unpack(),
                        packed(message.getBefore()).unpack(),
                        message.getSlowList().stream().map(this::slow).toList(),
                        message.getFailedList().stream().flatMap(this::failed).toList(),
                        message.getSpansList().stream().map(this::span).toList(),
                        message.getVersionsList().stream().map(this::version).toList()),
                now.gauges(),
                OUTCOMES.stream()
                        .limit(message.getRequestsCount())
                        .collect(Collectors.toMap(
                                outcome -> outcome, outcome -> message.getRequests(outcome.wireNumber()))),
                byStage(message.getStageSecondsList()),
                message.getHistoryList().stream().flatMap(this::event).toList(),
                message.getReplicasList().stream().map(StatsCodec::replica).toList(),
                message.getHeld(),
                new QueueBlocker(message.getDelayed(), Optional.ofNullable(Text.emptyToNull(message.getSlotHolder()))),
                message.getNeighbour(),
                message.getStepsList().stream()
                        .map(step -> new StepStats.Sums(
                                step.getRequests(),
                                step.getErrors(),
                                step.getSeconds(),
                                step.getCriticalSeconds(),
                                step.getWeight()))
                        .toList());
    }

    private ModelDetail.Version encode(VersionHistory version) {
        return ModelDetail.Version.newBuilder()
                .setLabel(version.label())
                .setReplaced(version.replaced())
                .setAgeSeconds(second - version.firstSecond())
                .setNow(bytes(PackedStats.of(version.now())))
                .setHour(bytes(PackedStats.of(version.hour())))
                .setOpening(bytes(PackedStats.of(version.opening())))
                .build();
    }

    private VersionHistory version(ModelDetail.Version version) {
        return new VersionHistory(
                version.getLabel(),
                version.getReplaced(),
                second - version.getAgeSeconds(),
                packed(version.getNow()).unpack(),
                packed(version.getHour()).unpack(),
                packed(version.getOpening()).unpack());
    }

    private RequestSamples.Slow slow(ModelDetail.Example sample) {
        return new RequestSamples.Slow(
                second - sample.getAgeSeconds(),
                sample.getId(),
                sample.getTraceId(),
                sample.getCaller(),
                sample.getSeconds(),
                byStage(sample.getStageSecondsList()));
    }

    private Stream<RequestSamples.Failed> failed(ModelDetail.Example sample) {
        return Envelope.byName(Outcome.class, sample.getOutcome()).stream()
                .map(outcome -> new RequestSamples.Failed(
                        second - sample.getAgeSeconds(),
                        sample.getId(),
                        sample.getTraceId(),
                        sample.getCaller(),
                        outcome,
                        sample.getError()));
    }

    private ModelStats.Span span(ModelDetail.Span span) {
        int last = second - span.getAgeSeconds();
        WindowStats stats = packed(span.getFigures()).unpack();
        return new ModelStats.Span(last - span.getSeconds() + 1, last, stats);
    }

    private Stream<PlacementHistory.Event> event(ModelDetail.HistoryEvent event) {
        return Envelope.byName(PlacementHistory.Kind.class, event.getKind()).stream()
                .map(kind -> new PlacementHistory.Event(
                        epochMillis - event.getAgeMillis(),
                        kind,
                        event.getLabel().isEmpty() ? Long.toString(event.getVersion()) : event.getLabel(),
                        event.getWorker(),
                        event.getReason(),
                        event.getForModel()));
    }

    private static NodeModelStats.LoadedVersion replica(ModelDetail.Replica replica) {
        return new NodeModelStats.LoadedVersion(
                replica.getVersion(),
                replica.getRuntime().isEmpty() ? Runtimes.ONNX : replica.getRuntime(),
                replica.getWorkersList(),
                replica.getMemoryBytes(),
                new NodeModelStats.BatchingStatus(replica.getBatching(), replica.getBatchingOff()));
    }

    private static Map<Stage, Double> byStage(List<? extends Number> seconds) {
        return Stage.mapOf(stage -> stage.wireNumber() < seconds.size()
                ? seconds.get(stage.wireNumber()).doubleValue()
                : 0);
    }

    private ByteString bytes(PackedStats stats) {
        return ByteString.copyFrom((forFirstRelease ? stats.forFirstRelease() : stats).bytes());
    }

    private static PackedStats packed(ByteString bytes) {
        return new PackedStats(bytes.asReadOnlyByteBuffer());
    }
}
