package dev.glasshive.core.request;

import dev.glasshive.inference.DataType;
import dev.glasshive.inference.Tensor;
import dev.glasshive.inference.TensorSpec;
import java.net.SocketAddress;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * The call of one member, for a request to a pipeline. It has that request's deadline, ids and event loop, and takes its
 * tensors as they are. It counts for the member, and in no total of the server.
 */
public final class StepCall implements Exchange {
    /** So that the pipeline's own deadline passes first, and gives the message. */
    private static final long DEADLINE_MARGIN_NANOS = TimeUnit.MILLISECONDS.toNanos(1);

    private final StepList siblings;
    private final Call parent;
    private final Request request;
    private final Listener listener;
    private final Call call;

    /**
     * What the member is asked.
     *
     * @param inputs under the member's names
     * @param parameters only a member with an open signature gets them all
     * @param fitsBatchAxis whether a tensor may gain or lose a first axis of 1, as between the members of a Triton ensemble
     */
    public record Request(
            List<Tensor> inputs,
            List<String> outputs,
            Map<String, Object> parameters,
            long priority,
            boolean fitsBatchAxis) {
        void writeTo(RequestBuilder builder, String id) {
            boolean open = builder.signature().open();
            builder.setParameters(open ? parameters : ContentTypes.asParameters(ContentTypes.among(parameters)));
            builder.setId(id);
            for (Tensor tensor : inputs) {
                TensorSpec spec = fitsBatchAxis ? builder.signature().input(tensor.name()) : null;
                RequestInput input = builder.input(
                        tensor.name(),
                        tensor.type().name(),
                        spec == null ? tensor.shape() : fitted(tensor.shape(), spec));
                input.setParameters(
                        open
                                ? tensor.parameters()
                                : ContentTypes.asParameters(ContentTypes.among(tensor.parameters())));
                input.setRaw(tensor.data());
            }
            outputs.forEach(output -> builder.output(output, 0, Map.of()));
            builder.schedule(SchedulingParameters.PRIORITY, priority);
        }
    }

    /** Exactly one method is called, once the step's call has ended. */
    public interface Listener {
        void answered(List<Tensor> outputs);

        void refused(Refusal refusal);
    }

    StepCall(StepList siblings, Request request, Listener listener) {
        this.siblings = siblings;
        this.parent = siblings.parent;
        this.request = request;
        this.listener = listener;
        Calls calls = siblings.calls;
        Duration left =
                Duration.ofNanos(Math.max(0, parent.deadlineNanos() - calls.timers.nanoTime()) + DEADLINE_MARGIN_NANOS);
        this.call = new Call(calls, this, left, parent.ids());

        call.startDeadline(Optional.of(left));
    }

    /** The shape with a first axis of 1 more or less, if only that makes it fit. */
    public static long[] fitted(long[] shape, TensorSpec spec) {
        if (spec.admits(shape)) {
            return shape;
        }
        long[] longer =
                LongStream.concat(LongStream.of(1), LongStream.of(shape)).toArray();
        long[] shorter = shape.length > 0 && shape[0] == 1 ? Arrays.copyOfRange(shape, 1, shape.length) : shape;
        return spec.admits(longer) ? longer : spec.admits(shorter) ? shorter : shape;
    }

    Call call() {
        return call;
    }

    @Override
    public Call parent() {
        return parent;
    }

    @Override
    public boolean hasCaller() {
        return false;
    }

    @Override
    public Executor home() {
        return siblings.home;
    }

    @Override
    public @Nullable SocketAddress caller() {
        return parent.caller();
    }

    /** Only string tensors have to be scanned. */
    @Override
    public long decodingWork() {
        long bytes = 0;
        for (Tensor input : request.inputs) {
            bytes += input.type() == DataType.BYTES ? input.byteSize() : 0;
        }
        return bytes;
    }

    @Override
    public void decode(RequestBuilder builder) {
        long bytes = Elements.totalBytes(request.inputs);
        String id = parent.ids().requestId();
        call.recordRequestSize(bytes);
        request.writeTo(builder, id);
        if (call.wantsBody(bytes)) {
            Request kept = request;
            call.keepBody((shadow, lease) -> kept.writeTo(shadow, id), bytes);
        }
    }

    @Override
    public void answer(List<Tensor> outputs, Map<String, Object> parameters) {
        if (call.succeed(Elements.totalBytes(outputs))) {
            listener.answered(outputs);
        }
    }

    @Override
    public void refuse(Refusal refusal) {
        listener.refused(refusal);
    }
}
