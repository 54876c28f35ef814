package dev.glasshive.core.observe.metrics;

import static java.util.Objects.requireNonNull;

import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.history.CompletedRequest;
import dev.glasshive.core.observe.history.HistoryBudget;
import dev.glasshive.core.observe.history.ServerTrend;
import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.core.observe.history.Timeline;
import dev.glasshive.core.observe.history.UnknownNames;
import dev.glasshive.core.observe.history.WindowStats;
import dev.glasshive.core.observe.metrics.dialect.Dialects;
import dev.glasshive.metrics.Buckets;
import dev.glasshive.metrics.EntityKind;
import dev.glasshive.metrics.EnumCounter;
import dev.glasshive.metrics.EnumHistogram;
import dev.glasshive.metrics.EnumTimer;
import dev.glasshive.metrics.Gauge;
import dev.glasshive.metrics.Histogram;
import dev.glasshive.metrics.Quantity;
import dev.glasshive.metrics.Scope;
import dev.glasshive.metrics.Timestamp;
import java.time.Duration;
import java.util.EnumSet;
import java.util.Set;
import java.util.function.DoubleSupplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The families of inference requests. */
public final class RequestMetrics {

    private final MetricKinds kinds;
    private final Dialects dialects;
    private final ObjectiveMetrics objectives;
    private final @Nullable AccessLog accessLog;
    private final ServerTrend trend = new ServerTrend();
    private final UnknownNames unknownNames;
    private final EnumCounter<Outcome> requests;
    /** Null unless the series are lean. */
    private final @Nullable EnumCounter<LeanSeries.Result> results;

    private final Histogram duration;

    // These two are not the sums of those above, in which the members of a pipeline count their steps too.
    private final EnumCounter<Outcome> allRequests;
    private final Histogram allDurations;

    private final EnumTimer<Stage> stageSeconds;
    private final Timestamp lastFailure;
    private final EnumHistogram<Stage> stageDuration;
    private final Histogram requestSize;
    private final Histogram responseSize;
    private final Gauge outstanding;
    private final Gauge buffered;

    /** Null without {@code --callers}. */
    private volatile @Nullable CallerMetrics callers;

    /** Null without a collector. */
    private volatile @Nullable TraceSink traces;

    RequestMetrics(
            MetricKinds kinds,
            Dialects dialects,
            ObjectiveMetrics objectives,
            HistoryBudget histories,
            @Nullable AccessLog accessLog) {
        this.unknownNames = new UnknownNames(histories);
        this.dialects = dialects;
        this.objectives = objectives;
        this.accessLog = accessLog;
        this.kinds = kinds;
        EntityKind models = kinds.models();
        Set<Outcome> failures =
                Stream.of(Outcome.values()).filter(WindowStats::isFailure).collect(Collectors.toSet());
        String help = "Inference requests to a model, by how they ended.";
        results = LeanSeries.joinsFailures(kinds.settings())
                ? models.enumCounter("glasshive_model_requests_total", help, "outcome", LeanSeries.Result.class)
                : null;
        // Beside the lean counter this one is not shown, and only ranks the models.
        requests = models.enumCounter(
                        results == null ? "glasshive_model_requests_total" : "glasshive_model_outcomes_total",
                        help,
                        "outcome",
                        Outcome.class,
                        EnumSet.complementOf(EnumSet.of(Outcome.NOT_FOUND)))
                .ranking(failures);
        duration = models.histogram(
                        "glasshive_model_request_duration_seconds",
                        "Time from a request's arrival to its reply, for one model.",
                        kinds.settings().lean() ? LeanSeries.SECONDS : Buckets.seconds())
                .ranking()
                .rankingBySum();
        // These are the thresholds of the shipped alerts on errors and on the p99, which can name only a model with
        // series.
        Quantity all = requests.quantity(EnumSet.allOf(Outcome.class));
        models.nameFirst(requests.quantity(failures), 0.05, all, 1, Duration.ofMinutes(5));
        models.nameFirst(duration.quantityAbove(1), 0.01, all, 1, Duration.ofMinutes(5));
        stageSeconds = models.enumTimer(
                "glasshive_model_stage_seconds_total",
                "Time that a model's requests spent in each stage.",
                "stage",
                Stage.class);
        lastFailure = models.timestamp(
                "glasshive_model_last_failure_timestamp_seconds", "When a request to the model last failed.");

        EntityKind whole = kinds.whole();
        allRequests = whole.enumCounter(
                "glasshive_requests_total", "Inference requests, by how they ended.", "outcome", Outcome.class);
        allDurations = whole.histogram(
                "glasshive_request_duration_seconds", "Time from a request's arrival to its reply.", Buckets.seconds());

        stageDuration = whole.enumHistogram(
                "glasshive_stage_duration_seconds",
                "Time in each stage, for the requests that reached it.",
                "stage",
                Stage.class,
                Buckets.seconds());
        Buckets sizes = Buckets.exponential(256, 4, 10);
        requestSize = kinds.optional("request_size_bytes", "Request bodies, after inflating.", sizes);
        responseSize = kinds.optional("response_size_bytes", "Successful replies, before compressing.", sizes);
        outstanding =
                whole.gauge("glasshive_requests_outstanding", "Inference requests that have arrived and not ended.");
        buffered = whole.gauge("glasshive_buffered_bytes", "Bodies, tensors and replies held now.");
    }

    public void watch(DoubleSupplier outstandingRequests, DoubleSupplier bufferedBytes) {
        outstanding.watch(kinds.whole().open(), outstandingRequests);
        buffered.watch(kinds.whole().open(), bufferedBytes);
    }

    /** Each model's number of requests. */
    Quantity count() {
        return requests.quantity(EnumSet.allOf(Outcome.class));
    }

    void countCallersIn(CallerMetrics metrics) {
        callers = metrics;
    }

    public UnknownNames unknownNames() {
        return unknownNames;
    }

    public ServerTrend trend() {
        return trend;
    }

    public void traceWith(TraceSink sink) {
        traces = sink;
    }

    /** Does all the recording for a caller's request that has ended. {@code target} is null if it reached no model. */
    public void record(@Nullable Attribution target, CompletedRequest request, RequestIds ids) {
        Scope scope = target == null ? kinds.models().unattributed() : target.scope();
        Timeline timeline = request.timeline();
        Outcome outcome = request.outcome();
        recordForModel(target, scope, request, ids);
        trend.add(request);
        if (accessLog != null) {
            accessLog.add(target, request);
        }
        ids.observe(allDurations, scope, timeline.totalNanos() / 1e9);
        for (int i = 0; i < Stage.ALL.size(); i++) {
            Stage stage = Stage.ALL.get(i);
            if (timeline.hasEntered(stage)) {
                stageDuration.observeNanos(scope, stage, timeline.nanosIn(stage));
            }
        }
        if (request.requestBytes() >= 0) {
            requestSize.observe(scope, (double) request.requestBytes());
        }
        if (outcome == Outcome.OK) {
            responseSize.observe(scope, (double) request.replyBytes());
        }
        CallerMetrics byCaller = callers;
        if (byCaller != null) {
            byCaller.record(request.callerName(), outcome);
        }
        allRequests.increment(scope, outcome);
        if (ids.isTraced()) {
            requireNonNull(traces).add(request, ids);
        }
    }

    /** A step counts for its member alone. */
    public void recordStep(@Nullable Attribution target, CompletedRequest request, RequestIds ids) {
        if (target != null) {
            recordForModel(target, target.scope(), request, ids);
        }
    }

    private void recordForModel(@Nullable Attribution target, Scope scope, CompletedRequest request, RequestIds ids) {
        Timeline timeline = request.timeline();
        Outcome outcome = request.outcome();
        TraceSink sink = traces;
        // First, so that the samples and the exemplars get the trace's id.
        if (sink != null) {
            sink.consider(target, request, ids);
        }
        if (target != null) {
            boolean slow = target.stats().add(request, target.version());
            Scope objectiveScope = target.objectiveScope();
            if (objectiveScope != null) {
                objectives.record(objectiveScope, target.stats().objective(), slow, WindowStats.isFailure(outcome));
            }
            Attribution.Alias alias = target.alias();
            if (alias != null) {
                alias.stats().addThrough(target.stats(), request, alias.label());
            }
            target.versionStats().add(request);
        }
        ids.observe(duration, scope, timeline.totalNanos() / 1e9);
        for (int i = 0; i < Stage.ALL.size(); i++) {
            Stage stage = Stage.ALL.get(i);
            if (timeline.hasEntered(stage)) {
                stageSeconds.addNanos(scope, stage, timeline.nanosIn(stage));
            }
        }
        if (WindowStats.isFailure(outcome)) {
            lastFailure.setToNow(scope);
        }
        dialects.requestEnded(scope, request);
        if (results != null) {
            results.increment(scope, LeanSeries.Result.of(outcome));
        }
        requests.increment(scope, outcome);
    }
}
