package dev.glasshive.common;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.MalformedInputException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FailuresTest {
    @Test
    void aFilesFaultIsSaidInWords(@TempDir Path folder) throws IOException {
        Path file = Files.createFile(folder.resolve("file"));
        Path absent = folder.resolve("absent");

        assertThat(describe(() -> Files.size(absent))).isEqualTo(absent + ": no such file or folder");
        assertThat(describe(() -> Files.list(file).close())).isEqualTo(file + ": not a folder");
        assertThat(describe(() -> Files.createFile(file))).isEqualTo(file + ": it exists already");
        assertThat(describe(() -> Files.size(file.resolve("x")))).isEqualTo(file + "/x: Not a directory");
        assertThat(Failures.describe(new UncheckedIOException(new IOException("disk full"))))
                .isEqualTo("disk full");
    }

    @Test
    void aMessageThatSaysNothingAloneKeepsItsClass() {
        assertThat(Failures.describe(new MalformedInputException(1))).contains("MalformedInput");
    }

    private static String describe(ThrowingCallable failing) {
        return Failures.describe(catchThrowable(failing));
    }
}
