package dev.glasshive.metrics;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.WeakHashMap;
import java.util.concurrent.AbstractExecutorService;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** Measures executors: how their tasks wait, how long they run, and how many are refused. */
public final class ExecutorMeter {
    private final QueueMeter queue;
    private final Gauge running;
    private final Histogram runSeconds;
    private final Counter rejected;

    ExecutorMeter(QueueMeter queue, Gauge running, Histogram runSeconds, Counter rejected) {
        this.queue = queue;
        this.running = running;
        this.runSeconds = runSeconds;
        this.rejected = rejected;
    }

    /** An executor that runs its tasks on this one and shows them under {@code scope}, until that is closed. */
    public ExecutorService wrap(Scope scope, ExecutorService executor) {
        return new Metered(scope, executor);
    }

    private final class Metered extends AbstractExecutorService {
        private final Scope scope;
        private final ExecutorService executor;

        /**
         * The waiting tasks and their arrival times. The keys are weak, since an executor may discard a task silently.
         */
        private final Map<Runnable, Long> waiting = Collections.synchronizedMap(new WeakHashMap<>());

        Metered(Scope scope, ExecutorService executor) {
            this.scope = scope;
            this.executor = executor;
            queue.watch(scope, this::depth, this::oldestArrival);
        }

        @Override
        public void execute(Runnable work) {
            Task task = new Task(requireNonNull(work));
            queue.arrived(scope, depth());
            waiting.put(task, queue.now());
            try {
                executor.execute(task);
            } catch (RejectedExecutionException e) {
                if (waiting.remove(task) != null) {
                    rejected.increment(scope);
                }
                throw e;
            }
        }

        @Override
        public List<Runnable> shutdownNow() {
            List<Runnable> neverRun = new ArrayList<>();
            for (Runnable dropped : executor.shutdownNow()) {
                neverRun.add(dropped instanceof Task task ? task.work : dropped);
            }
            waiting.clear();
            return neverRun;
        }

        @Override
        public void shutdown() {
            executor.shutdown();
        }

        @Override
        public boolean isShutdown() {
            return executor.isShutdown();
        }

        @Override
        public boolean isTerminated() {
            return executor.isTerminated();
        }

        @Override
        public boolean awaitTermination(long timeout, TimeUnit unit) throws InterruptedException {
            return executor.awaitTermination(timeout, unit);
        }

        /** Asks a thread pool's own queue if there is one, since only that knows which tasks were discarded. */
        private int depth() {
            return executor instanceof ThreadPoolExecutor pool
                    ? Math.min(waiting.size(), pool.getQueue().size())
                    : waiting.size();
        }

        private OptionalLong oldestArrival() {
            if (executor instanceof ThreadPoolExecutor pool && !(pool instanceof ScheduledExecutorService)) {
                return QueueMeter.earliest(pool.getQueue().stream()
                        .map(waiting::get)
                        .filter(Objects::nonNull)
                        .mapToLong(Long::longValue));
            }
            synchronized (waiting) {
                return QueueMeter.earliest(waiting.values().stream().mapToLong(Long::longValue));
            }
        }

        private final class Task implements Runnable {
            final Runnable work;

            Task(Runnable work) {
                this.work = work;
            }

            @Override
            public void run() {
                long start = queue.now();
                Long arrival = waiting.remove(this);
                if (arrival != null) {
                    queue.left(scope, start - arrival);
                }
                running.add(scope, 1);
                try {
                    work.run();
                } finally {
                    running.add(scope, -1);
                    runSeconds.observeNanos(scope, queue.now() - start);
                }
            }
        }
    }
}
