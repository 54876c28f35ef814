package dev.glasshive.common;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.testing.Await;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FileReloaderTest {
    private final ManualTimers timers = new ManualTimers();
    private final FileReloader reloader = new FileReloader(timers);
    private final List<String> used = new CopyOnWriteArrayList<>();
    private final AtomicBoolean unreadable = new AtomicBoolean();

    @TempDir
    Path folder;

    @AfterEach
    void close() {
        reloader.close();
        assertThat(timers.pendingAlarms()).isZero();
    }

    @Test
    void nothingRunsUntilAFileIsWatched() throws IOException {
        assertThat(timers.pendingAlarms()).isZero();
        watch(Files.writeString(folder.resolve("file"), "one"));
        check(3);

        assertThat(used).containsExactly("one");
    }

    @Test
    void aFileIsNotReadWhileItGrows() throws IOException {
        Path file = Files.writeString(folder.resolve("file"), "one");
        watch(file);
        Files.writeString(file, "t");
        check(1);
        Files.writeString(file, "wo", StandardOpenOption.APPEND);
        check(2);

        assertThat(used).containsExactly("one", "two");
    }

    @Test
    void aSwappedLinkIsAChangeEvenIfSizeAndTimeAreTheSame() throws IOException {
        Path first =
                Files.writeString(Files.createDirectory(folder.resolve("..1")).resolve("file"), "one");
        Path second =
                Files.writeString(Files.createDirectory(folder.resolve("..2")).resolve("file"), "two");
        Files.setLastModifiedTime(second, Files.getLastModifiedTime(first));
        Path data = Files.createSymbolicLink(folder.resolve("..data"), Path.of("..1"));
        watch(Files.createSymbolicLink(folder.resolve("file"), Path.of("..data/file")));
        Files.move(
                Files.createSymbolicLink(folder.resolve("..new"), Path.of("..2")),
                data,
                StandardCopyOption.ATOMIC_MOVE);
        check(2);

        assertThat(used).containsExactly("one", "two");
    }

    @Test
    void aReadThatFailsIsTriedAgainWithoutAChange() throws IOException {
        Path file = Files.writeString(folder.resolve("file"), "one");
        watch(file);
        unreadable.set(true);
        Files.writeString(file, "three");
        check(2);
        assertThat(used).containsExactly("one");
        unreadable.set(false);
        check(10);

        assertThat(used).containsExactly("one", "three");
    }

    private void watch(Path file) {
        reloader.watch(List.of(file), () -> read(file), used::add);
    }

    private String read(Path file) {
        try {
            if (unreadable.get()) {
                throw new IOException("too many open files");
            }
            return Files.readString(file);
        } catch (IOException e) {
            throw new SettingsException(Failures.describe(e), e);
        }
    }

    private void check(int times) {
        for (int i = 0; i < times; i++) {
            timers.advance(FileReloader.INTERVAL);
            Await.value(timers::pendingAlarms, 1);
        }
    }
}
