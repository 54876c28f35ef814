package dev.glasshive.cli;

import com.sun.management.OperatingSystemMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What the machine or the container offers.
 *
 * @param cores the cores, or the container's limit on them. A container's CPU request does not show in this
 * @param memoryIsLimited whether {@code memory} is a container's limit, and not all that the machine has
 */
record Machine(int cores, long memory, boolean memoryIsLimited) {
    private static final Pattern TOTAL = Pattern.compile("MemTotal:\\s*(\\d+) kB");

    static Machine current() {
        long memory = ((OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean()).getTotalMemorySize();
        return new Machine(Runtime.getRuntime().availableProcessors(), memory, memory < physicalMemory());
    }

    /** Returns 0 where there is no /proc, and so no container. */
    private static long physicalMemory() {
        try {
            Matcher line = TOTAL.matcher(Files.readString(Path.of("/proc/meminfo"), StandardCharsets.ISO_8859_1));
            return line.find() ? 1024 * Long.parseLong(line.group(1)) : 0;
        } catch (IOException e) {
            return 0;
        }
    }
}
