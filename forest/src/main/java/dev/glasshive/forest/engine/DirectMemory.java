package dev.glasshive.forest.engine;

import dev.glasshive.inference.ModelException;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import javax.management.JMException;
import javax.management.ObjectName;

/**
 * A block outside the heap, so that it is free as soon as its model is evicted and not after some later collection. Reading
 * a freed block would crash the JVM, so it is freed when its last user releases it.
 */
public final class DirectMemory {
    // sun.misc.Unsafe is reached by reflection, since javac's warning of it has no switch.
    private static final Object UNSAFE;
    private static final Method FREE;

    static {
        try {
            Field instance = Class.forName("sun.misc.Unsafe").getDeclaredField("theUnsafe");
            instance.setAccessible(true);
            UNSAFE = instance.get(null);
            FREE = instance.getType().getMethod("invokeCleaner", ByteBuffer.class);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("forests need the module jdk.unsupported", e);
        }
    }

    private static final AtomicBoolean FREED_SINCE_TRIM = new AtomicBoolean();

    private final ByteBuffer buffer;
    private final Runnable onFree;

    /** The runs under way, and one for the owner until it closes. */
    private final AtomicInteger users = new AtomicInteger(1);

    private DirectMemory(ByteBuffer buffer, Runnable onFree) {
        this.buffer = buffer;
        this.onFree = onFree;
    }

    /** Asks the C library to give freed blocks back to the system. */
    public static void trim() {
        if (!FREED_SINCE_TRIM.getAndSet(false)) {
            return;
        }
        try {
            ManagementFactory.getPlatformMBeanServer()
                    .invoke(
                            new ObjectName("com.sun.management:type=DiagnosticCommand"),
                            "systemTrimNativeHeap",
                            null,
                            null);
        } catch (JMException e) {
            // Before 17.0.9, and without glibc, a JVM has no such command. Freed blocks are then kept for later loads.
        }
    }

    public static DirectMemory allocate(int bytes) throws ModelException {
        return allocate(bytes, () -> {});
    }

    /** As {@link #allocate(int)}, with an action that frees whatever else the block's users read. */
    public static DirectMemory allocate(int bytes, Runnable onFree) throws ModelException {
        try {
            return new DirectMemory(ByteBuffer.allocateDirect(bytes).order(ByteOrder.LITTLE_ENDIAN), onFree);
        } catch (OutOfMemoryError e) {
            throw new ModelException("its " + bytes + " bytes cannot be allocated: " + e.getMessage(), e);
        }
    }

    /** Only a user may read it. */
    public ByteBuffer buffer() {
        return buffer;
    }

    /** Adds a user. Returns false if the block has been freed. */
    public boolean retain() {
        return users.getAndUpdate(count -> count == 0 ? 0 : count + 1) > 0;
    }

    public void release() {
        if (users.decrementAndGet() == 0) {
            onFree.run();
            try {
                FREE.invoke(UNSAFE, buffer);
                FREED_SINCE_TRIM.set(true);
            } catch (ReflectiveOperationException e) {
                throw new LinkageError("a forest's memory cannot be freed", e);
            }
        }
    }
}
