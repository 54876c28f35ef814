package dev.glasshive.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.glasshive.testing.Await;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs a copy of the checkout's {@code glasshive} script, with an {@code mvn} that takes as long as the test wants. */
class CheckoutScriptTest {
    private static final String WAITING = "Waiting for another command";
    /** Writes a broken launcher, waits for the file {@code finish}, and then exits with the status in that file. */
    private static final String MAVEN = """
            #!/bin/sh
            mkdir -p cli/target/glasshive/bin
            launcher=cli/target/glasshive/bin/glasshive
            echo 'echo half-built; exit 1' >$launcher
            chmod +x $launcher
            echo $$ >>builds
            while [ ! -s finish ] && [ -f builds ]; do sleep 0.05; done
            [ "$(cat finish)" = 0 ] || exit "$(cat finish)"
            echo 'echo "ran $*"' >$launcher
            """;

    private final List<Program> commands = new ArrayList<>();
    private Path root;

    @BeforeEach
    void checkOut(@TempDir Path folder) throws IOException {
        root = folder.resolve("a checkout");
        for (String name : List.of("cli/src/main", "cli/src/dist", "bin")) {
            Files.createDirectories(root.resolve(name));
        }
        for (String name : List.of("pom.xml", "cli/pom.xml", "builds")) {
            Files.createFile(root.resolve(name));
        }
        Files.copy(Path.of("../glasshive"), root.resolve("glasshive"), StandardCopyOption.COPY_ATTRIBUTES);
        Files.setPosixFilePermissions(
                Files.writeString(root.resolve("bin/mvn"), MAVEN), PosixFilePermissions.fromString("rwx------"));
    }

    @AfterEach
    void stop() {
        commands.forEach(command -> command.children()
                .flatMap(child -> Stream.concat(child.descendants(), Stream.of(child)))
                .forEach(ProcessHandle::destroyForcibly));
        commands.forEach(Program::close);
    }

    @Test
    void ofCommandsThatStartAtOnceOneBuildsAndTheOthersWait() throws IOException {
        for (int i = 0; i < 4; i++) {
            start();
        }
        Await.value(this::waitingCommands, 3L);
        finishBuilds(0);

        commands.forEach(CheckoutScriptTest::assertRuns);
        assertThat(assertRuns(start())).isEqualTo("ran status\n");
        assertThat(builds()).hasSize(1);
    }

    @Test
    void afterAKilledBuildOneOfTheWaitingCommandsBuilds() throws IOException {
        Program killed = start();
        ProcessHandle maven = awaitMaven();
        List<Program> waiting = List.of(start(), start(), start());
        Await.value(this::waitingCommands, 3L);
        killScript(killed);
        maven.destroyForcibly();
        Await.until(this::builds, builds -> builds.size() > 1);
        finishBuilds(0);

        waiting.forEach(CheckoutScriptTest::assertRuns);
        assertThat(builds()).hasSize(2);
    }

    @Test
    void aMavenThatOutlivesItsScriptIsWaitedFor() throws IOException {
        Program killed = start();
        ProcessHandle maven = awaitMaven();
        killScript(killed);
        Program next = start();
        next.awaitOutput("(process " + maven.pid() + ")");
        finishBuilds(0);

        assertRuns(next);
    }

    @Test
    void aFailedBuildStartsNothingAndIsTriedAgain() throws IOException {
        finishBuilds(3);
        Program failed = start();
        assertThat(failed.awaitExit()).isEqualTo(3);
        assertThat(failed.output()).doesNotContain("half-built");

        finishBuilds(0);
        assertRuns(start());
    }

    @Test
    void aSourceThatIsSavedDuringTheBuildIsBuiltBeforeTheCommandStarts() throws IOException {
        Program command = start();
        awaitMaven();
        FileTime stamped = Files.getLastModifiedTime(root.resolve("cli/target/glasshive.built.new"));
        Files.setLastModifiedTime(
                root.resolve("pom.xml"), FileTime.from(stamped.toInstant().plusMillis(1)));
        finishBuilds(0);

        assertRuns(command);
        assertThat(builds()).hasSize(2);
    }

    @Test
    void aLockWhoseProcessIdHasBeenReusedBlocksNobody() throws IOException {
        Path locks = Files.createDirectories(root.resolve("cli/target/glasshive.locks"));
        Files.createSymbolicLink(
                locks.resolve("1"), Path.of(ProcessHandle.current().pid() + " 0"));
        finishBuilds(0);

        assertThat(assertRuns(start())).doesNotContain(WAITING);
    }

    private Program start() throws IOException {
        Program command = new Program(
                Map.of("PATH", root.resolve("bin") + ":" + System.getenv("PATH")), root.resolve("glasshive"), "status");
        commands.add(command);
        return command;
    }

    private void finishBuilds(int status) throws IOException {
        Files.writeString(root.resolve("finish"), String.valueOf(status));
    }

    /** Returns the process id of each Maven that has started. */
    private List<String> builds() throws IOException {
        return Files.readAllLines(root.resolve("builds"));
    }

    private ProcessHandle awaitMaven() {
        return ProcessHandle.of(Long.parseLong(
                        Await.until(this::builds, ids -> !ids.isEmpty()).get(0)))
                .orElseThrow();
    }

    private long waitingCommands() {
        return commands.stream()
                .filter(command -> command.output().contains(WAITING))
                .count();
    }

    /** Kills the script and its subshell, but not Maven. */
    private static void killScript(Program command) {
        List<ProcessHandle> subshells = command.children().toList();
        command.close();
        subshells.forEach(ProcessHandle::destroyForcibly);
    }

    private static String assertRuns(Program command) {
        assertThat(command.awaitExit()).as(command::output).isZero();
        assertThat(command.output()).endsWith("ran status\n");
        return command.output();
    }
}
