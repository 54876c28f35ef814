package dev.glasshive.core.observe.diagnosis;

import dev.glasshive.cluster.wire.Tally;
import dev.glasshive.cluster.wire.Testimony;
import dev.glasshive.common.Text;
import dev.glasshive.core.model.catalog.ModelEntry;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.history.HistoryBudget;
import dev.glasshive.core.observe.history.ModelStats;
import dev.glasshive.core.observe.history.RequestSamples;
import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.core.observe.history.WindowStats;
import dev.glasshive.metrics.Clock;
import dev.glasshive.scheduler.Reason;
import dev.glasshive.scheduler.plugin.Demand;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/** Says what this node has seen of its models, in the form in which nodes add their figures up. */
record LocalStatsCollector(HistoryBudget allowance, Clock clock) {
    /** Empty if there is nothing to tell. {@code scratch} is left clear. */
    Optional<Tally> tally(ModelEntry model, int fromSecond, WindowStats scratch) {
        if (!model.tally().addTo(scratch, fromSecond) && model.memoryBytes() == 0 && model.queueDepth() == 0) {
            return Optional.empty();
        }
        Tally tally = tally(model, scratch);
        scratch.clear();
        return Optional.of(tally);
    }

    /** Without the neighbour, who is costly to find. */
    Testimony.Builder testify(ModelEntry model, ModelStats.Review review) {
        int now = allowance.second();
        Testimony.Builder said = Testimony.newBuilder()
                .setNow(tally(model, review.now()))
                .setBefore(review.before().pack());
        Stream.of(Outcome.values())
                .forEach(outcome -> said.addRequests(model.tally().requests(outcome)));
        Stream.of(Stage.values())
                .forEach(stage -> said.addStageSeconds(model.tally().secondsIn(stage)));
        review.points()
                .forEach(point -> said.addSpansBuilder()
                        .setAgeSeconds(now - point.lastSecond())
                        .setSeconds(point.lastSecond() - point.firstSecond() + 1)
                        .setFigures(point.figures().pack()));
        for (RequestSamples.Slow slow : review.slow()) {
            Testimony.Example.Builder example = said.addSlowBuilder()
                    .setAgeSeconds(now - slow.second())
                    .setId(slow.id())
                    .setSeconds((float) slow.seconds());
            Stream.of(Stage.values())
                    .forEach(stage -> example.addStageSeconds(
                            slow.stageSeconds().getOrDefault(stage, 0.0).floatValue()));
        }
        review.failed()
                .forEach(failed -> said.addFailedBuilder()
                        .setAgeSeconds(now - failed.second())
                        .setId(failed.id())
                        .setOutcome(failed.outcome().name())
                        .setError(failed.error()));
        model.history()
                .events()
                .forEach(event -> said.addHistoryBuilder()
                        .setAgeMillis(clock.epochMillis() - event.epochMillis())
                        .setKind(event.kind().name())
                        .setVersion(event.version())
                        .setWorker(event.worker())
                        .setReason(event.reason())
                        .setForModel(event.forModel()));
        model.holdUp()
                .ifPresent(holdUp -> said.setDelayed(holdUp.delayed())
                        .setSlotHolder(holdUp.neighbour().orElse("")));
        List<ModelVersion> versions = new ArrayList<>(model.versions());
        versions.forEach(version -> addCopy(said, version));
        Collections.reverse(versions);
        return said.setHeld(Reason.summarise(versions.stream()
                .flatMap(version -> version.unplacedCopies().stream())
                .filter(ticket ->
                        ticket.need() == Demand.Need.FIRST && ticket.part().isPresent())
                .flatMap(ticket -> ticket.reasons().stream())
                .toList()));
    }

    private Tally tally(ModelEntry model, WindowStats figures) {
        return Tally.newBuilder()
                .setName(model.name())
                .setFigures(figures.pack())
                .setWaiting(model.queueDepth())
                .setOldestWaitNanos(model.oldestWaitNanos(clock.nanoTime()))
                .setMemoryBytes(model.memoryBytes())
                .build();
    }

    private static void addCopy(Testimony.Builder said, ModelVersion version) {
        version.mergePolicy()
                .ifPresent(policy -> said.addCopiesBuilder()
                        .setVersion(version.source().versionName())
                        .addAllWorkers(version.holders())
                        .setMemoryBytes(version.meters().memoryBytes())
                        .setBatching(Text.lowerCase(policy.state()))
                        .setBatchingOff(Objects.requireNonNullElse(policy.reasonOff(), "")));
    }
}
