package dev.glasshive.common;

import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** Threads with names that say what they do, and that never keep the process alive. */
public final class Threads {
    private Threads() {}

    public static ThreadFactory named(String job) {
        return new DefaultThreadFactory("glasshive-" + job, true);
    }

    /** A pool whose queue has no limit of its own, so its users must have one. Tasks are dropped after shutdown. */
    public static ExecutorService pool(String job, int threads) {
        ThreadPoolExecutor pool = new ThreadPoolExecutor(
                threads,
                threads,
                0,
                TimeUnit.SECONDS,
                new LinkedBlockingQueue<>(),
                named(job),
                new ThreadPoolExecutor.DiscardPolicy());
        // So that a process that has started has all the threads that it will need.
        pool.prestartAllCoreThreads();
        return pool;
    }
}
