package dev.glasshive.rpc;

import io.netty.channel.IoEventLoopGroup;
import io.netty.channel.IoHandlerFactory;
import io.netty.channel.SingleThreadIoEventLoop;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * An event loop that runs quick tasks on its own thread, which spares each task two wake-ups of about 40 microseconds.
 * If a task turns out to be slow, a substitute thread does the loop's work until the task has ended.
 *
 * <p>Netty requires only that one thread at a time is in the loop. {@link #holder} says which, and orders the
 * hand-overs.
 */
final class LendingLoop extends SingleThreadIoEventLoop {
    private static final System.Logger LOG = System.getLogger(LendingLoop.class.getName());

    /** The substitute checks this often, and takes over when it finds the same task running twice in a row. */
    private static final long CHECK_INTERVAL_NANOS = TimeUnit.MILLISECONDS.toNanos(4);

    private static final int IDLE_CHECKS_BEFORE_SLEEP = 50;

    /** Who is in the loop: null for its own thread, the running task for nobody, or else the substitute thread. */
    private final AtomicReference<@Nullable Object> holder = new AtomicReference<>();

    private final Thread substitute;
    private volatile @Nullable Thread returning;
    private volatile boolean substituteAsleep = true;
    private volatile boolean lentSinceCheck;
    private @Nullable Runnable lentTask;
    private boolean polledSinceLent = true;

    LendingLoop(IoEventLoopGroup parent, Executor executor, IoHandlerFactory handler, ThreadFactory threads) {
        super(parent, executor, handler);
        this.substitute = threads.newThread(this::watchForSlowTask);
        substitute.start();
        terminationFuture().addListener(ended -> LockSupport.unpark(substitute));
    }

    /** Whether {@link #lend} may be called. Call this on the event loop. */
    boolean canLend() {
        return lentTask == null && holder.get() == null;
    }

    /** Runs a task when the loop's present turn has ended. */
    void lend(Runnable task) {
        lentTask = task;
    }

    @Override
    public boolean inEventLoop(Thread thread) {
        Object present = holder.get();
        return present == null ? super.inEventLoop(thread) : present == thread;
    }

    @Override
    protected int runIo() {
        Runnable task = lentTask;
        if (task == null || !polledSinceLent) {
            // Poll between tasks, or tasks that lend further tasks would keep the other connections unread. The empty
            // task keeps the poll from waiting.
            if (task != null) {
                execute(() -> {});
            }
            polledSinceLent = true;
            return super.runIo();
        }
        lentTask = null;
        polledSinceLent = false;
        holder.set(task);
        lentSinceCheck = true;
        if (substituteAsleep) {
            LockSupport.unpark(substitute);
        }
        try {
            task.run();
        } catch (RuntimeException | Error e) {
            // If this were thrown on, it would end the loop and all of its connections.
            LOG.log(System.Logger.Level.ERROR, "a quick task failed in an unforeseen way", e);
        }
        if (!holder.compareAndSet(task, null)) {
            returning = Thread.currentThread();
            execute(() -> {});
            while (holder.get() != null) {
                LockSupport.park(this);
                // The task may have left the interrupt flag set, and parking would then spin.
                Thread.interrupted();
            }
        }
        return 0;
    }

    private void watchForSlowTask() {
        Object seen = null;
        int idleChecks = IDLE_CHECKS_BEFORE_SLEEP;
        while (!isTerminated()) {
            Object present = holder.get();
            if (present != null && present == seen && holder.compareAndSet(present, substitute)) {
                takeOver();
            }
            seen = present;
            idleChecks = lentSinceCheck || present != null ? 0 : idleChecks + 1;
            lentSinceCheck = false;
            substituteAsleep = idleChecks >= IDLE_CHECKS_BEFORE_SLEEP;
            if (substituteAsleep && holder.get() == null) {
                LockSupport.park(this);
            } else {
                LockSupport.parkNanos(this, CHECK_INTERVAL_NANOS);
            }
        }
    }

    private void takeOver() {
        Thread owner = returning;
        while (owner == null) {
            super.runIo();
            runAllTasks();
            owner = returning;
        }
        returning = null;
        holder.set(null);
        LockSupport.unpark(owner);
    }
}
