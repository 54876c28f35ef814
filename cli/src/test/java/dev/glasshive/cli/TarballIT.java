package dev.glasshive.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.testing.Await;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TarballIT {
    private static Path home;

    @BeforeAll
    static void unpack(@TempDir Path folder) throws IOException {
        home = Files.createDirectory(folder.resolve("with a space"));
        Program.outputOf("sh", "-c", "tar -xzf target/glasshive-*.tar.gz --strip-components 1 -C \"$0\"", home);
    }

    @Test
    void aPrepareThatIsStoppedLeavesNoServerAndNoFiles(@TempDir Path temporary) throws IOException {
        try (Program prepare = new Program(
                Map.of("JAVA_OPTS", "-Djava.io.tmpdir=" + temporary), home.resolve("bin/glasshive"), "prepare")) {
            List<ProcessHandle> started = Await.until(
                    () -> prepare.children()
                            .filter(child -> child.info().command().orElse("").endsWith("/java"))
                            .toList(),
                    servers -> !servers.isEmpty());
            prepare.terminate();
            prepare.awaitExit();

            assertThat(started).noneMatch(ProcessHandle::isAlive);
        }
        assertThat(home.resolve("lib/prepared")).isEmptyDirectory();
        assertThat(temporary).isEmptyDirectory();
    }

    @Test
    void unpackedElsewhereItRunsTheDemoWithoutAWarningAndCompletesItsFlags() throws IOException {
        try (Glasshive demo = Glasshive.startFrom(home.resolve("bin/glasshive"), Map.of(), "demo")) {
            Await.until(
                    () -> demo.ops().scrape().value("glasshive_requests_total", "outcome", "ok"),
                    answered -> answered > 0);
            demo.program().terminate();

            assertThat(demo.program().awaitExit()).isZero();
            assertThat(demo.program().output()).doesNotContain("WARN", "ERROR");
        }
        String complete =
                "PATH=$0/bin:$PATH; . \"$0\"/share/bash-completion/completions/glasshive; COMP_LINE='glasshive serve --etcd-pr'; COMP_WORDS=($COMP_LINE); COMP_CWORD=2; _complete_glasshive; echo \"${COMPREPLY[@]}\"";
        assertThat(Program.outputOf("bash", "-c", complete, home)).endsWith("--etcd-prefix\n");
    }
}
