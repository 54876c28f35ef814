package dev.glasshive.core.request;

import dev.glasshive.core.observe.history.CompletedRequest;
import dev.glasshive.core.observe.history.Disruption;
import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.core.observe.metrics.Attribution;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The steps that one call of a pipeline has begun. Thread-safe. */
public final class StepList {
    final Call parent;
    final Calls calls;
    final Executor home;

    private final int depth;

    /** Shared by all pipelines within one request. */
    private final AtomicInteger ofRequest;

    private final List<Begun> begun = new CopyOnWriteArrayList<>();

    private record Begun(String title, Call call) {}

    /** {@code outer} are the steps among which the pipeline's own call is, if it is one. */
    StepList(Call parent, Calls calls, Executor home, @Nullable StepList outer) {
        this.parent = parent;
        this.calls = calls;
        this.home = home;
        this.depth = outer == null ? 1 : outer.depth + 1;
        this.ofRequest = outer == null ? new AtomicInteger() : outer.ofRequest;
    }

    /** Makes the call of a step, which the caller must submit or end. */
    public Call add(String title, StepCall.Request request, StepCall.Listener listener) {
        Call call = new StepCall(this, request, listener).call();
        begun.add(new Begun(title, call));
        return call;
    }

    /** How many pipelines lie around these steps. */
    public int depth() {
        return depth;
    }

    /** Adds so many steps to those of the whole request, and returns the sum. */
    public int countForRequest(int steps) {
        return ofRequest.addAndGet(steps);
    }

    /** A wait for a member that was evicted or lost is no first load to the pipeline either, and so counts as slowness. */
    public void passOnReloads() {
        for (Begun step : begun) {
            Attribution member = step.call.timeline().hasEntered(Stage.LOAD_WAIT) ? step.call.attribution() : null;
            Disruption why = member == null ? null : member.stats().lastDisruption();
            if (why != null) {
                Optional.ofNullable(parent.attribution())
                        .ifPresent(pipeline -> pipeline.stats().disturb(why));
            }
        }
    }

    void forEach(BiConsumer<String, CompletedRequest> action) {
        begun.forEach(step -> action.accept(step.title, step.call));
    }

    /** The titles of the steps that have not ended; empty if there are none. */
    String describeRunning() {
        return begun.stream()
                .filter(step -> !step.call.hasEnded())
                .map(Begun::title)
                .collect(Collectors.joining(" and "));
    }
}
