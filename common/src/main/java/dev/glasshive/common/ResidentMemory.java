package dev.glasshive.common;

import io.netty.util.internal.PlatformDependent;
import java.io.IOException;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryMXBean;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** This process's resident set. */
public final class ResidentMemory {
    private static final Path STATUS = Path.of("/proc/self/status");
    private static final List<BufferPoolMXBean> BUFFER_POOLS =
            ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class);
    private static final Pattern RSS = Pattern.compile("VmRSS:\\s*(\\d+) kB");
    private static final Pattern DATA = Pattern.compile("VmData:\\s*(\\d+) kB");

    private ResidentMemory() {}

    /** The part that lies outside the JVM's heap, code and buffers; 0 if that cannot be known. */
    public static long nativeBytes() {
        MemoryMXBean jvm = ManagementFactory.getMemoryMXBean();
        long buffers = Math.max(0, PlatformDependent.usedDirectMemory());
        for (BufferPoolMXBean pool : BUFFER_POOLS) {
            buffers += pool.getMemoryUsed();
        }
        return Math.max(
                0,
                bytes()
                        - jvm.getHeapMemoryUsage().getCommitted()
                        - jvm.getNonHeapMemoryUsage().getCommitted()
                        - buffers);
    }

    /** The size of the resident set, or 0 on any system but Linux. */
    public static long bytes() {
        return read(RSS);
    }

    /** The writable memory that is mapped, resident or not, which is what RLIMIT_DATA counts; 0 on any system but Linux. */
    public static long dataBytes() {
        return read(DATA);
    }

    private static long read(Pattern field) {
        try {
            Matcher line = field.matcher(Files.readString(STATUS, StandardCharsets.ISO_8859_1));
            return line.find() ? 1024 * Long.parseLong(line.group(1)) : 0;
        } catch (IOException e) {
            return 0;
        }
    }
}
