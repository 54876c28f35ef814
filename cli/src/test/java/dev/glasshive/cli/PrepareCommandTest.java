package dev.glasshive.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.worker.host.PreparedFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PrepareCommandTest {
    @Test
    void ofTwoRunsThatFinishTogetherTheFirstCountsAndNeitherFails(@TempDir Path folder) throws IOException {
        Path target = folder.resolve("target");
        for (String run : List.of("first", "second")) {
            Path unfinished = Files.createDirectory(folder.resolve(run));
            Files.writeString(unfinished.resolve(PreparedFolder.WORKER_ARCHIVE), run);
            PrepareCommand.publish(unfinished, target);
        }

        assertThat(target.resolve(PreparedFolder.WORKER_ARCHIVE)).hasContent("first");
    }
}
