package dev.glasshive.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.core.config.WorkerSettings;
import dev.glasshive.testing.Models;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The tests start many workers, so these get an archive of their libraries' classes, and only the first compiler. */
final class QuickWorkers {
    static final List<String> OPTIONS =
            List.of("-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:SharedArchiveFile=" + archive(), "-Xlog:cds*=off");

    private QuickWorkers() {}

    private static Path archive() {
        // An archive covers a start of the class path, which may hold no folder and nothing that a build changes.
        Map<Boolean, String> ours = Stream.of(
                        System.getProperty("java.class.path").split(File.pathSeparator))
                .collect(Collectors.partitioningBy(
                        entry -> entry.contains("/target/"), Collectors.joining(File.pathSeparator)));
        String libraries = ours.get(false);
        System.setProperty("java.class.path", libraries + File.pathSeparator + ours.get(true));
        Path archive = Path.of("target", "worker" + (libraries + Runtime.version()).hashCode() + ".jsa")
                .toAbsolutePath();
        try (FileChannel lock =
                FileChannel.open(Path.of(archive + ".lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE)) {
            lock.lock();
            if (!Files.exists(archive)) {
                dump(archive, libraries);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return archive;
    }

    private static void dump(Path archive, String libraries) throws IOException {
        Path folder = Files.createTempDirectory(archive.getParent(), "rehearsal");
        Path classes = folder.resolve("classes");
        try (SkippingTimers timers = new SkippingTimers();
                TestServer server =
                        new TestServer(Files.createDirectory(folder.resolve("models")), folder.resolve("state"))) {
            List<String> options = List.of("-XX:TieredStopAtLevel=1", "-XX:DumpLoadedClassList=" + classes);
            server.workers =
                    new WorkerSettings(1, Duration.ofMinutes(1), options, List.of(), Optional.of(TestServer.NATIVE));
            server.with("m", Models.times(2)).start(new ScriptedRuntime(), timers);
            server.rest.infer("m", TestServer.row(1));
        }
        Process dumping = new ProcessBuilder(
                        System.getProperty("java.home") + "/bin/java",
                        "-Xshare:dump",
                        "-XX:SharedClassListFile=" + classes,
                        "-XX:SharedArchiveFile=" + archive,
                        "--enable-native-access=ALL-UNNAMED",
                        "-cp",
                        libraries)
                .redirectErrorStream(true)
                .redirectOutput(folder.resolve("log").toFile())
                .start();
        assertThat(dumping.onExit().join().exitValue()).as("see %s", folder).isZero();
    }
}
