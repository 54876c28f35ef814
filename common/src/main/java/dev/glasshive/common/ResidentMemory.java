package dev.glasshive.common;

import io.netty.util.internal.PlatformDependent;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryMXBean;
import java.nio.charset.StandardCharsets;
import java.util.List;

/** This process's resident set. */
public final class ResidentMemory {
    private static final String STATUS = "/proc/self/status";
    private static final List<BufferPoolMXBean> BUFFER_POOLS =
            ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class);

    /**
     * One reading, in bytes.
     *
     * @param mapped the writable memory that is mapped, resident or not, which is what RLIMIT_DATA counts
     */
    public record Sizes(long resident, long mapped) {}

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
        return read().resident();
    }

    /** Both sizes are 0 on any system but Linux. */
    public static Sizes read() {
        try (InputStream in = new FileInputStream(STATUS)) {
            String status = new String(in.readAllBytes(), StandardCharsets.ISO_8859_1);
            return new Sizes(bytesOf("VmRSS:", status), bytesOf("VmData:", status));
        } catch (IOException e) {
            return new Sizes(0, 0);
        }
    }

    private static long bytesOf(String field, String status) {
        int start = status.indexOf(field);
        return start < 0
                ? 0
                : 1024
                        * Long.parseLong(status.substring(start + field.length(), status.indexOf("kB", start))
                                .strip());
    }
}
