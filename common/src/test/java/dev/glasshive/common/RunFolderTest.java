package dev.glasshive.common;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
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
    void aFolderThatCannotBeMadeNamesTheFlag(@TempDir Path temp) throws IOException {
        try (RunFolder folder =
                new RunFolder(Files.createFile(temp.resolve("file")).resolve("tmp"))) {
            assertThatThrownBy(folder::path).hasMessageContainingAll("file/tmp cannot be used", "--tmp-dir");
        }
    }
}
