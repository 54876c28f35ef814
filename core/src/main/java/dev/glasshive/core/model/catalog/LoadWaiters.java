package dev.glasshive.core.model.catalog;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.core.execution.queue.Job;
import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.core.request.Call;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.metrics.QueueMeter;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The calls that wait for a version to load, in order. A call's own lock is taken inside this one. */
final class LoadWaiters implements QueueMeter.Probe {
    /** Made when a call has to wait, since a server may have 100,000 versions for which none does. */
    @GuardedBy("this")
    private Map<Call, Waiter> waiting = Collections.emptyMap();

    /** {@code job} is null unless the call has been in a batch queue already. */
    record Waiter(Call call, @Nullable Job job, Consumer<Refusal> onRefusal, long arrivalNanos) {
        boolean isSuspect() {
            return job != null && job.isSuspect();
        }
    }

    /** Adds the call unless {@code limit} others wait. Returns how many others do. */
    synchronized int add(Waiter waiter, int limit) {
        Call call = waiter.call;
        int ahead = waiting.size();
        if (ahead < limit && call.whenEnded(() -> remove(call))) {
            call.enter(Stage.LOAD_WAIT, waiter.arrivalNanos);
            waiting = ahead == 0 ? new LinkedHashMap<>() : waiting;
            waiting.put(call, waiter);
        }
        return ahead;
    }

    /** The suspects of a crash come first, so that the next crash is theirs and proves one of them guilty. */
    synchronized List<Waiter> takeAll() {
        List<Waiter> all = new ArrayList<>(waiting.size());
        waiting.values().forEach(waiter -> all.add(waiter.isSuspect() ? 0 : all.size(), waiter));
        waiting = Collections.emptyMap();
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
