package dev.glasshive.core.model.push;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.glasshive.common.RunFolder;
import dev.glasshive.common.TempFolder;
import dev.glasshive.core.execution.process.Tarball;
import dev.glasshive.core.request.Refusal;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.concurrent.CompletableFuture;

/** The body of one push, on its way to a temporary folder. One thread at a time calls it, and no method blocks. */
public final class Upload {
    private final Pushes pushes;
    private volatile Pushes.Request request;
    private final RunFolder folder = new RunFolder();
    private CompletableFuture<?> written = completedFuture(true);
    private long bytes;
    private boolean hasEnded;
    private volatile boolean isAborted;

    Upload(Pushes pushes, Pushes.Request request) {
        this.pushes = pushes;
        this.request = request;
    }

    /** The future completes when the part is on the disk, or fails with a {@link Refusal}. */
    public CompletableFuture<?> write(byte[] part) {
        bytes += part.length;
        long total = bytes;
        written = written.thenRunAsync(
                () -> {
                    pushes.checkSize(total);
                    try {
                        Files.write(body(), part, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
                    } catch (IOException e) {
                        throw Pushes.cannotStage(e);
                    }
                },
                pushes.threads);
        return written;
    }

    /** The body is whole. The future completes when the temporary files are gone, and fails with a {@link Refusal}. */
    public CompletableFuture<Pushes.Receipt> finish() {
        hasEnded = true;
        return written.thenComposeAsync(done -> accept(), pushes.threads)
                .whenCompleteAsync((receipt, failure) -> cleanUp(), pushes.threads);
    }

    /** Keeps the version from being stored, unless that has begun. */
    public void abort() {
        isAborted = true;
        if (!hasEnded) {
            hasEnded = true;
            written.whenCompleteAsync((done, failure) -> cleanUp(), pushes.threads);
        }
    }

    private Path body() throws IOException {
        return folder.path().resolve("body");
    }

    private CompletableFuture<Pushes.Receipt> accept() {
        try {
            request = pushes.numbered(request);
        } catch (IOException e) {
            throw Pushes.unreadable(e);
        }
        return pushes.accept(request, stage(), () -> isAborted);
    }

    private StagedVersion stage() {
        try {
            if (!Files.exists(body())) {
                throw Refusal.invalid("the body is empty");
            }
            Path received = folder.emptyPart("received");
            if (request.file().isPresent()) {
                Files.move(body(), received.resolve(request.file().get()));
            } else {
                unpackInto(received);
            }
            return new StagedVersion(received, folder.emptyPart("repository"), request.name(), request.version());
        } catch (IOException e) {
            throw Pushes.cannotStage(e);
        }
    }

    private void unpackInto(Path received) throws IOException {
        try {
            new Tarball(body(), pushes.maxBytes, StagedVersion.MAX_FILES).unpackInto(received);
        } catch (IOException e) {
            if (!TempFolder.hintIfFull().isEmpty()) {
                throw e;
            }
            String problem = String.valueOf(e.getMessage());
            throw problem.startsWith(Tarball.TOO_LARGE)
                    ? pushes.tooLarge()
                    : Refusal.invalid(
                            "the archive cannot be unpacked: " + problem + ". A single file needs ?file=NAME");
        }
        Files.delete(body());
    }

    private void cleanUp() {
        try {
            folder.close();
        } catch (IOException e) {
            // Only the folder's lock is left, and the next server deletes that.
        } finally {
            pushes.ended(request);
        }
    }
}
