package dev.glasshive.worker.host;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.ResidentMemory;
import dev.glasshive.common.Threads;
import dev.glasshive.inference.Cancellation;
import java.util.Comparator;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Keeps what a process's runs allocate within an allowance, in two ways. One large allocation fails at the kernel's
 * limit. A run that grows in steps is stopped well before that limit, at which the JVM's own next allocation would crash
 * it. So the limit has to follow the process's size, and it is lifted while there are no runs. Thread-safe.
 */
final class AllocationWatch {
    private static final long TICK_NANOS = TimeUnit.MILLISECONDS.toNanos(10);
    private static final int IDLE_TICKS = 100;

    /** The JVM always has this much under the limit, and room to double its heap. */
    private static final long JVM_BYTES = 64 << 20;

    private final long allowance;
    private final Set<Run> running = ConcurrentHashMap.newKeySet();
    private volatile boolean watching;
    private volatile boolean ranSinceTick;

    private volatile Size size = new Size(0, 0, 0);
    private volatile long ticks;

    /** Made at the first run, when the runtimes have unpacked JNA's library. */
    @GuardedBy("this")
    private @Nullable DataLimit kernel;

    @GuardedBy("this")
    private long loadingBytes;

    /** Unloads do not lower this, since the memory that they free mostly stays mapped. */
    @GuardedBy("this")
    private long loadedBytes;

    /** The process's size without the models that have loaded. */
    private record Size(long mapped, long resident, long heap) {
        Size lowerOf(Size other) {
            return new Size(
                    Math.min(mapped, other.mapped), Math.min(resident, other.resident), Math.min(heap, other.heap));
        }

        /** A run may map memory that it has yet to use, or use again what an earlier run has left mapped. */
        long nativeGrowthSince(Size earlier) {
            return Math.max(mapped - earlier.mapped, resident - earlier.resident) - (heap - earlier.heap);
        }
    }

    /** One attempt at a run, from its start until it is closed. */
    final class Run implements AutoCloseable {
        final Cancellation cancellation = new Cancellation();
        private final long startTick = ticks;
        private volatile Size least = size;
        private volatile boolean stopped;

        /** Whether it was cancelled for growing past the allowance. */
        boolean isStopped() {
            return stopped;
        }

        @Override
        public void close() {
            running.remove(this);
        }
    }

    AllocationWatch(long allowance) {
        this.allowance = allowance;
    }

    Run begin() {
        if (!ranSinceTick) {
            ranSinceTick = true;
        }
        if (!watching) {
            start();
        }
        Run run = new Run();
        running.add(run);
        return run;
    }

    synchronized void loadBegan(long peakBytes) {
        loadingBytes += peakBytes;
        if (watching) {
            measure();
        }
    }

    synchronized void loadEnded(long peakBytes, long keptBytes) {
        loadingBytes -= peakBytes;
        loadedBytes += keptBytes;
    }

    /** Whether the runs in flight hold a notable part of the allowance. */
    synchronized boolean isHeld() {
        return !running.isEmpty() && measure() > allowance / 8;
    }

    private synchronized void start() {
        if (!watching && ResidentMemory.read().mapped() > 0) {
            kernel = kernel == null ? new DataLimit() : kernel;
            measure();
            Threads.named("allocations").newThread(this::watch).start();
        }
        watching = true;
    }

    private void watch() {
        for (int idle = 0; idle < IDLE_TICKS || !stopIfIdle(); ) {
            LockSupport.parkNanos(TICK_NANOS);
            idle = ranSinceTick || !running.isEmpty() ? 0 : idle + 1;
            ranSinceTick = false;
            if (measure() > allowance) {
                stopGrowingRun();
            }
        }
    }

    private synchronized boolean stopIfIdle() {
        // A run that begins now either sees this, or has been seen by the next line.
        watching = false;
        if (ranSinceTick || !running.isEmpty()) {
            watching = true;
            return false;
        }
        requireNonNull(kernel).lift();
        return true;
    }

    /** Moves the kernel's limit, and returns how much the process has grown during the runs in flight. */
    @SuppressWarnings("NonAtomicVolatileUpdate") // the lock admits one writer at a time
    synchronized long measure() {
        if (kernel == null) {
            return 0;
        }
        ResidentMemory.Sizes now = ResidentMemory.read();
        long mapped = now.mapped();
        long heap = Runtime.getRuntime().totalMemory();
        size = new Size(mapped - loadedBytes, now.resident() - loadedBytes, heap);
        ticks++;
        long held = 0;
        for (Run run : running) {
            run.least = run.least.lowerOf(size);
            held = Math.max(held, size.nativeGrowthSince(run.least) - loadingBytes);
        }
        // Past this, a stopped run is still growing inside one operator. A crash is then better than the container's
        // end.
        boolean isRunaway = held > 2 * (allowance + JVM_BYTES) + heap;
        if (mapped > 0 && !isRunaway) {
            kernel.set(mapped + loadingBytes + Math.max(allowance - held, JVM_BYTES + heap));
        }
        return held;
    }

    /** Every run sees the growth since its start, so the youngest that has seen most of it is the likeliest cause. */
    private void stopGrowingRun() {
        if (running.stream().noneMatch(Run::isStopped)) {
            running.stream()
                    .filter(run -> size.nativeGrowthSince(run.least) > allowance / 2)
                    .max(Comparator.comparingLong(run -> run.startTick))
                    .ifPresent(run -> {
                        run.stopped = true;
                        run.cancellation.cancel();
                    });
        }
    }
}
