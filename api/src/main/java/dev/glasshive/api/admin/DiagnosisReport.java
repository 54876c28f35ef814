package dev.glasshive.api.admin;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.ALWAYS;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.glasshive.api.admin.RankingReport.Quantiles;
import dev.glasshive.common.Text;
import dev.glasshive.common.Values;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.diagnosis.Cause;
import dev.glasshive.core.observe.diagnosis.Diagnosis;
import dev.glasshive.core.observe.history.ModelOccurrence;
import dev.glasshive.core.observe.history.ModelStats;
import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.core.observe.history.WindowStats;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** The part of a model's report that is about its recent requests. Times are floats, since the history has no more digits. */
record DiagnosisReport(String verdict, String summary, List<Cause> causes, LastHour recent) {
    record LastHour(
            String since,
            WindowTotals now,
            WindowTotals before,
            @Nullable SlowSlice slow,
            List<SlowRequest> slowestRequests,
            List<FailedRequest> failedRequests,
            List<ChartPoint> points,
            List<MarkRow> marks) {}

    record WindowTotals(
            @JsonUnwrapped Quantiles quantiles,
            Map<String, Long> outcomes,
            Map<String, Float> stageSeconds,
            long coldLoads,
            long evictions) {}

    record SlowSlice(double atLeastSeconds, long requests, Map<String, Float> stageSeconds) {}

    record SampleHead(
            String time,
            @JsonInclude(ALWAYS) @Nullable String id,
            @Nullable String traceId,
            @Nullable String callerName) {
        static SampleHead of(Instant time, String id, String traceId, String caller) {
            return new SampleHead(
                    time.truncatedTo(ChronoUnit.SECONDS).toString(),
                    id.isEmpty() ? null : Text.printable(id),
                    Text.emptyToNull(traceId),
                    Text.emptyToNull(caller));
        }
    }

    record SlowRequest(@JsonUnwrapped SampleHead head, float seconds, Map<String, Float> stageSeconds) {}

    record FailedRequest(@JsonUnwrapped SampleHead head, String outcome, String error) {}

    record ChartPoint(
            String time, int seconds, @JsonUnwrapped Quantiles quantiles, Map<String, Float> stageSeconds) {}

    /** {@code timeOf} gives the time of a second of the history. */
    static DiagnosisReport of(
            Diagnosis diagnosis,
            ModelStats.Snapshot recent,
            Duration window,
            List<MarkRow> marks,
            IntFunction<Instant> timeOf) {
        List<SlowRequest> slowest = recent.slow().stream()
                .map(request -> new SlowRequest(
                        SampleHead.of(
                                timeOf.apply(request.second()), request.id(), request.traceId(), request.caller()),
                        (float) request.seconds(),
                        floats(request.stageSeconds())))
                .toList();
        List<FailedRequest> failed = recent.failed().stream()
                .map(request -> new FailedRequest(
                        SampleHead.of(
                                timeOf.apply(request.second()), request.id(), request.traceId(), request.caller()),
                        Text.lowerCase(request.outcome()),
                        request.error()))
                .toList();
        List<ChartPoint> points = recent.spans().stream()
                .map(span -> new ChartPoint(
                        timeOf.apply(span.firstSecond()).toString(),
                        span.seconds(),
                        Quantiles.of(span.stats()),
                        byStage(stage -> (float) span.stats().secondsIn(stage))))
                .toList();
        SlowSlice slow = diagnosis
                .slow()
                .map(slice ->
                        new SlowSlice(slice.atLeast().toNanos() / 1e9, slice.requests(), floats(slice.stageSeconds())))
                .orElse(null);
        LastHour lastHour = new LastHour(
                Values.formatDuration(window),
                totals(recent.now()),
                totals(recent.before()),
                slow,
                slowest,
                failed,
                points,
                marks);
        return new DiagnosisReport(
                Text.lowerCase(diagnosis.verdict()), diagnosis.summary(), diagnosis.causes(), lastHour);
    }

    static <T> Map<String, T> byStage(Function<Stage, T> value) {
        Map<String, T> byName = new LinkedHashMap<>();
        for (Stage stage : Stage.values()) {
            byName.put(Text.lowerCase(stage), value.apply(stage));
        }
        return byName;
    }

    private static Map<String, Float> floats(Map<Stage, Double> seconds) {
        return byStage(stage -> seconds.getOrDefault(stage, 0.0).floatValue());
    }

    private static WindowTotals totals(WindowStats stats) {
        Map<String, Long> outcomes = new LinkedHashMap<>();
        for (Outcome outcome : Outcome.values()) {
            if (stats.requests(outcome) > 0) {
                outcomes.put(Text.lowerCase(outcome), stats.requests(outcome));
            }
        }
        return new WindowTotals(
                Quantiles.of(stats),
                outcomes,
                byStage(stage -> (float) stats.secondsIn(stage)),
                stats.count(ModelOccurrence.LOAD),
                stats.count(ModelOccurrence.EVICTION));
    }
}
