package dev.glasshive.server.support;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** This process's resident set. */
public final class ResidentMemory {
    private static final Path STATUS = Path.of("/proc/self/status");
    private static final Pattern RSS = Pattern.compile("VmRSS:\\s*(\\d+) kB");

    private ResidentMemory() {}

    /** 0 where the system does not say, which is anywhere but on Linux. */
    public static long bytes() {
        try {
            Matcher line = RSS.matcher(Files.readString(STATUS, StandardCharsets.ISO_8859_1));
            return line.find() ? 1024 * Long.parseLong(line.group(1)) : 0;
        } catch (IOException e) {
            return 0;
        }
    }
}
