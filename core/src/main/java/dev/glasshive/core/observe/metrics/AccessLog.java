package dev.glasshive.core.observe.metrics;

import com.fasterxml.jackson.core.JsonGenerator;
import dev.glasshive.common.Failures;
import dev.glasshive.common.Json;
import dev.glasshive.common.SettingsException;
import dev.glasshive.common.Text;
import dev.glasshive.common.Threads;
import dev.glasshive.core.observe.Outcome;
import dev.glasshive.core.observe.history.CompletedRequest;
import dev.glasshive.core.observe.history.Stage;
import dev.glasshive.core.observe.history.Timeline;
import dev.glasshive.time.Timers;
import io.netty.util.NetUtil;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.BasicFileAttributes;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Writes a JSON line for each request, or only for slow and failed ones. A request adds to a queue, which one thread
 * writes out.
 */
final class AccessLog implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(AccessLog.class);
    private static final int MAX_QUEUED = 16_384;
    private static final int LINES_IN_A_WRITE = 512;
    private static final int LONGEST_ID = 256;
    private static final long PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(50);
    private static final long LONGEST_CLOSE_MILLIS = 5000;

    private final Path file;
    private final long slowerThanNanos;
    private final Timers timers;
    private final LongConsumer dropped;
    private final BlockingQueue<Line> queue = new ArrayBlockingQueue<>(MAX_QUEUED);
    private final Thread writer = Threads.named("access-log").newThread(this::writeUntilClosed);
    private volatile boolean closed;

    // Only the writer's thread uses these.
    private @Nullable OutputStream out;
    private @Nullable Object openedKey;
    private boolean failing;

    /** Holds copies of the fields, since the request itself would keep its connection and its tensors in memory. */
    private record Line(
            long epochMillis,
            @Nullable Attribution target,
            Outcome outcome,
            Timeline timeline,
            @Nullable String id,
            @Nullable SocketAddress caller,
            String callerName,
            String error,
            long requestBytes,
            long replyBytes) {}

    /** The file {@code -} is the standard output. One that cannot be opened is a {@link SettingsException}. */
    AccessLog(Path file, Duration slowerThan, Timers timers, LongConsumer dropped) {
        this.file = file;
        this.slowerThanNanos = slowerThan.toNanos();
        this.timers = timers;
        this.dropped = dropped;
        try {
            stream();
        } catch (IOException e) {
            throw new SettingsException("--access-log: " + file + " cannot be written: " + Failures.describe(e), e);
        }
        writer.start();
    }

    void add(@Nullable Attribution target, CompletedRequest request) {
        if (request.outcome() == Outcome.OK && request.timeline().totalNanos() < slowerThanNanos) {
            return;
        }
        String id = request.id();
        if (!queue.offer(new Line(
                timers.epochMillis(),
                target,
                request.outcome(),
                request.timeline(),
                id == null ? null : Text.shorten(id, LONGEST_ID),
                request.caller(),
                request.callerName(),
                request.error(),
                request.requestBytes(),
                request.replyBytes()))) {
            dropped.accept(1);
        }
    }

    /** Writes what is queued. */
    @Override
    public void close() {
        closed = true;
        LockSupport.unpark(writer);
        try {
            writer.join(LONGEST_CLOSE_MILLIS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** The writer polls, since waking it would cost each request more than the rest of its recording. */
    private void writeUntilClosed() {
        List<Line> lines = new ArrayList<>();
        while (!closed || !queue.isEmpty()) {
            if (queue.drainTo(lines, LINES_IN_A_WRITE) > 0) {
                write(lines);
            }
            if (lines.size() < LINES_IN_A_WRITE && !closed) {
                LockSupport.parkNanos(PAUSE_NANOS);
            }
            lines.clear();
        }
        closeStream();
    }

    private void write(List<Line> lines) {
        try {
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            for (Line line : lines) {
                Json.write(bytes, Json.object(json -> writeFields(json, line)));
                bytes.write('\n');
            }
            OutputStream stream = stream();
            bytes.writeTo(stream);
            stream.flush();
            failing = false;
        } catch (IOException e) {
            dropped.accept(lines.size());
            closeStream();
            if (!failing) {
                LOG.error(
                        "the access log cannot be written, and loses its lines until it can: {}", Failures.describe(e));
            }
            failing = true;
        }
    }

    /** Reopens the file if it has been moved away, as logrotate does. */
    private OutputStream stream() throws IOException {
        if (file.toString().equals("-")) {
            return System.out;
        }
        OutputStream open = out;
        if (open == null || !Files.exists(file) || !Objects.equals(openedKey, key())) {
            closeStream();
            open = Files.newOutputStream(file, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
            out = open;
            openedKey = key();
        }
        return open;
    }

    private @Nullable Object key() throws IOException {
        return Files.readAttributes(file, BasicFileAttributes.class).fileKey();
    }

    private void closeStream() {
        try {
            if (out != null) {
                out.close();
            }
        } catch (IOException e) {
            LOG.warn("the access log did not close: {}", Failures.describe(e));
        }
        out = null;
    }

    private static void writeFields(JsonGenerator json, Line line) throws IOException {
        json.writeStringField("time", Instant.ofEpochMilli(line.epochMillis).toString());
        json.writeStringField("id", line.id == null ? null : Text.printable(line.id));
        json.writeStringField(
                "caller",
                line.caller instanceof InetSocketAddress address ? NetUtil.toSocketAddressString(address) : null);
        if (!line.callerName.isEmpty()) {
            json.writeStringField("caller_name", Text.printable(line.callerName));
        }
        json.writeStringField("model", line.target == null ? null : Text.printable(line.target.model()));
        if (line.target != null) {
            json.writeStringField("version", Text.printable(line.target.version()));
            if (!line.target.vmodel().isEmpty()) {
                json.writeStringField("vmodel", Text.printable(line.target.vmodel()));
            }
        }
        json.writeStringField("outcome", Text.lowerCase(line.outcome));
        if (!line.error.isEmpty()) {
            json.writeStringField("error", Text.printable(line.error));
        }
        json.writeNumberField("seconds", line.timeline.totalNanos() / 1e9);
        json.writeObjectFieldStart("stage_seconds");
        for (Stage stage : Stage.values()) {
            json.writeNumberField(Text.lowerCase(stage), line.timeline.nanosIn(stage) / 1e9);
        }
        json.writeEndObject();
        json.writeObjectField("request_bytes", line.requestBytes < 0 ? null : line.requestBytes);
        json.writeNumberField("reply_bytes", line.replyBytes);
    }
}
