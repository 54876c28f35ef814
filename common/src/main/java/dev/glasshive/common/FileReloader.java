package dev.glasshive.common;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.time.Timers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads files of credentials again when they change, and keeps what it last read while they cannot be used. It polls
 * their stamps, which follow links, since Kubernetes changes a secret by swapping a link and the file gets no event. It
 * has no thread until the first file is watched.
 */
public final class FileReloader implements AutoCloseable {
    public static final Duration INTERVAL = Duration.ofSeconds(1);

    private static final Logger LOG = LoggerFactory.getLogger(FileReloader.class);

    /** Files that could not be used are tried again after this many checks, since the fault may not have been theirs. */
    private static final int CHECKS_BEFORE_RETRY = 10;

    private final Timers timers;
    private final List<Watched<?>> watched = new CopyOnWriteArrayList<>();

    /** A thread of its own, so that revoking a key never waits behind other work. */
    @GuardedBy("this")
    private @Nullable ExecutorService thread;

    @GuardedBy("this")
    private Timers.Alarm checks = () -> {};

    /** The problems that have been logged and still last. Only the thread uses this. */
    private Set<String> problems = Set.of();

    public FileReloader(Timers timers) {
        this.timers = timers;
    }

    /**
     * Gives {@code user} what {@code reader} makes of the files: now, and after each change. Only this first reading
     * throws the reader's {@link SettingsException}.
     */
    public <T> void watch(List<Path> files, Supplier<T> reader, Consumer<T> user) {
        FileStamp before = FileStamp.of(files);
        user.accept(reader.get());
        // A pipe, such as the shell's <(command), can be read only once.
        if (!files.isEmpty() && files.stream().allMatch(Files::isRegularFile)) {
            watched.add(new Watched<>(files, reader, user, before));
            startChecks();
        }
    }

    @Override
    public synchronized void close() {
        checks.cancel();
        if (thread != null) {
            thread.shutdown();
        }
    }

    private synchronized void startChecks() {
        if (thread == null) {
            thread = Threads.pool("reload", 1);
            checks = timers.every(INTERVAL.toNanos(), thread, this::checkAll);
        }
    }

    /** Several users may watch one file, as the ports do their certificate, so the messages are collected in sets. */
    private void checkAll() {
        Set<Path> reloaded = new LinkedHashSet<>();
        Set<String> found = new LinkedHashSet<>();
        for (Watched<?> each : watched) {
            if (each.reloadIfChanged()) {
                reloaded.addAll(each.files);
            }
            if (each.problem != null) {
                found.add(each.problem);
            }
        }
        found.stream()
                .filter(problem -> !problems.contains(problem))
                .forEach(problem -> LOG.error("{}; what was last read stays in use", Text.printable(problem)));
        problems = found;
        if (!reloaded.isEmpty()) {
            LOG.info(
                    "read again: {}",
                    Text.printable(reloaded.stream().map(Path::toString).collect(Collectors.joining(", "))));
        }
    }

    /** Files that are read together. Once it is in the list, only the reloader's thread uses it. */
    private static final class Watched<T> {
        final List<Path> files;
        final Supplier<T> reader;
        final Consumer<T> user;
        FileStamp lastSeen;
        FileStamp lastRead;
        int checksSinceRead;

        @Nullable
        String problem;

        Watched(List<Path> files, Supplier<T> reader, Consumer<T> user, FileStamp stamp) {
            this.files = files;
            this.reader = reader;
            this.user = user;
            this.lastSeen = stamp;
            this.lastRead = stamp;
        }

        /** Files are read only when two checks find them the same, since the first half of a file can be valid too. */
        boolean reloadIfChanged() {
            FileStamp stamp = FileStamp.of(files);
            boolean settled = stamp.equals(lastSeen);
            lastSeen = stamp;
            boolean retryDue = problem != null && ++checksSinceRead >= CHECKS_BEFORE_RETRY;
            if (!settled || (stamp.equals(lastRead) && !retryDue)) {
                return false;
            }
            lastRead = stamp;
            checksSinceRead = 0;
            try {
                T value = reader.get();
                if (!FileStamp.of(files).equals(stamp)) {
                    return false;
                }
                user.accept(value);
                problem = null;
            } catch (RuntimeException e) {
                problem = e instanceof SettingsException
                        ? String.valueOf(e.getMessage())
                        : files + " cannot be used: " + Failures.describe(e);
            }
            return problem == null;
        }
    }
}
