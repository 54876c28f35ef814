package dev.glasshive.core.execution.process;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.Failures;
import dev.glasshive.common.FileStamp;
import dev.glasshive.common.RunFolder;
import dev.glasshive.common.TempFolder;
import dev.glasshive.common.Text;
import dev.glasshive.common.Threads;
import dev.glasshive.inference.ModelException;
import dev.glasshive.time.Timers;
import java.io.EOFException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The unpacked copies of Python environments, one for each content. A copy that nothing uses stays for the next load, but
 * only while a tarball still has its content. Thread-safe, and no method but {@link #close} blocks.
 */
final class PackedEnvironments implements AutoCloseable {
    static final int MAX_UNUSED = 8;

    private static final Logger LOG = LoggerFactory.getLogger(PackedEnvironments.class);
    private static final long MAX_BYTES = 32L << 30;
    private static final int MAX_ENTRIES = 1_000_000;
    private static final Duration TIMEOUT = Duration.ofMinutes(10);
    private static final long STOP_TIMEOUT_SECONDS = 5;
    private static final String INTERPRETER = "bin/python";

    private final RunFolder parent;
    private final Timers timers;
    private final AtomicLong serial = new AtomicLong();

    /** Its backlog is two tasks for each load that waits, and one for each copy that falls out of use. */
    private final ExecutorService threads = Threads.pool("unpack", 2);

    /** The SHA-256 of the tarballs that are being read, or whose content has a copy. */
    @GuardedBy("this")
    private final Map<Origin, CompletableFuture<String>> digests = new HashMap<>();

    /** By SHA-256, the least recently used first. */
    @GuardedBy("this")
    private final Map<String, Copy> copies = new LinkedHashMap<>();

    private record Origin(Path file, FileStamp stamp) {
        boolean isCurrent() {
            return FileStamp.of(List.of(file)).equals(stamp);
        }
    }

    /** The lock of the outer class guards its fields. */
    private static final class Copy {
        final String digest;
        final CompletableFuture<Path> folder;
        final Map<Path, Origin> origins = new HashMap<>();
        int users;

        Copy(String digest, CompletableFuture<Path> folder) {
            this.digest = digest;
            this.folder = folder;
        }

        boolean isUnpacked() {
            return folder.isDone() && !folder.isCompletedExceptionally();
        }
    }

    private interface Step<T> {
        T run(Tarball tarball) throws IOException;
    }

    PackedEnvironments(RunFolder parent, Timers timers) {
        this.parent = parent;
        this.timers = timers;
    }

    /** See {@link dev.glasshive.core.execution.PoolStarter#unpack}. */
    CompletableFuture<Path> interpreterOf(Path tarball, FileStamp stamp, CompletableFuture<?> ended) {
        Origin origin = new Origin(tarball, stamp);
        CompletableFuture<Path> result = new CompletableFuture<>();
        Timers.Alarm limit = timers.after(
                TIMEOUT.toNanos(),
                () -> result.completeExceptionally(
                        refusal(tarball, "it took more than " + TIMEOUT.toMinutes() + " minutes")));
        digestOf(origin).thenCompose(digest -> use(origin, digest, ended)).whenComplete((folder, failure) -> {
            limit.cancel();
            if (failure == null) {
                result.complete(folder.resolve(INTERPRETER));
            } else {
                forgetDigest(origin);
                result.completeExceptionally(refusal(tarball, describe(failure)));
            }
        });
        return result;
    }

    /** Keeps the copy that has this interpreter, if one does, until the future completes. */
    synchronized void keep(Path interpreter, CompletableFuture<?> until) {
        copies.values().stream()
                .filter(copy -> copy.isUnpacked() && interpreter.startsWith(copy.folder.join()))
                .findFirst()
                .ifPresent(copy -> hold(copy, until));
    }

    /** Waits for the threads, so that nothing is written after the temporary folder has been deleted. */
    @Override
    public void close() {
        threads.shutdownNow();
        try {
            threads.awaitTermination(STOP_TIMEOUT_SECONDS, TimeUnit.SECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private synchronized CompletableFuture<String> digestOf(Origin origin) {
        return digests.computeIfAbsent(origin, unknown -> read(origin, Tarball::sha256));
    }

    private synchronized void forgetDigest(Origin origin) {
        digests.remove(origin);
    }

    private synchronized CompletableFuture<Path> use(Origin origin, String digest, CompletableFuture<?> ended) {
        Copy copy = copies.get(digest);
        if (copy == null || copy.folder.isCompletedExceptionally() || hasBeenCleanedAway(copy)) {
            if (copy != null) {
                discard(copy);
            }
            copy = new Copy(digest, read(origin, tarball -> unpack(tarball, origin, digest)));
            threads.execute(this::deleteOutdated);
        }
        copies.remove(digest);
        copies.put(digest, copy);
        Origin former = copy.origins.put(origin.file, origin);
        if (former != null) {
            digests.remove(former);
        }
        digests.put(origin, CompletableFuture.completedFuture(digest));
        hold(copy, ended);
        return copy.folder;
    }

    /** A cleaner of temporary files goes by their times, which are the tarball's. */
    private static boolean hasBeenCleanedAway(Copy copy) {
        return copy.isUnpacked() && !Files.exists(copy.folder.join().resolve(INTERPRETER));
    }

    @GuardedBy("this")
    private void hold(Copy copy, CompletableFuture<?> until) {
        copy.users++;
        until.whenComplete((done, failure) -> release(copy));
    }

    private synchronized void release(Copy copy) {
        if (--copy.users == 0) {
            if (!copy.equals(copies.get(copy.digest))) {
                copy.folder.thenAcceptAsync(RunFolder::delete, threads);
            }
            threads.execute(this::deleteOutdated);
        }
    }

    private <T> CompletableFuture<T> read(Origin origin, Step<T> step) {
        return CompletableFuture.supplyAsync(
                () -> {
                    try {
                        return step.run(new Tarball(origin.file, MAX_BYTES, MAX_ENTRIES));
                    } catch (IOException e) {
                        throw new CompletionException(e);
                    }
                },
                threads);
    }

    private Path unpack(Tarball tarball, Origin origin, String digest) throws IOException {
        // The serial number keeps a new copy apart from an old one that is being deleted.
        Path folder = parent.emptyPart("env-" + serial.incrementAndGet() + "-" + digest.substring(0, 12));
        try {
            tarball.unpackInto(folder);
            if (!origin.isCurrent()) {
                throw new IOException("it changed while it was read");
            }
            checkInterpreter(folder.resolve(INTERPRETER));
        } catch (IOException | RuntimeException | Error e) {
            // Asked first, since the deletion makes room again.
            String full = TempFolder.hintIfFull();
            RunFolder.delete(folder);
            if (!full.isEmpty()) {
                throw new IOException(describe(e) + full, e);
            }
            throw e;
        }
        LOG.info("the environment {} is unpacked in {}", Text.printable(origin.file.toString()), folder);
        return folder;
    }

    private static void checkInterpreter(Path interpreter) throws IOException {
        if (Files.isSymbolicLink(interpreter) && !Files.exists(interpreter)) {
            throw new IOException("its " + INTERPRETER + " is a link to "
                    + Text.quote(Files.readSymbolicLink(interpreter).toString())
                    + ", which leads to no file on this machine");
        } else if (!Files.isRegularFile(interpreter)) {
            throw new IOException("it has no " + INTERPRETER + "; make it with conda-pack or venv-pack");
        }
    }

    private void deleteOutdated() {
        List<Origin> origins = new ArrayList<>();
        synchronized (this) {
            unused().forEach(copy -> origins.addAll(copy.origins.values()));
        }
        // Outside the lock, since the repository's file system may be slow.
        Set<Origin> outdated = new HashSet<>(origins);
        outdated.removeIf(Origin::isCurrent);
        synchronized (this) {
            digests.keySet().removeAll(outdated);
            for (Copy copy : unused()) {
                copy.origins.values().removeAll(outdated);
                if (copy.origins.isEmpty() || copy.folder.isCompletedExceptionally()) {
                    discard(copy);
                }
            }
            List<Copy> left = unused();
            left.subList(0, Math.max(0, left.size() - MAX_UNUSED)).forEach(this::discard);
        }
    }

    @GuardedBy("this")
    private List<Copy> unused() {
        return copies.values().stream().filter(copy -> copy.users == 0).toList();
    }

    @GuardedBy("this")
    private void discard(Copy copy) {
        copies.remove(copy.digest);
        digests.keySet().removeAll(Set.copyOf(copy.origins.values()));
        // Otherwise its last user has it deleted.
        if (copy.users == 0) {
            copy.folder.thenAcceptAsync(RunFolder::delete, threads);
        }
    }

    private static String describe(Throwable failure) {
        Throwable cause =
                failure instanceof CompletionException && failure.getCause() != null ? failure.getCause() : failure;
        return cause instanceof EOFException ? "it is cut short" : Failures.describe(cause);
    }

    private static ModelException refusal(Path tarball, String why) {
        return new ModelException(Text.printable("its environment_tarball " + tarball + " cannot be unpacked: " + why));
    }
}
