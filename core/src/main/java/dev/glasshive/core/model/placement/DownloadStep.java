package dev.glasshive.core.model.placement;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.glasshive.common.Units;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.repository.VersionFiles;
import dev.glasshive.core.repository.source.Downloads;
import dev.glasshive.core.repository.source.RepositorySource;
import dev.glasshive.inference.ModelException;
import dev.glasshive.worker.host.Runtimes;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** The first step of a load from a repository whose files must be downloaded. No method blocks, unless it says so. */
record DownloadStep(RepositorySource source, Downloads downloads, Runtimes runtimes, FileInspector inspector) {
    /** What a loaded model is taken to need besides twice its files, before anyone has seen those. */
    private static final long GUESSED_OVERHEAD_BYTES = 64 << 10;

    /** The future fails with a {@link ModelException}. */
    CompletableFuture<Downloads.Lease> fetch(Placement.Order order) {
        ModelSource version = order.source();
        Downloads.Listener history = new HistoryListener(order);
        List<String> choices = version.runtimeChoices();
        String runtime = choices.get(choices.size() - 1);
        // The inspection refuses such a model without looking at a file.
        if (version.problem() != null || !runtimes.has(runtime)) {
            return downloads.fetch(List.of(), history);
        }
        CompletableFuture<List<Path>> listed = version.isPython()
                ? inspector.inspect(version.file(), () -> VersionFiles.of(source, version))
                : completedFuture(VersionFiles.of(source, version));
        return listed.thenCompose(files -> downloads.fetch(files, history))
                .thenCompose(lease -> runtime.equals(Runtimes.ONNX)
                        ? withDataFiles(version.file(), lease, history)
                        : completedFuture(lease))
                .exceptionallyCompose(failure -> CompletableFuture.failedFuture(new ModelException(
                        String.valueOf(Objects.requireNonNullElse(failure.getCause(), failure)
                                .getMessage()),
                        failure)));
    }

    /** Whether the local files are those of the repository. This takes time in proportion to the version's files. */
    boolean isCurrent(ModelSource version, MemoryFootprint footprint) {
        return downloads.areCurrent(VersionFiles.of(source, version)) && downloads.areCurrent(footprint.dataFiles());
    }

    /** The memory that a version should take, as far as that can be said without a download. */
    long guessBytes(ModelSource version, MemoryFootprint footprint) {
        return version.settings()
                .memory()
                .orElseGet(() -> footprint
                        .measuredBytes()
                        .orElseGet(() -> GUESSED_OVERHEAD_BYTES + 2 * source.sizeOf(version.file())));
    }

    private CompletableFuture<Downloads.Lease> withDataFiles(
            Path file, Downloads.Lease own, Downloads.Listener history) {
        return inspector
                .inspect(file, () -> runtimes.get(Runtimes.ONNX).dataFilesOf(file))
                .thenCompose(dataFiles -> {
                    if (dataFiles.isEmpty()) {
                        return completedFuture(own);
                    }
                    // Or the second download would wait for this lease to make room.
                    own.loaded(true);
                    return downloads.fetch(
                            Stream.concat(Stream.of(file), dataFiles.stream()).toList(), history);
                })
                .whenComplete((lease, failure) -> {
                    if (!own.equals(lease)) {
                        own.release();
                    }
                });
    }

    private record HistoryListener(Placement.Order order) implements Downloads.Listener {
        @Override
        public void started() {
            add(PlacementHistory.Kind.DOWNLOADING, "its files are not in the cache");
        }

        @Override
        public void ended(long bytes) {
            add(PlacementHistory.Kind.DOWNLOADED, Units.bytes((double) bytes) + " came from the bucket");
        }

        private void add(PlacementHistory.Kind kind, String reason) {
            order.history().add(kind, order.source().versionName(), -1, reason, "");
        }
    }
}
