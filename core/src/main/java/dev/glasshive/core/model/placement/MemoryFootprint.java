package dev.glasshive.core.model.placement;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.FileStamp;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.repository.source.PathBoundary;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.ModelFiles;
import dev.glasshive.inference.ModelRuntime;
import dev.glasshive.worker.host.ModelFacts;
import dev.glasshive.worker.host.SizeEstimate;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Remembers which files a version has and how much memory they take, until the files change. Thread-safe. */
public final class MemoryFootprint {
    /** A measurement can be wrong, and one that says "too large" would otherwise never be repeated. */
    private static final long MEASUREMENT_LIFE_NANOS = TimeUnit.MINUTES.toNanos(10);

    private volatile @Nullable Inspection inspection;
    private volatile @Nullable Measurement measurement;

    /** What the files with this stamp are expected to take. */
    record Estimate(FileStamp stamp, SizeEstimate size, long peakBytes) {}

    private record Inspection(FileStamp stamp, ModelFiles files) {}

    private record Measurement(FileStamp stamp, long bytes, long nanos) {}

    /** The external data files that the last inspection has found. */
    public List<Path> dataFiles() {
        Inspection known = inspection;
        return known == null ? List.of() : known.files.dataFiles();
    }

    /** The stamp of the model's file and its known data files, in the form that a load records. This blocks. */
    public FileStamp stampOf(Path file) {
        return FileStamp.of(List.of(file)).and(FileStamp.of(dataFiles()));
    }

    /** This blocks. */
    Estimate estimate(ModelSource source, ModelRuntime runtime, long now) throws ModelException {
        Inspection known = inspection;
        if (known == null || !known.stamp.equals(stampOf(source.file()))) {
            FileStamp before = FileStamp.of(List.of(source.file()));
            checkBoundary(source, List.of(source.file()));
            ModelFiles files = runtime.inspect(source.file());
            checkBoundary(source, files.dataFiles());
            known = new Inspection(before.and(FileStamp.of(files.dataFiles())), files);
            inspection = known;
        }
        OptionalLong given = source.settings().memory();
        if (given.isPresent()) {
            return new Estimate(
                    known.stamp,
                    new SizeEstimate(given.getAsLong(), given.getAsLong(), given.getAsLong()),
                    given.getAsLong());
        }
        Measurement last = measurement;
        boolean valid = last != null && last.stamp.equals(known.stamp) && now - last.nanos < MEASUREMENT_LIFE_NANOS;
        // A load needs more room than the loaded model, so a low measurement does not lower the next reservation.
        long expected = Math.max(known.files.memoryBytes(), valid ? requireNonNull(last).bytes : 0);
        return new Estimate(
                known.stamp,
                new SizeEstimate(known.files.fileBytes(), expected, Long.MAX_VALUE),
                Math.max(expected, known.files.peakBytes()));
    }

    /** A link may have been changed since the model was registered. The stamp then ties the load to what is checked here. */
    private static void checkBoundary(ModelSource source, List<Path> files) throws ModelException {
        PathBoundary boundary = source.boundary();
        try {
            for (int i = 0; boundary != null && i < files.size(); i++) {
                boundary.check(files.get(i));
            }
        } catch (IOException e) {
            throw new ModelException("its path " + e.getMessage(), e);
        }
    }

    void measured(ModelFacts facts, long now) {
        measurement = new Measurement(facts.stamp(), facts.bytes(), now);
    }
}
