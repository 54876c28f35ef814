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
 * An event loop that lends its thread to quick tasks, which spares each two wake-ups of about 40 microseconds. A task
 * that turns out slow holds nothing up for long: a substitute thread then does the loop's work until it has ended.
 *
 * <p>Netty asks only that one thread at a time is in the loop. {@link #keeper} says which, and orders the hand-overs.
 */
final class LendingLoop extends SingleThreadIoEventLoop {
    private static final System.Logger LOG = System.getLogger(LendingLoop.class.getName());

    /** The substitute steps in when it finds the same task running twice in a row. */
    private static final long LOOK_NANOS = TimeUnit.MILLISECONDS.toNanos(4);

    private static final int IDLE_LOOKS_BEFORE_SLEEP = 50;

    /** Null while the loop's own thread is in it; a lent task while nobody is; or else the substitute. */
    private final AtomicReference<@Nullable Object> keeper = new AtomicReference<>();

    private final Thread substitute;
    private volatile @Nullable Thread returning;
    private volatile boolean substituteAsleep = true;
    private volatile boolean lentSinceLook;
    private @Nullable Runnable promised;
    private boolean polledSinceLent = true;

    LendingLoop(IoEventLoopGroup parent, Executor executor, IoHandlerFactory handler, ThreadFactory threads) {
        super(parent, executor, handler);
        this.substitute = threads.newThread(this::standBy);
        substitute.start();
        terminationFuture().addListener(ended -> LockSupport.unpark(substitute));
    }

    /** In the loop: whether {@link #lend} may be called. */
    boolean canLend() {
        return promised == null && keeper.get() == null;
    }

    /** Runs a task when the loop's present turn has ended. */
    void lend(Runnable task) {
        promised = task;
    }

    @Override
    public boolean inEventLoop(Thread thread) {
        Object present = keeper.get();
        return present == null ? super.inEventLoop(thread) : present == thread;
    }

    @Override
    protected int runIo() {
        Runnable task = promised;
        if (task == null || !polledSinceLent) {
            // Tasks that beget tasks must not keep the other connections unread. With a task queued, a poll does not
            // wait.
            if (task != null) {
                execute(() -> {});
            }
            polledSinceLent = true;
            return super.runIo();
        }
        promised = null;
        polledSinceLent = false;
        keeper.set(task);
        lentSinceLook = true;
        if (substituteAsleep) {
            LockSupport.unpark(substitute);
        }
        try {
            task.run();
        } catch (RuntimeException | Error e) {
            // It would end the loop, and all of its connections.
            LOG.log(System.Logger.Level.ERROR, "a quick task failed in an unforeseen way", e);
        }
        if (!keeper.compareAndSet(task, null)) {
            returning = Thread.currentThread();
            execute(() -> {});
            while (keeper.get() != null) {
                LockSupport.park(this);
                // The task may have left the flag set, and parking would then spin.
                Thread.interrupted();
            }
        }
        return 0;
    }

    private void standBy() {
        Object seen = null;
        int idleLooks = IDLE_LOOKS_BEFORE_SLEEP;
        while (!isTerminated()) {
            Object present = keeper.get();
            if (present != null && present == seen && keeper.compareAndSet(present, substitute)) {
                stepIn();
            }
            seen = present;
            idleLooks = lentSinceLook || present != null ? 0 : idleLooks + 1;
            lentSinceLook = false;
            substituteAsleep = idleLooks >= IDLE_LOOKS_BEFORE_SLEEP;
            if (substituteAsleep && keeper.get() == null) {
                LockSupport.park(this);
            } else {
                LockSupport.parkNanos(this, LOOK_NANOS);
            }
        }
    }

    private void stepIn() {
        Thread owner = returning;
        while (owner == null) {
            super.runIo();
            runAllTasks();
            owner = returning;
        }
        returning = null;
        keeper.set(null);
        LockSupport.unpark(owner);
    }
}
