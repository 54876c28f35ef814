package dev.glasshive.core.observe.trace;

import dev.glasshive.common.Text;
import dev.glasshive.core.model.placement.PlacementHistory;
import dev.glasshive.core.observe.history.CompletedRequest;
import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.core.observe.history.WindowStats;
import io.opentelemetry.api.common.AttributeKey;
import io.opentelemetry.api.trace.Span;
import io.opentelemetry.api.trace.SpanContext;
import io.opentelemetry.api.trace.SpanKind;
import io.opentelemetry.api.trace.StatusCode;
import io.opentelemetry.api.trace.TraceFlags;
import io.opentelemetry.api.trace.TraceState;
import io.opentelemetry.api.trace.Tracer;
import io.opentelemetry.context.Context;
import io.opentelemetry.sdk.resources.Resource;
import io.opentelemetry.sdk.trace.IdGenerator;
import io.opentelemetry.sdk.trace.ReadWriteSpan;
import io.opentelemetry.sdk.trace.ReadableSpan;
import io.opentelemetry.sdk.trace.SdkTracerProvider;
import io.opentelemetry.sdk.trace.SpanProcessor;
import io.opentelemetry.sdk.trace.data.SpanData;
import io.opentelemetry.sdk.trace.samplers.Sampler;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Makes the spans of requests that have ended. A timeline has each stage's total and not its moments, so the stages' spans
 * have their true lengths, and follow one another in their usual order. One thread uses it.
 */
final class SpanMaker implements IdGenerator, SpanProcessor {
    private static final List<Stage> AT_HOLDER =
            List.of(Stage.LOAD_WAIT, Stage.BATCH_QUEUE, Stage.WORKER_QUEUE, Stage.TRANSPORT, Stage.COMPUTE);

    private final Tracer tracer;
    private final Function<String, List<PlacementHistory.Event>> histories;
    private final List<SpanData> made = new ArrayList<>();
    private String traceId = "";

    /** What turns a reading of the monotonic clock into nanoseconds since 1970. */
    private long epochOffset;

    /** A caller's request, with the context that it came in. */
    record Trace(
            TracedRequest request,
            CompletedRequest.ServerSpan server,
            String traceId,
            @Nullable String parentSpanId,
            String requestId,
            String callerName) {}

    /** {@code histories} gives a model's placement history, which has its loads and downloads on this node. */
    SpanMaker(Resource resource, Function<String, List<PlacementHistory.Event>> histories) {
        this.histories = histories;
        this.tracer = SdkTracerProvider.builder()
                .setResource(resource)
                .setSampler(Sampler.alwaysOn())
                .setIdGenerator(this)
                .addSpanProcessor(this)
                .build()
                .get("dev.glasshive");
    }

    List<SpanData> spansOf(List<Trace> traces, long epochOffsetNanos) {
        epochOffset = epochOffsetNanos;
        made.clear();
        traces.forEach(this::addTrace);
        return List.copyOf(made);
    }

    /** The id was chosen when the request ended, since its reports give it. */
    @Override
    public String generateTraceId() {
        return traceId;
    }

    @Override
    public String generateSpanId() {
        return IdGenerator.random().generateSpanId();
    }

    @Override
    public boolean isStartRequired() {
        return false;
    }

    @Override
    public void onStart(Context parent, ReadWriteSpan span) {}

    @Override
    public boolean isEndRequired() {
        return true;
    }

    @Override
    public void onEnd(ReadableSpan span) {
        made.add(span.toSpanData());
    }

    private void addTrace(Trace trace) {
        traceId = trace.traceId;
        Span caller = trace.parentSpanId == null
                ? Span.getInvalid()
                : Span.wrap(SpanContext.createFromRemoteParent(
                        traceId, trace.parentSpanId, TraceFlags.getSampled(), TraceState.getDefault()));
        Span span = begin(trace.server.name(), SpanKind.SERVER, caller, startOf(trace.request));
        trace.server.attributes().forEach((key, value) -> {
            if (value instanceof Long number) {
                span.setAttribute(key, number);
            } else {
                span.setAttribute(key, value.toString());
            }
        });
        setUnlessEmpty(span, "glasshive.request.id", trace.requestId);
        setUnlessEmpty(span, "glasshive.caller.name", trace.callerName);
        complete(span, trace.request, trace.server.isError());
    }

    private void complete(Span span, TracedRequest request, boolean isError) {
        setUnlessEmpty(span, "glasshive.model.name", request.target().model());
        setUnlessEmpty(span, "glasshive.model.version", request.target().version());
        setUnlessEmpty(span, "glasshive.vmodel.name", request.target().vmodel());
        setUnlessEmpty(span, "glasshive.error", Text.printable(request.error()));
        span.setAttribute("glasshive.outcome", Text.lowerCase(request.outcome()));
        if (isError) {
            span.setAttribute("error.type", Text.lowerCase(request.outcome()));
            span.setStatus(StatusCode.ERROR, Text.printable(request.error()));
        }
        long end = startOf(request) + request.timeline().totalNanos();
        long encoding = end - request.timeline().nanosIn(Stage.ENCODE);
        // A step neither decodes nor encodes, beyond looking at its tensors.
        boolean isStep = !request.title().isEmpty();
        long at = isStep
                ? startOf(request) + request.timeline().nanosIn(Stage.DECODE)
                : addStages(span, request, List.of(Stage.DECODE), startOf(request));
        if (!request.steps().isEmpty()) {
            addPipelineLoad(span, request, at);
            for (TracedRequest step : request.steps()) {
                complete(
                        begin(Text.printable(step.title()), SpanKind.INTERNAL, span, startOf(step)),
                        step,
                        WindowStats.isFailure(step.outcome()));
            }
        } else if (request.target().node().isEmpty()) {
            addStages(span, request, AT_HOLDER, at);
        } else {
            Span hop = begin("forward", SpanKind.CLIENT, span, at);
            hop.setAttribute("glasshive.node.id", request.target().node());
            addStages(hop, request, AT_HOLDER, at);
            end(hop, encoding);
        }
        addStages(span, request, isStep ? List.of() : List.of(Stage.ENCODE), encoding);
        end(span, end);
    }

    /** A cold pipeline loads its members before its first step. Its timeline also has the waits of its steps. */
    private void addPipelineLoad(Span parent, TracedRequest request, long start) {
        long ofSteps = request.steps().stream()
                .mapToLong(step -> step.timeline().nanosIn(Stage.LOAD_WAIT))
                .sum();
        if (request.timeline().nanosIn(Stage.LOAD_WAIT) > ofSteps
                || (request.timeline().hasEntered(Stage.LOAD_WAIT)
                        && request.steps().stream()
                                .noneMatch(step -> step.timeline().hasEntered(Stage.LOAD_WAIT)))) {
            long end = Math.max(start, startOf(request.steps().get(0)));
            Span wait = begin(Text.lowerCase(Stage.LOAD_WAIT), SpanKind.INTERNAL, parent, start);
            request.steps().stream()
                    .map(TracedRequest::target)
                    .distinct()
                    .forEach(member -> addLoads(wait, member, start, end));
            end(wait, end);
        }
    }

    /** Returns the end of the last. */
    private long addStages(Span parent, TracedRequest request, List<Stage> stages, long start) {
        long at = start;
        for (Stage stage : stages) {
            if (request.timeline().hasEntered(stage)) {
                long end = at + request.timeline().nanosIn(stage);
                Span span = begin(Text.lowerCase(stage), SpanKind.INTERNAL, parent, at);
                if (stage == Stage.LOAD_WAIT) {
                    addLoads(span, request.target(), at, end);
                }
                end(span, end);
                at = end;
            }
        }
        return at;
    }

    /** A load that began before the request did shows from the start of its wait. The history has only milliseconds. */
    private void addLoads(Span wait, CompletedRequest.Target target, long from, long to) {
        PlacementHistory.Event opening = null;
        for (PlacementHistory.Event event : histories.apply(target.model())) {
            if (!event.version().equals(target.version())) {
                continue;
            }
            long time = TimeUnit.MILLISECONDS.toNanos(event.epochMillis() + 1);
            if (opening != null && time >= from && TimeUnit.MILLISECONDS.toNanos(opening.epochMillis() - 1) <= to) {
                long begun = Math.min(to, Math.max(from, TimeUnit.MILLISECONDS.toNanos(opening.epochMillis())));
                Span span = begin(
                        opening.kind() == PlacementHistory.Kind.PLACED ? "load" : "download",
                        SpanKind.INTERNAL,
                        wait,
                        begun);
                span.setAttribute("glasshive.load.result", Text.lowerCase(event.kind()));
                if (event.kind() == PlacementHistory.Kind.LOAD_FAILED) {
                    span.setStatus(StatusCode.ERROR, Text.printable(event.reason()));
                }
                end(span, Math.max(begun, Math.min(to, time)));
            }
            boolean opens =
                    event.kind() == PlacementHistory.Kind.PLACED || event.kind() == PlacementHistory.Kind.DOWNLOADING;
            opening = opens ? event : null;
        }
    }

    private long startOf(TracedRequest request) {
        return request.timeline().startNanos() + epochOffset;
    }

    private Span begin(String name, SpanKind kind, Span parent, long start) {
        return tracer.spanBuilder(name)
                .setSpanKind(kind)
                .setParent(Context.root().with(parent))
                .setStartTimestamp(start, TimeUnit.NANOSECONDS)
                .startSpan();
    }

    private static void end(Span span, long time) {
        span.end(time, TimeUnit.NANOSECONDS);
    }

    private static void setUnlessEmpty(Span span, String key, String value) {
        if (!value.isEmpty()) {
            span.setAttribute(AttributeKey.stringKey(key), value);
        }
    }
}
