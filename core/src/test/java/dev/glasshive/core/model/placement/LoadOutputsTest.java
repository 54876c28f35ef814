package dev.glasshive.core.model.placement;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.common.FileStamp;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LoadOutputsTest {
    private final LoadOutputs outputs = new LoadOutputs();

    @TempDir
    Path folder;

    @Test
    void aFileIsAnOutputFromTheSecondLoadThatWritesItUntilOneDoesNot() throws IOException {
        load(true);
        assertThat(outputs.files()).isEmpty();
        load(true);
        assertThat(outputs.files()).containsExactly(folder.resolve("file"));
        append();
        load(true);
        assertThat(outputs.files()).containsExactly(folder.resolve("file"));
        load(false);
        assertThat(outputs.files()).isEmpty();
    }

    @Test
    void aFileThatIsStillBeingCopiedIsNoOutput() throws IOException {
        load(true);
        append();
        load(true);

        assertThat(outputs.files()).isEmpty();
    }

    private void load(boolean fileChanges) throws IOException {
        Map<Path, FileStamp> before =
                outputs.before(outputs.files().isEmpty() ? List.of(folder.resolve("file")) : List.of());
        if (fileChanges) {
            append();
        }
        outputs.after(before);
    }

    private void append() throws IOException {
        Files.writeString(folder.resolve("file"), "x", StandardOpenOption.CREATE, StandardOpenOption.APPEND);
    }
}
