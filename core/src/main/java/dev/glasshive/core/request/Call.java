package dev.glasshive.core.request;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.Text;
import dev.glasshive.common.Values;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.history.CompletedRequest;
import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.core.observe.history.Timeline;
import dev.glasshive.core.observe.metrics.Attribution;
import dev.glasshive.core.observe.metrics.RequestIds;
import dev.glasshive.inference.InferenceRequest;
import dev.glasshive.inference.Signature;
import dev.glasshive.inference.Tensor;
import java.io.IOException;
import java.net.SocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One inference request. It carries its deadline and its timeline from stage to stage, and ends exactly once, in
 * {@link #end}, which records its metrics before the caller gets the reply.
 *
 * <p>Lock order: under this object's lock only the timers' is taken, so any other lock may be held around
 * {@link #enter} and {@link #whenEnded}. No lock may be held around a method that can end the call. The lock also
 * guards the timeline until the call is recorded.
 */
public final class Call implements CompletedRequest {
    private static final Logger LOG = LoggerFactory.getLogger(Call.class);

    /** More bytes than this take too long to decode or encode on an event loop. */
    private static final long MAX_INLINE_BYTES = 64 * 1024;

    /** Written by {@link CallDeadline}, and read without the lock. */
    volatile long deadlineNanos;

    private final Calls calls;
    private final Exchange exchange;
    private final BufferBudget.Lease lease;
    private final long start;
    private final Timeline timeline;
    private final RequestIds ids;
    private final Duration usualTimeout;

    @GuardedBy("this")
    private final CallDeadline deadline;

    @GuardedBy("this")
    private @Nullable Attribution target;

    @GuardedBy("this")
    private @Nullable Runnable cleanUp;

    @GuardedBy("this")
    private @Nullable Runnable whenAbandoned;

    // These two are written once, before ended is set, and are read only after that.
    private @Nullable Refusal refusal;
    private long replyBytes;

    private volatile long requestBytes = -1;
    private volatile @Nullable Classification classification;
    private volatile @Nullable Forward lastForward;
    private volatile @Nullable Observation observation;
    /** Null unless the call is to a pipeline. */
    private volatile @Nullable StepList steps;

    private volatile boolean nonFinite;
    private volatile boolean ended;
    private volatile boolean recorded;

    private record Forward(
            Signature signature, InferenceRequest request, SchedulingParameters scheduling, int times, String node) {}

    /** A step of a call that may fail. */
    public interface Step {
        void run() throws IOException;
    }

    Call(Calls calls, Exchange exchange, Duration serverTimeout) {
        this(calls, exchange, serverTimeout, new RequestIds());
    }

    /** {@code serverTimeout} applies unless the model has its own. */
    Call(Calls calls, Exchange exchange, Duration serverTimeout, RequestIds ids) {
        this.ids = ids;
        this.usualTimeout = serverTimeout;
        this.calls = calls;
        this.exchange = exchange;
        this.lease = calls.budget().lease();
        this.start = calls.timers.nanoTime();
        this.timeline = new Timeline(start);
        this.deadline = new CallDeadline(this, calls.timers, start, serverTimeout);
    }

    /** The lease for the body, its tensors and the outputs, which is closed when the call ends. */
    public BufferBudget.Lease lease() {
        return lease;
    }

    /** Starts the server's default deadline, before the model is known. The caller's own can only shorten it. */
    public synchronized void startDeadline(Optional<Duration> callerHasLeft) {
        if (callerHasLeft.isPresent()) {
            deadline.shortenCallerTimeout(callerHasLeft.get(), calls.timers.nanoTime() - start);
        }
        deadline.setServerTimeout(usualTimeout);
    }

    /** Limits the call to this time, not counting its wait for a load, which a caller cannot foresee. */
    public synchronized void shortenDeadline(long nanos) {
        deadline.shortenCallerTimeout(Duration.ofNanos(nanos), timeline.nanosIn(Stage.LOAD_WAIT));
    }

    /** Counts the call under a model from now on, and gives it that model's deadline. */
    public synchronized void attribute(Attribution model, Optional<Duration> modelTimeout) {
        target = model;
        deadline.setServerTimeout(modelTimeout.orElse(usualTimeout));
    }

    /** Adds an observer, while the call is routed. */
    public void observe(CallObserver observer, boolean wantsCopy) {
        observation = new Observation(observation, observer, wantsCopy);
    }

    /** For a call that is routed anew. */
    public void forgetObservers() {
        observation = null;
    }

    /** Whether an observer wants a copy of a body of this size, and the buffers have room to spare for it. */
    public boolean wantsBody(long bytes) {
        Observation watched = observation;
        return watched != null && watched.wantsCopy && CallCopy.fits(bytes, calls.budget());
    }

    /** Takes a body that was wanted, once it has been decoded. */
    public void keepBody(CallCopy.Body body, long bytes) {
        Observation watched = observation;
        if (watched != null) {
            watched.copy = new CallCopy(body, bytes, null);
        }
    }

    public RequestIds ids() {
        return ids;
    }

    /** See {@link Exchange#isForwarded}. */
    public boolean isForwarded() {
        return exchange.isForwarded();
    }

    /** How often this node has sent the call to another. */
    public int forwards() {
        Forward last = lastForward;
        return last == null ? 0 : last.times;
    }

    /** Records that the call goes to another node. If it comes back, {@link #decode} reuses the decoded request. */
    public void forward(
            Signature signature, InferenceRequest request, SchedulingParameters scheduling, String node, long now) {
        lastForward = new Forward(signature, request, scheduling, forwards() + 1, node);
        enter(Stage.TRANSPORT, now);
    }

    public long deadlineNanos() {
        return deadlineNanos;
    }

    public boolean hasEnded() {
        return ended;
    }

    public void recordRequestSize(long bytes) {
        requestBytes = bytes;
    }

    public synchronized void enter(Stage stage, long now) {
        if (!ended) {
            timeline.enter(stage, now);
            if (exchange instanceof DetachedExchange) {
                deadline.restart(stage, now);
            }
        }
    }

    /** Moves the time that a run waited in its worker, and spent in transport, out of the stage {@code compute}. */
    public synchronized void divideCompute(long now, long waitedNanos, long transportNanos) {
        if (!ended) {
            timeline.advanceTo(now);
            timeline.reassign(Stage.WORKER_QUEUE, waitedNanos);
            timeline.reassign(Stage.TRANSPORT, transportNanos);
        }
    }

    /** Lets {@code note} move the times that another node has measured out of the stage {@code transport}. */
    public synchronized void divideTransport(long now, Consumer<Timeline> note) {
        if (!ended) {
            timeline.advanceTo(now);
            note.accept(timeline);
        }
    }

    /** Adds to the timeline, until the call has been recorded. {@code note} must be quick, and take no lock. */
    public synchronized void annotate(Consumer<Timeline> note) {
        if (!recorded) {
            note.accept(timeline);
        }
    }

    @Override
    public Outcome outcome() {
        return refusal == null ? Outcome.OK : refusal.outcome();
    }

    @Override
    public Timeline timeline() {
        return timeline;
    }

    @Override
    public @Nullable String id() {
        return ids.best();
    }

    @Override
    public String error() {
        return refusal == null ? "" : refusal.getMessage();
    }

    @Override
    public long requestBytes() {
        return requestBytes;
    }

    @Override
    public long replyBytes() {
        return replyBytes;
    }

    @Override
    public boolean hasNonFiniteOutputs() {
        return nonFinite && refusal == null;
    }

    @Override
    public @Nullable SocketAddress caller() {
        return exchange.caller();
    }

    @Override
    public String callerName() {
        return ids.callerName();
    }

    @Override
    public @Nullable String traceId() {
        return ids.traceId();
    }

    @Override
    public boolean isStep() {
        return exchange.parent() != null;
    }

    @Override
    public synchronized Target target() {
        Forward last = lastForward;
        return target == null
                ? Target.NONE
                : new Target(target.model(), target.version(), target.vmodel(), last == null ? "" : last.node);
    }

    @Override
    public void forEachStep(BiConsumer<String, CompletedRequest> action) {
        Optional.ofNullable(steps).ifPresent(own -> own.forEach(action));
    }

    @Override
    public ServerSpan serverSpan() {
        return exchange.serverSpan(refusal);
    }

    /** False for a call that the server makes for itself, and for the steps of such a call. */
    public boolean isCounted() {
        Call parent = exchange.parent();
        return parent == null ? exchange.hasCaller() : parent.isCounted();
    }

    /** Makes this the call of a pipeline. */
    public StepList beginSteps() {
        Call parent = exchange.parent();
        StepList own = new StepList(this, calls, exchange.home(), parent == null ? null : parent.steps);
        steps = own;
        return own;
    }

    synchronized @Nullable Attribution attribution() {
        return target;
    }

    /** Runs an action when the call ends because its deadline passed or its caller left, or at once if it has. */
    public void whenAbandoned(Runnable action) {
        synchronized (this) {
            if (!isAbandoned()) {
                whenAbandoned = action;
                return;
            }
        }
        action.run();
    }

    /** Returns a call with the same model timeout, which has no caller and counts in no request metric. */
    public Call newDetachedCall() {
        Duration allowed;
        synchronized (this) {
            allowed = deadline.serverTimeout();
        }
        Call detached = new DetachedExchange(calls, allowed).call;
        detached.enter(Stage.DECODE, detached.start);
        return detached;
    }

    /** Replaces the action that removes the call from wherever it waits when it ends. Returns false if it has ended. */
    public synchronized boolean whenEnded(Runnable leave) {
        if (!ended) {
            cleanUp = leave;
        }
        return !ended;
    }

    /** Runs a step here and now, unless the call has ended, and ends the call if the step throws. */
    public void attempt(Step step) {
        try {
            if (!ended) {
                step.run();
            }
        } catch (IOException | RuntimeException | OutOfMemoryError e) {
            fail(Refusal.of(e));
        }
    }

    /** As {@link #attempt(Step)}, but on a codec thread if the step has too many bytes for an event loop. */
    public void attempt(long bytes, Step step) {
        if (bytes > MAX_INLINE_BYTES) {
            calls.codecs.execute(() -> attempt(step));
        } else {
            attempt(step);
        }
    }

    /** Decodes the body, checks it against the model's signature and passes it on. */
    public void decode(Contract contract, BiConsumer<InferenceRequest, SchedulingParameters> next) {
        Forward before = lastForward;
        if (before != null) {
            attempt(() -> {
                if (!before.signature.equals(contract.signature())) {
                    throw Refusal.rejected(
                            "the model changed its inputs or outputs while the request waited; send it again");
                }
                next.accept(before.request, before.scheduling);
            });
            return;
        }
        attempt(() -> attempt(exchange.decodingWork(), () -> {
            RequestBuilder request = new RequestBuilder(contract, lease, exchange.isForwarded());
            exchange.decode(request);
            classification = request.classification();
            if (request.needsConversion()) {
                attempt(request.conversionWork(), () -> next.accept(request.build(), request.scheduling()));
            } else {
                next.accept(request.build(), request.scheduling());
            }
        }));
    }

    /** Encodes the outputs and the reply's own parameters and sends them, on a codec thread if they are large. */
    public void answer(List<Tensor> outputs, Map<String, Object> parameters, long now) {
        enter(Stage.ENCODE, now);
        attempt(() -> {
            if (FiniteCheck.anyFails(outputs)) {
                nonFinite = true;
            }
            Observation watched = observation;
            if (watched != null) {
                watched.answered(outputs);
            }
            long bytes = Elements.replyBytes(outputs, parameters);
            lease.beginReply();
            lease.resize(bytes);
            Classification asked = classification;
            // Classification writes text, which takes far longer than writing the values.
            (bytes > (asked == null ? MAX_INLINE_BYTES : MAX_INLINE_BYTES / 16) ? calls.codecs : exchange.home())
                    .execute(() -> attempt(
                            () -> exchange.answer(asked == null ? outputs : asked.apply(outputs, lease), parameters)));
        });
    }

    /** Ends the call as a success. Returns false if it has ended already, in which case no reply may be sent. */
    public boolean succeed(long size) {
        return end(null, size);
    }

    /** Ends the call and sends the caller the refusal, unless the call has ended already. */
    public void fail(Refusal refusal) {
        if (!ended) {
            runCatching(exchange::findId);
        }
        if (end(refusal, 0)) {
            runCatching(() -> exchange.refuse(refusal));
        }
    }

    public void expire() {
        StepList own = steps;
        String running = own == null ? "" : own.describeRunning();
        String message;
        synchronized (this) {
            message = "the deadline of " + Values.formatDuration(deadline.timeout()) + " passed in "
                    + (running.isEmpty() ? "the stage " + Text.lowerCase(timeline.stage()) : running);
        }
        fail(new Refusal(Outcome.DEADLINE, message));
    }

    private boolean end(@Nullable Refusal why, long size) {
        Runnable leave;
        Runnable abandoned;
        Attribution model;
        synchronized (this) {
            if (ended) {
                return false;
            }
            deadline.cancel();
            timeline.advanceTo(calls.timers.nanoTime());
            refusal = why;
            replyBytes = size;
            ended = true;
            leave = cleanUp;
            abandoned = isAbandoned() ? whenAbandoned : null;
            model = target;
        }
        try {
            runCatching(leave);
        } finally {
            lease.close();
            recorded = true;
            if (isCounted()) {
                calls.ended(this, model);
            }
        }
        Observation watched = observation;
        if (watched != null) {
            runCatching(() -> watched.observer.ended(this, watched.copy));
        }
        runCatching(abandoned);
        return true;
    }

    private boolean isAbandoned() {
        return ended && (outcome() == Outcome.DEADLINE || outcome() == Outcome.CANCELLED);
    }

    /** A failure here must cost neither this call its reply, nor the thread that ends it its other work. */
    private static void runCatching(@Nullable Runnable step) {
        try {
            if (step != null) {
                step.run();
            }
        } catch (RuntimeException | Error e) {
            LOG.error("the end of a request failed in an unforeseen way", e);
        }
    }
}
