package dev.glasshive.common;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import org.junit.jupiter.api.Test;

class RunFolderTest {
    @Test
    void whatAWorkerThatFailedToStartHasLeftDoesNotStopTheNext() throws IOException {
        try (RunFolder folder = new RunFolder()) {
            Files.createFile(folder.emptyPart("0").resolve("work"));

            assertThat(folder.emptyPart("0")).isEmptyDirectory();
        }
    }
}
