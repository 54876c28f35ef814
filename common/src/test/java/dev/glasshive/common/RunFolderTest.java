package dev.glasshive.common;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RunFolderTest {
    @Test
    void whatAWorkerThatFailedToStartHasLeftDoesNotStopTheNext() throws IOException {
        try (RunFolder folder = new RunFolder()) {
            Files.createFile(folder.emptyPart("0").resolve("work"));

            assertThat(folder.emptyPart("0")).isEmptyDirectory();
        }
    }

    @Test
    void aDeletedFolderComesBackUnderItsNameAndKeepsWhatAWorkerHasMadeAgain(@TempDir Path temp) throws IOException {
        Path parent = temp.resolve("tmp");
        try (RunFolder folder = new RunFolder(parent)) {
            Path path = folder.path();
            RunFolder.delete(parent);
            assertThat(folder.path()).isEqualTo(path).isDirectory();

            RunFolder.delete(parent);
            Path ofWorker = Files.createDirectories(path.resolve("0"));
            assertThat(folder.emptyPart("1")).hasParent(path);
            assertThat(ofWorker).isDirectory();
        }
        assertThat(parent).isEmptyDirectory();
    }

    @Test
    void foldersMadeAtOnceInOneProcessShareTheDeletingOfAbandonedOnes(@TempDir Path parent) throws Exception {
        ExecutorService threads = Executors.newFixedThreadPool(4);
        try {
            for (int round = 0; round < 20; round++) {
                for (int i = 0; i < 50; i++) {
                    Path abandoned = Files.createDirectory(parent.resolve("glasshive-run-" + i));
                    Files.write(abandoned.resolve("lock"), new byte[1]);
                }
                Callable<Path> use = () -> {
                    try (RunFolder folder = new RunFolder(parent)) {
                        return folder.path();
                    }
                };
                for (Future<Path> used : threads.invokeAll(Collections.nCopies(4, use))) {
                    assertThat(used.get()).doesNotExist();
                }
                assertThat(parent).isEmptyDirectory();
            }
        } finally {
            threads.shutdown();
        }
    }

    @Test
    void aFolderThatCannotBeMadeNamesTheFlag(@TempDir Path temp) throws IOException {
        try (RunFolder folder =
                new RunFolder(Files.createFile(temp.resolve("file")).resolve("tmp"))) {
            assertThatThrownBy(folder::path).hasMessageContainingAll("file/tmp cannot be used", "--tmp-dir");
        }
    }
}
