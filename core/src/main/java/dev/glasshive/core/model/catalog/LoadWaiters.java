package dev.glasshive.core.model.catalog;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.core.execution.queue.Job;
import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.core.request.Call;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.metrics.QueueMeter;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The calls that wait for a version to load, in order. A call's own lock is taken inside this one. */
final class LoadWaiters implements QueueMeter.Probe {
    @GuardedBy("this")
    private final Map<Call, Waiter> waiting = new LinkedHashMap<>(0);

    /** {@code job} is null unless the call has been in a batch queue already. */
    record Waiter(Call call, @Nullable Job job, Consumer<Refusal> onRefusal, long arrivalNanos) {}

    /** Adds the call unless {@code limit} others wait. Returns how many others do. */
    synchronized int add(Waiter waiter, int limit) {
        Call call = waiter.call;
        int ahead = waiting.size();
        if (ahead < limit && call.whenEnded(() -> remove(call))) {
            call.enter(Stage.LOAD_WAIT, waiter.arrivalNanos);
            waiting.put(call, waiter);
        }
        return ahead;
    }

    synchronized List<Waiter> takeAll() {
        List<Waiter> all = List.copyOf(waiting.values());
        waiting.clear();
        return all;
    }

    @Override
    public synchronized int depth() {
        return waiting.size();
    }

    @Override
    public synchronized OptionalLong oldestArrivalNanos() {
        return waiting.isEmpty()
                ? OptionalLong.empty()
                : OptionalLong.of(waiting.values().iterator().next().arrivalNanos);
    }

    private synchronized void remove(Call call) {
        waiting.remove(call);
    }
}
