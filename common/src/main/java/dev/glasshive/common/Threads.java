package dev.glasshive.common;

import dev.glasshive.metrics.EntityKind;
import dev.glasshive.metrics.ExecutorMeter;
import dev.glasshive.metrics.Family;
import dev.glasshive.metrics.Registry;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** Named threads that never keep the process alive, and pools of them that are bounded and measured. */
public final class Threads {
    /** Each pool's users have a lower limit of their own, which refuses a caller. This one only catches a runaway. */
    static final int MAX_WAITING_TASKS = 1 << 20;

    private Threads() {}

    /** The pools have their own registry, so that they take no room from models in a server's series budget. */
    private static final class Metrics {
        static final Registry REGISTRY = Registry.builder().withoutThread().build();
        static final EntityKind POOLS = REGISTRY.fixedKind(64, "pool");
        static final ExecutorMeter METER = POOLS.executorMeter("glasshive_pool");
    }

    public static ThreadFactory named(String job) {
        return new DefaultThreadFactory("glasshive-" + job, true);
    }

    /** A pool of fixed size. Tasks are dropped after shutdown. */
    public static ExecutorService pool(String job, int threads) {
        return measured(job, unmeasuredPool(job, threads));
    }

    /** For a worker process, whose pools nobody scrapes, or for a caller that resizes the pool and wraps it in {@link #measured}. */
    public static ThreadPoolExecutor unmeasuredPool(String job, int threads) {
        ThreadPoolExecutor pool = new ThreadPoolExecutor(
                threads,
                threads,
                0,
                TimeUnit.SECONDS,
                new LinkedBlockingQueue<>(MAX_WAITING_TASKS),
                named(job),
                (task, full) -> {
                    if (!full.isShutdown()) {
                        throw new RejectedExecutionException(MAX_WAITING_TASKS + " tasks wait for the pool " + job);
                    }
                });
        // A process that has started then has all the threads that it will need.
        pool.prestartAllCoreThreads();
        return pool;
    }

    public static ExecutorService measured(String job, ThreadPoolExecutor pool) {
        return Metrics.METER.wrap(Metrics.POOLS.open(job), pool);
    }

    /** The figures of every pool in this process. */
    public static List<Family> poolMetrics() {
        return Metrics.REGISTRY.snapshot();
    }
}
