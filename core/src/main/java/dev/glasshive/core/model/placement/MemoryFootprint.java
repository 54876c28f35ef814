package dev.glasshive.core.model.placement;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.FileStamp;
import dev.glasshive.common.Text;
import dev.glasshive.core.repository.ModelSource;
import dev.glasshive.core.repository.PythonParts;
import dev.glasshive.core.repository.source.PathBoundary;
import dev.glasshive.inference.ModelException;
import dev.glasshive.inference.ModelFiles;
import dev.glasshive.worker.host.DeclaredMemory;
import dev.glasshive.worker.host.ModelFacts;
import dev.glasshive.worker.host.Runtimes;
import dev.glasshive.worker.host.SizeEstimate;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Remembers which files a version has, which runtime takes them and how much memory they take, until the files change. Thread-safe. */
public final class MemoryFootprint {
    /** A measurement can be wrong, and one that says "too large" would otherwise never be repeated. */
    private static final long MEASUREMENT_LIFE_NANOS = TimeUnit.MINUTES.toNanos(10);

    volatile boolean lastLoadWasSlow;

    private final LoadOutputs outputs = new LoadOutputs();
    private volatile @Nullable Inspection inspection;
    private volatile @Nullable Measurement measurement;
    private volatile @Nullable FailedLoad failedLoad;

    /**
     * Which runtime loads the files with this stamp, whether it runs in the server, and what they are expected to take.
     *
     * @param partStamps of each file that the model's code might write
     */
    record Estimate(
            FileStamp stamp,
            String runtime,
            boolean inServer,
            SizeEstimate size,
            long peakBytes,
            Map<Path, FileStamp> partStamps) {}

    private record Inspection(
            FileStamp stamp, List<String> choices, String runtime, ModelFiles files, Optional<PythonParts> parts) {
        List<Path> dataFiles() {
            return parts.map(PythonParts::files).orElse(files.dataFiles());
        }
    }

    private record Measurement(FileStamp stamp, String runtime, long bytes, long nanos) {}

    /** {@code stamp} is that of a Python model's files at the end of the load. */
    private record FailedLoad(ModelSource source, FileStamp stamp) {}

    /** The external data files, or the parts of a Python model, that the last inspection has found. */
    public List<Path> dataFiles() {
        Inspection known = inspection;
        return known == null ? List.of() : known.dataFiles();
    }

    /** What the version took when it was last loaded. */
    OptionalLong measuredBytes() {
        Measurement last = measurement;
        return last == null ? OptionalLong.empty() : OptionalLong.of(last.bytes);
    }

    /** The stamp of the model's file and its known data files, in the form that a load records. This blocks. */
    public FileStamp stampOf(Path file) {
        Inspection known = inspection;
        FileStamp own = FileStamp.of(List.of(file));
        return known == null ? own : own.and(stampOf(known.files, known.parts));
    }

    /** A stamp includes its prefixes, so that of a Python model's parts is closed: with fewer, it is another model. */
    private static FileStamp stampOf(ModelFiles files, Optional<PythonParts> parts) {
        FileStamp data = FileStamp.of(files.dataFiles());
        return parts.map(found -> data.and(FileStamp.of(found.files())).and(new FileStamp("end")))
                .orElse(data);
    }

    /** The runtime that has last accepted the source's file, or else the one that takes it if all others decline. */
    public String runtimeOf(ModelSource source) {
        Inspection known = inspection;
        List<String> choices = source.runtimeChoices();
        return known != null && known.choices.equals(choices) ? known.runtime : choices.get(choices.size() - 1);
    }

    /**
     * This blocks.
     *
     * @param isFirst whether a first replica is to load. Only then do files that have been added to a Python model's folder
     *     become its parts, so that all replicas have one stamp, and a new file that the model writes does not reload it
     */
    Estimate estimate(ModelSource source, Runtimes runtimes, boolean isFirst, long now) throws ModelException {
        Inspection known = inspection;
        if (known == null
                || !known.choices.equals(source.runtimeChoices())
                || (isFirst && known.parts.isPresent())
                || !known.stamp.equals(stampOf(source.file()))) {
            known = inspect(source, runtimes);
            inspection = known;
        }
        boolean inServer = runtimes.get(known.runtime).runsInServer();
        Map<Path, FileStamp> partStamps =
                known.parts.map(PythonParts::files).map(outputs::before).orElse(Map.of());
        OptionalLong given = source.settings().memory();
        if (given.isPresent()) {
            long bytes = given.getAsLong();
            return new Estimate(
                    known.stamp, known.runtime, inServer, new SizeEstimate(bytes, bytes, bytes), bytes, partStamps);
        }
        Measurement last = measurement;
        boolean valid = last != null
                && last.stamp.equals(known.stamp)
                && last.runtime.equals(known.runtime)
                && now - last.nanos < MEASUREMENT_LIFE_NANOS;
        // A Python model need not read all of its folder, so a measurement takes the place of this.
        long partBytes = known.parts.map(PythonParts::bytes).orElse(0L);
        // A load needs more room than the loaded model, so a low measurement does not lower the next reservation.
        long expected = Math.max(
                known.files.memoryBytes() + (valid ? 0 : partBytes) + (inServer ? DeclaredMemory.BOOKKEEPING_BYTES : 0),
                valid ? requireNonNull(last).bytes : 0);
        return new Estimate(
                known.stamp,
                known.runtime,
                inServer,
                new SizeEstimate(known.files.fileBytes(), expected, Long.MAX_VALUE),
                Math.max(expected, known.files.peakBytes() + 2 * Math.min(partBytes, expected)),
                partStamps);
    }

    /** Call this when a load has ended, to learn which files it has written. Returns warnings. This blocks. */
    List<String> afterLoad(Estimate estimate) {
        List<String> warnings = new ArrayList<>(0);
        outputs.after(estimate.partStamps()).stream()
                .findFirst()
                .ifPresent(file -> warnings.add("its loads write " + Text.quote(String.valueOf(file.getFileName()))
                        + ", so a change of such a file no longer reloads it"));
        if (!requireNonNull(inspection).parts.map(PythonParts::isComplete).orElse(true)) {
            warnings.add("its folder has too many files, so only the nearest, at most " + PythonParts.MAX_FILES
                    + ", count for its size and reload it when they change");
        }
        return warnings;
    }

    /** Call this when the load of a Python model has failed, since its code may have written files. This blocks. */
    void afterFailedLoad(ModelSource source, Estimate estimate) {
        boolean isSameModel = estimate.stamp().includes(FileStamp.of(List.of(source.file())));
        failedLoad = isSameModel ? new FailedLoad(source, stampOfFolder(source)) : null;
    }

    /** Whether this is a Python model whose last load has failed, and nothing has changed since. This blocks. */
    public boolean isAsFailedLoadLeftIt(ModelSource source) {
        FailedLoad failed = failedLoad;
        return failed != null && failed.source.equals(source) && failed.stamp.equals(stampOfFolder(source));
    }

    private static FileStamp stampOfFolder(ModelSource source) {
        return FileStamp.of(List.of(source.file()))
                .and(FileStamp.of(PythonParts.of(source, Set.of()).files()));
    }

    private Inspection inspect(ModelSource source, Runtimes runtimes) throws ModelException {
        FileStamp before = FileStamp.of(List.of(source.file()));
        checkBoundary(source, List.of(source.file()));
        List<String> choices = source.runtimeChoices();
        for (int i = 0; ; i++) {
            String name = choices.get(i);
            Optional<ModelFiles> files = Optional.empty();
            if (i == choices.size() - 1) {
                files = Optional.of(runtimes.get(name).inspect(source.file()));
            } else if (runtimes.has(name)) {
                files = runtimes.get(name).inspectIfSupported(source.file());
            }
            if (files.isPresent()) {
                checkBoundary(source, files.get().dataFiles());
                Optional<PythonParts> parts = runtimes.needsInterpreter(name)
                        ? Optional.of(PythonParts.of(source, outputs.files()))
                        : Optional.empty();
                FileStamp stamp = before.and(stampOf(files.get(), parts));
                return new Inspection(stamp, choices, name, files.get(), parts);
            }
        }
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

    void measured(String runtime, ModelFacts facts, long now) {
        measurement = new Measurement(facts.stamp(), runtime, facts.bytes(), now);
        failedLoad = null;
    }
}
