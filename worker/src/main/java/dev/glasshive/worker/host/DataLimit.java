package dev.glasshive.worker.host;

import com.sun.jna.Function;
import com.sun.jna.NativeLibrary;

/** Linux's RLIMIT_DATA for this process. An allocation past it fails, where a container's limit would kill. Not thread-safe. */
final class DataLimit {
    private static final int RLIMIT_DATA = 2;

    private final Function setrlimit = NativeLibrary.getProcess().getFunction("setrlimit");

    /** The soft and the hard limit that the process was started with. Both are unsigned. */
    private final long[] inherited = new long[2];

    private long current;

    DataLimit() {
        NativeLibrary.getProcess().getFunction("getrlimit").invokeInt(new Object[] {RLIMIT_DATA, inherited});
    }

    void lift() {
        set(inherited[0]);
    }

    void set(long bytes) {
        long soft = Long.compareUnsigned(bytes, inherited[0]) < 0 ? bytes : inherited[0];
        if (soft != current) {
            setrlimit.invokeInt(new Object[] {RLIMIT_DATA, new long[] {soft, inherited[1]}});
            current = soft;
        }
    }
}
