package dev.glasshive.cli;

import static java.util.Objects.requireNonNull;

import dev.glasshive.common.RunFolder;
import dev.glasshive.common.SettingsException;
import dev.glasshive.worker.host.PreparedFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;

/** {@code glasshive prepare}: makes what {@link PreparedFolder} describes. */
@Command(
        name = "prepare",
        description = "Makes this installation start faster with this JVM. Run it once, after unpacking.")
final class PrepareCommand implements Callable<Integer> {
    /** The launcher script looks for this name. */
    private static final String SERVER_ARCHIVE = "server.jsa";

    private static final String UNFINISHED = "unfinished-";

    @CommandLine.Option(
            names = "--tmp-dir",
            paramLabel = "DIR",
            description = "Where temporary files go. Default: TMPDIR, or else /tmp")
    private @Nullable String tmpDir;

    @Override
    public Integer call() throws IOException, InterruptedException {
        String named = System.getProperty(PreparedFolder.PROPERTY);
        if (named == null) {
            throw new SettingsException("prepare must be started by bin/glasshive");
        }
        Path target = Path.of(named).toAbsolutePath();
        Path all = requireNonNull(target.getParent());
        Path lib = requireNonNull(all.getParent());
        if (PreparedFolder.folder().isPresent()) {
            return CommandLine.ExitCode.OK;
        }
        if (!Files.isWritable(lib)) {
            throw new SettingsException(lib + " cannot be written; run prepare as the user who installed Glasshive");
        }
        if (Runtime.version().feature() == 17 && lib.toUri().getRawPath().contains("%")) {
            System.err.println(
                    "glasshive: JDK 17 archives only its own classes if the installation's path has a space or"
                            + " other such character, so this will gain less");
        }
        TempFolderChoice.apply(tmpDir == null ? Map.of() : Map.of(Setting.TMP_DIR.flag(), tmpDir), System.getenv());
        Path unfinished = Files.createDirectories(
                all.resolve(UNFINISHED + ProcessHandle.current().pid()));
        try (ClassListRecorder recorder =
                new ClassListRecorder(lib.resolveSibling("bin").resolve("glasshive"))) {
            Runtime.getRuntime().addShutdownHook(new Thread(() -> {
                recorder.close();
                RunFolder.delete(unfinished);
            }));
            ClassListRecorder.Classes used = recorder.recordClasses(unfinished);
            recorder.runTogether(
                    archiving(used.byWorker(), unfinished.resolve(PreparedFolder.WORKER_ARCHIVE)),
                    archiving(used.byAll(), unfinished.resolve(SERVER_ARCHIVE)));
            publish(unfinished, target);
        } finally {
            RunFolder.delete(unfinished);
        }
        deleteOthers(all, target);
        return CommandLine.ExitCode.OK;
    }

    /** If another run has finished first, the move fails and that run's folder stays. */
    static void publish(Path unfinished, Path target) throws IOException {
        try {
            Files.move(unfinished, target, StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException e) {
            if (!Files.isReadable(target.resolve(PreparedFolder.WORKER_ARCHIVE))) {
                throw e;
            }
        }
    }

    /** Deletes what was prepared for other builds or JVMs, which would only take disk space. */
    private static void deleteOthers(Path all, Path kept) throws IOException {
        try (Stream<Path> folders = Files.list(all)) {
            folders.filter(folder -> !folder.equals(kept) && !isBeingMade(folder))
                    .forEach(RunFolder::delete);
        }
    }

    private static boolean isBeingMade(Path folder) {
        return ProcessHandle.allProcesses().anyMatch(process -> folder.endsWith(UNFINISHED + process.pid()));
    }

    private static List<String> archiving(List<String> classes, Path archive) throws IOException {
        Path list = Files.write(archive.resolveSibling(archive.getFileName() + ".classes"), classes);
        return Stream.of(
                        Path.of(System.getProperty("java.home"), "bin", "java"),
                        "-Xshare:dump",
                        "-XX:-UsePerfData",
                        "-XX:SharedClassListFile=" + list,
                        "-XX:SharedArchiveFile=" + archive,
                        // A JVM ignores an archive that was made with other values of these options.
                        "-XX:MaxRAMPercentage=50",
                        "--enable-native-access=ALL-UNNAMED",
                        "-cp",
                        Path.of(System.getProperty("java.class.path")).toAbsolutePath())
                .map(Object::toString)
                .toList();
    }
}
