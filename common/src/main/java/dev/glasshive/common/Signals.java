package dev.glasshive.common;

import java.lang.reflect.Proxy;
import java.util.concurrent.CountDownLatch;

/**
 * SIGTERM and SIGINT as requests to stop. A shutdown hook would not do: it runs beside ONNX Runtime's, which frees what
 * the last requests need. {@code sun.misc.Signal} is reached by reflection, since javac's warning of it has no switch.
 */
public final class Signals {
    /** The exit status of a process that SIGTERM has ended. */
    public static final int TERMINATED = 143;

    private static final int INTERRUPTED = 130;

    private Signals() {}

    /** Returns a latch that opens on the first signal. A Ctrl-C after that ends the process at once. */
    public static CountDownLatch stopRequested() {
        CountDownLatch stop = new CountDownLatch(1);
        handle("TERM", stop::countDown);
        handle("INT", () -> {
            if (stop.getCount() == 0) {
                Runtime.getRuntime().halt(INTERRUPTED);
            }
            stop.countDown();
        });
        return stop;
    }

    public static void handle(String name, Runnable action) {
        try {
            Class<?> signal = Class.forName("sun.misc.Signal");
            Class<?> handler = Class.forName("sun.misc.SignalHandler");
            Object proxy = Proxy.newProxyInstance(
                    Signals.class.getClassLoader(), new Class<?>[] {handler}, (self, method, arguments) -> {
                        action.run();
                        return null;
                    });
            signal.getMethod("handle", signal, handler)
                    .invoke(null, signal.getConstructor(String.class).newInstance(name), proxy);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(
                    "this JVM cannot catch SIG" + name + "; it needs the module jdk.unsupported, and no -Xrs", e);
        }
    }
}
