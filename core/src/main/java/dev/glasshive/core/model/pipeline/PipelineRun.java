package dev.glasshive.core.model.pipeline;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.Text;
import dev.glasshive.core.model.pipeline.LoadedPipeline.Node;
import dev.glasshive.core.model.routing.ModelAddress;
import dev.glasshive.core.model.routing.ModelRouter;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.core.observe.history.Timeline;
import dev.glasshive.core.request.Call;
import dev.glasshive.core.request.ContentTypes;
import dev.glasshive.core.request.Elements;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.request.SchedulingParameters;
import dev.glasshive.core.request.StepCall;
import dev.glasshive.core.request.StepList;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One request on its way through a pipeline. A step starts once its inputs exist. Nothing here waits: between steps the
 * request holds only its tensors, and buffers that it cannot have fail it. So it cannot be part of a deadlock. No call is
 * submitted or ended under this object's lock.
 */
final class PipelineRun {
    private static final List<Stage> MEMBER_STAGES =
            List.of(Stage.LOAD_WAIT, Stage.BATCH_QUEUE, Stage.WORKER_QUEUE, Stage.COMPUTE);

    private final LoadedPipeline pipeline;
    private final Call call;
    private final StepList steps;
    private final InferenceRequest request;
    private final SchedulingParameters scheduling;
    private final List<String> outputs;
    private final long needed;

    @GuardedBy("this")
    private final Map<String, Tensor> tensors = new HashMap<>();

    @GuardedBy("this")
    private final List<Started> started = new ArrayList<>();

    @GuardedBy("this")
    private long begun;

    @GuardedBy("this")
    private long done;

    /** The step that has ended last, or has failed the request. The critical path leads back from it. */
    @GuardedBy("this")
    private @Nullable Started last;

    /** A step that has begun. {@code trigger} is the step whose end it has waited for. */
    private final class Started implements StepCall.Listener {
        final int index;
        final Node node;
        final @Nullable Started trigger;
        final List<String> wanted;
        final Call step;

        Started(int index, @Nullable Started trigger, List<Tensor> inputs) {
            this.index = index;
            this.node = pipeline.nodes.get(index);
            this.trigger = trigger;
            this.wanted = wantedOf(node);
            this.step = steps.add(
                    node.title(),
                    new StepCall.Request(
                            inputs, wanted, parametersFor(node), scheduling.priority(), pipeline.declared.isPresent()),
                    this);
        }

        @Override
        public void answered(List<Tensor> results) {
            call.attempt(() -> advance(this, results));
        }

        @Override
        public void refused(Refusal refusal) {
            if (!call.hasEnded()) {
                synchronized (PipelineRun.this) {
                    last = this;
                }
                call.fail(refusalFor(node, refusal));
            }
        }
    }

    PipelineRun(LoadedPipeline pipeline, Call call, InferenceRequest request, SchedulingParameters scheduling) {
        this.pipeline = pipeline;
        this.call = call;
        this.steps = call.beginSteps();
        this.request = request;
        this.scheduling = scheduling;
        this.outputs = request.outputs().isEmpty() ? pipeline.graph.outputs() : request.outputs();
        this.needed = pipeline.stepsFor(outputs);
    }

    /** Throws a {@link Refusal} if the request does not fit the pipeline. */
    void start() {
        // A vmodel's switch can have made a cycle since the load.
        if (steps.depth() > Pipelines.MAX_DEPTH
                || steps.countForRequest(Long.bitCount(needed)) > Pipelines.MAX_TOTAL_STEPS) {
            throw new Refusal(
                    Outcome.RUNTIME_ERROR,
                    "the request is past " + Pipelines.MAX_DEPTH + " pipelines within each other, or "
                            + Pipelines.MAX_TOTAL_STEPS + " steps; do the pipelines form a cycle?");
        }
        Map<String, Tensor> inputs = PipelineEnds.inward(pipeline, request, needed);
        if (scheduling.timeoutNanos() > 0) {
            call.shortenDeadline(scheduling.timeoutNanos());
        }
        call.lease().beginReply();
        call.enter(Stage.TRANSPORT, pipeline.shared.timers().nanoTime());
        if (call.whenEnded(this::end)) {
            pipeline.loadMembers(needed);
            List<Started> first;
            synchronized (this) {
                tensors.putAll(inputs);
                first = beginReady(null);
            }
            first.forEach(this::submit);
        }
    }

    private void submit(Started next) {
        ModelRouter router = pipeline.shared.router();
        ModelAddress address = next.node.address();
        if (call.hasEnded()) {
            next.step.fail(Refusal.callerLeft());
        }
        next.step.attempt(() -> router.submit(next.step, address, router.route(next.step, address), member -> {}));
    }

    private void advance(Started ended, List<Tensor> results) {
        List<Tensor> written = new ArrayList<>(ended.wanted.size());
        for (String key : ended.wanted) {
            written.add(renamed(
                    find(results, key, ended.node),
                    requireNonNull(ended.node.step().outputs().get(key))));
        }
        call.lease().take(Elements.totalBytes(written));
        List<Started> next;
        List<Tensor> reply = null;
        long freed;
        synchronized (this) {
            written.forEach(tensor -> tensors.put(tensor.name(), tensor));
            done |= 1L << ended.index;
            last = ended;
            freed = dropUnneeded(ended.node);
            next = beginReady(ended);
            if (done == needed) {
                reply = new ArrayList<>(outputs.size());
                for (String name : outputs) {
                    reply.add(requireNonNull(tensors.get(name)));
                }
            }
        }
        call.lease().giveBack(freed);
        next.forEach(this::submit);
        if (reply != null) {
            long now = pipeline.shared.timers().nanoTime();
            List<Started> path = criticalPath();
            call.divideTransport(now, timeline -> divide(timeline, path));
            call.answer(PipelineEnds.outward(pipeline, reply), Map.of(), now);
        }
    }

    @GuardedBy("this")
    private List<Started> beginReady(@Nullable Started trigger) {
        List<Started> ready = new ArrayList<>(1);
        for (long left = needed & ~begun; left != 0; left &= left - 1) {
            int index = Long.numberOfTrailingZeros(left);
            Node node = pipeline.nodes.get(index);
            if ((node.after() & ~done) == 0) {
                List<Tensor> inputs = new ArrayList<>(node.step().inputs().size());
                for (Map.Entry<String, String> input : node.step().inputs().entrySet()) {
                    // An optional input of the pipeline may be missing.
                    Tensor tensor = tensors.get(input.getValue());
                    if (tensor != null) {
                        inputs.add(renamed(tensor, input.getKey()));
                    }
                }
                begun |= 1L << index;
                ready.add(new Started(index, trigger, inputs));
            }
        }
        started.addAll(ready);
        return ready;
    }

    /** Forgets the tensors between steps that this step was the last to read, and returns their size. */
    @GuardedBy("this")
    private long dropUnneeded(Node reader) {
        long bytes = 0;
        for (String name : reader.step().inputs().values()) {
            if ((pipeline.readersOf(name) & needed & ~done) == 0
                    && !outputs.contains(name)
                    && !pipeline.graph.inputs().contains(name)) {
                Tensor dropped = tensors.remove(name);
                bytes += dropped == null ? 0 : dropped.byteSize();
            }
        }
        return bytes;
    }

    /** The request has ended, and with it the steps that still run. */
    private void end() {
        List<Started> all;
        synchronized (this) {
            all = List.copyOf(started);
            if (call.outcome() == Outcome.DEADLINE || call.outcome() == Outcome.CANCELLED) {
                last = all.stream()
                        .filter(step -> !step.step.hasEnded())
                        .findFirst()
                        .orElse(last);
            }
        }
        for (Started step : all) {
            if (!step.step.hasEnded()) {
                step.step.fail(
                        call.outcome() == Outcome.DEADLINE
                                ? new Refusal(Outcome.DEADLINE, call.error())
                                : Refusal.callerLeft());
            }
        }
        List<Started> path = criticalPath();
        if (call.timeline().stage() == Stage.TRANSPORT) {
            call.annotate(timeline -> divide(timeline, path));
        }
        if (call.isCounted()) {
            long now = pipeline.shared.timers().epochMillis();
            double seconds = call.timeline().totalNanos() / 1e9;
            all.forEach(step -> pipeline.stats.add(now, step.index, step.step, path.contains(step) ? seconds : 0));
            steps.passOnReloads();
        }
    }

    private synchronized List<Started> criticalPath() {
        List<Started> path = new ArrayList<>();
        for (Started step = last; step != null; step = step.trigger) {
            path.add(step);
        }
        return path;
    }

    /** The request's stages are those of the steps that it waited for. The rest of its time between them is transport. */
    private static void divide(Timeline whole, List<Started> path) {
        for (Started step : path) {
            for (Stage stage : MEMBER_STAGES) {
                if (step.step.timeline().hasEntered(stage)) {
                    whole.reassign(stage, step.step.timeline().nanosIn(stage));
                }
            }
        }
    }

    /** The member's outputs that the reply or a later step needs. */
    private List<String> wantedOf(Node node) {
        List<String> keys = new ArrayList<>(node.step().outputs().size());
        node.step().outputs().forEach((key, tensor) -> {
            if ((pipeline.readersOf(tensor) & needed) != 0 || outputs.contains(tensor)) {
                keys.add(key);
            }
        });
        return keys;
    }

    /** The request's content type describes the caller's tensors, and not those that steps have made. */
    private Map<String, Object> parametersFor(Node node) {
        if (node.after() == 0 || !request.parameters().containsKey(ContentTypes.PARAMETER)) {
            return request.parameters();
        }
        Map<String, Object> others = new HashMap<>(request.parameters());
        others.remove(ContentTypes.PARAMETER);
        return others;
    }

    /** A step that refuses what another step has made, or whose model has gone, is no fault of the caller's. */
    private Refusal refusalFor(Node node, Refusal refusal) {
        String message = node.title() + ": " + refusal.getMessage();
        if (refusal.outcome() == Outcome.NOT_FOUND) {
            return new Refusal(Outcome.LOAD_FAILED, message);
        }
        boolean isOfSteps = !node.readsCaller()
                || node.step().inputs().entrySet().stream()
                        .anyMatch(input -> !pipeline.graph.inputs().contains(input.getValue())
                                && String.valueOf(refusal.getMessage())
                                        .startsWith("input " + Text.quote(input.getKey())));
        return refusal.outcome() == Outcome.INVALID && isOfSteps
                ? new Refusal(Outcome.RUNTIME_ERROR, message)
                : refusal.withMessage(message);
    }

    private static Tensor find(List<Tensor> results, String key, Node node) {
        for (Tensor result : results) {
            if (result.name().equals(key)) {
                return result;
            }
        }
        throw new Refusal(Outcome.RUNTIME_ERROR, node.title() + ": the model has given no output " + Text.quote(key));
    }

    private static Tensor renamed(Tensor tensor, String name) {
        if (tensor.name().equals(name)) {
            return tensor;
        }
        Tensor copy = new Tensor(name, tensor.type(), tensor.shape(), tensor.data());
        return tensor.parameters().isEmpty() ? copy : copy.withParameters(tensor.parameters());
    }
}
