package dev.glasshive.inference.files;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

class RealPathsTest {
    @TempDir
    Path folder;

    @Test
    void followsLinksAsTheJdkDoes() throws IOException {
        Files.createFile(Files.createDirectories(folder.resolve("a/b")).resolve("file"));
        Files.createSymbolicLink(folder.resolve("deep"), Path.of("a/b"));
        Files.createSymbolicLink(folder.resolve("a/up"), Path.of("../deep/./file"));
        Files.createSymbolicLink(folder.resolve("whole"), folder.resolve("a"));
        Files.createSymbolicLink(folder.resolve("loop"), Path.of("loop"));

        for (String path : List.of("deep/..", "whole/up", "deep/../b/file", ".")) {
            assertThat(RealPaths.of(folder.resolve(path)))
                    .isEqualTo(folder.resolve(path).toRealPath());
        }
        assertThatThrownBy(() -> RealPaths.of(folder.resolve("loop"))).hasMessageContaining("too many levels");
        assertThatThrownBy(() -> RealPaths.of(folder.resolve("deep/none"))).isInstanceOf(NoSuchFileException.class);
    }

    @Test
    @EnabledOnOs(OS.LINUX)
    void staysInTheFileSystemOfAProcess() throws IOException {
        Path throughProcess = Path.of("/proc/" + ProcessHandle.current().pid() + "/root" + folder.toRealPath());

        assertThat(RealPaths.of(Files.createSymbolicLink(folder.resolve("models"), throughProcess)))
                .isEqualTo(throughProcess);
    }
}
