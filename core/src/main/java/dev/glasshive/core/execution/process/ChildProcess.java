package dev.glasshive.core.execution.process;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glasshive.common.Text;
import dev.glasshive.common.Threads;
import dev.glasshive.core.execution.crash.WorkerLoss;
import dev.glasshive.worker.link.Link;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.Reader;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The operating system's process of one worker. This class logs its output, and works out why it ended. */
final class ChildProcess {
    private static final Logger LOG = LoggerFactory.getLogger(ChildProcess.class);
    private static final int MAX_LINE_LENGTH = 2000;
    private static final long OUTPUT_DRAIN_MILLIS = 200;

    // These match the lines of a JVM's report of its own crash.
    private static final String CRASH_BANNER = "# A fatal error has been detected";
    private static final Pattern CRASH_SIGNAL = Pattern.compile("#\\s+(SIG\\w+|Internal Error).*");
    private static final Pattern CRASH_FRAME = Pattern.compile("# \\w\\s+(?:\\[([^+\\]]+))?.*");

    private static final int SIGNALLED = 128;
    private static final Map<Integer, String> KILLS = Map.of(1, "SIGHUP", 2, "SIGINT", 9, "SIGKILL", 15, "SIGTERM");
    private static final Map<Integer, String> FAULTS = Map.of(4, "SIGILL", 6, "SIGABRT", 8, "SIGFPE", 11, "SIGSEGV");

    private final int id;
    private final boolean isJvm;
    private final Process process;
    private final CompletableFuture<Boolean> ready = new CompletableFuture<>();
    private final CompletableFuture<Exit> exit;

    /** The reason for which the server has killed the process, if it has. */
    private final AtomicReference<@Nullable Exit> knownCause = new AtomicReference<>();

    // Only the thread that reads the output writes these two.
    private volatile @Nullable String fault;
    private volatile String startupOutput = "";

    /**
     * How a process ended.
     *
     * @param how the end of a sentence such as "worker 0 was killed by SIGKILL"
     * @param involvement the part that its runs and loads in flight may have had
     */
    record Exit(String how, WorkerLoss.Involvement involvement) {}

    ChildProcess(int id, ProcessBuilder command, boolean isJvm) throws IOException {
        this.id = id;
        this.isJvm = isJvm;
        this.process = command.start();
        CompletableFuture<Boolean> outputEnded = new CompletableFuture<>();
        exit = process.onExit()
                .thenRun(this::closeInput)
                .thenCompose(ended -> outputEnded.completeOnTimeout(true, OUTPUT_DRAIN_MILLIS, TimeUnit.MILLISECONDS))
                .thenApply(drained -> describeExit());
        Threads.named("worker-log")
                .newThread(() -> {
                    readOutput();
                    outputEnded.complete(true);
                })
                .start();
    }

    long pid() {
        return process.pid();
    }

    /** Completes when the worker listens on its sockets, which may never happen. */
    CompletableFuture<?> ready() {
        return ready;
    }

    CompletableFuture<Exit> exit() {
        return exit;
    }

    /** Kills the process. If it has already ended by itself, that remains the reported cause. */
    void kill() {
        // Process.destroyForcibly would close the output before it has been read.
        process.toHandle().destroyForcibly();
    }

    void kill(Exit why) {
        knownCause.compareAndSet(null, why);
        kill();
    }

    /**
     * This tells a Python worker's watchdog to end the processes that its models have started. The JDK would do it only
     * after the output has ended, which they keep open.
     */
    private void closeInput() {
        try {
            process.getOutputStream().close();
        } catch (IOException e) {
            LOG.warn("the input of worker {} cannot be closed: {}", id, e.toString());
        }
    }

    private void readOutput() {
        StringBuilder line = new StringBuilder();
        try (Reader output = new BufferedReader(new InputStreamReader(process.getInputStream(), UTF_8))) {
            for (int next = output.read(); next >= 0; next = output.read()) {
                if (next == '\n') {
                    onLine(line.toString());
                    line.setLength(0);
                } else if (line.length() <= MAX_LINE_LENGTH) {
                    line.append((char) next);
                }
            }
        } catch (IOException e) {
            line.append(" (the rest cannot be read: ").append(e).append(')');
        }
        onLine(line.toString());
    }

    private void onLine(String line) {
        if (line.equals(Link.READY)) {
            ready.complete(true);
        } else if (isJvm && line.startsWith(CRASH_BANNER)) {
            fault = "a fatal error";
        } else if (fault != null && line.startsWith("#")) {
            readCrashReport(line);
        } else if (!line.isBlank() && !line.equals("#")) {
            // The indentation of a traceback is kept.
            String text = Text.shorten(line.stripTrailing(), MAX_LINE_LENGTH);
            if (!ready.isDone()) {
                startupOutput = Text.shorten(
                        startupOutput + (startupOutput.isEmpty() ? ": " : "; ") + text.strip(), MAX_LINE_LENGTH);
            }
            LOG.warn("worker {}: {}", id, text);
        }
    }

    /** Reads the report up to the faulty frame, and then kills the JVM. Writing the rest would delay the restart. */
    private void readCrashReport(String line) {
        Matcher signal = CRASH_SIGNAL.matcher(line);
        Matcher frame = CRASH_FRAME.matcher(line);
        if (signal.matches()) {
            fault = signal.group(1);
        } else if (frame.matches()) {
            LOG.warn(
                    "worker {}: {} at {}",
                    id,
                    fault,
                    Text.shorten(line.substring(1).strip(), MAX_LINE_LENGTH));
            String what = fault;
            fault = frame.group(1) == null ? what : what + " in " + frame.group(1);
            kill();
        }
    }

    private Exit describeExit() {
        Exit known = knownCause.get();
        if (known != null) {
            return known;
        }
        int signal = process.exitValue() - SIGNALLED;
        String crash = fault == null ? FAULTS.get(signal) : fault;
        if (crash != null) {
            return new Exit("crashed with " + crash, WorkerLoss.Involvement.CRASH);
        }
        return KILLS.containsKey(signal)
                ? new Exit("was killed by " + KILLS.get(signal), WorkerLoss.Involvement.KILL)
                : new Exit(
                        "exited with status " + process.exitValue() + (ready.isDone() ? "" : startupOutput),
                        WorkerLoss.Involvement.CRASH);
    }
}
