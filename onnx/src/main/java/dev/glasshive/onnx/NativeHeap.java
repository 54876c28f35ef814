package dev.glasshive.onnx;

import com.sun.jna.Function;
import com.sun.jna.NativeLibrary;
import com.sun.jna.NativeLong;
import java.util.Optional;

/** The C library's heap, which keeps what a closed session has freed unless it is asked for it. */
final class NativeHeap {
    private static final Optional<Function> TRIM = findTrim();

    private NativeHeap() {}

    static void trim() {
        TRIM.ifPresent(trim -> trim.invokeInt(new Object[] {new NativeLong(0)}));
    }

    /** Finds {@code malloc_trim}, which only glibc has. Other C libraries return memory by themselves. */
    private static Optional<Function> findTrim() {
        try {
            return Optional.of(NativeLibrary.getProcess().getFunction("malloc_trim"));
        } catch (UnsatisfiedLinkError e) {
            return Optional.empty();
        }
    }
}
