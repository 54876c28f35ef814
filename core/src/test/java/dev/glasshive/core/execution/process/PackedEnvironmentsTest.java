package dev.glasshive.core.execution.process;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.glasshive.common.FileStamp;
import dev.glasshive.common.ManualTimers;
import dev.glasshive.common.RunFolder;
import dev.glasshive.inference.ModelException;
import dev.glasshive.testing.Await;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PackedEnvironmentsTest {
    private final RunFolder folder = new RunFolder();
    private final PackedEnvironments environments = new PackedEnvironments(folder, new ManualTimers());
    private final CompletableFuture<Boolean> never = new CompletableFuture<>();

    @TempDir
    Path root;

    @AfterEach
    void close() throws IOException {
        environments.close();
        folder.close();
    }

    @Test
    void oneContentIsUnpackedOnce() throws IOException {
        CompletableFuture<Path> first = unpack(pack("a", "one"), never);
        CompletableFuture<Path> same = unpack(pack("b", "one"), never);
        CompletableFuture<Path> other = unpack(pack("c", "two"), never);

        assertThat(first.join()).isEqualTo(same.join()).hasContent("one");
        assertThat(other.join()).hasContent("two");
        assertThat(copies()).isEqualTo(2);
    }

    @Test
    void theCopyOfAReplacedTarballGoesWhenItsLastUserHas() throws IOException {
        CompletableFuture<Boolean> replicaGone = new CompletableFuture<>();
        CompletableFuture<Boolean> poolStopped = new CompletableFuture<>();
        Path old = unpack(pack("a", "one"), replicaGone).join();
        environments.keep(old, poolStopped);
        replicaGone.complete(true);

        Path fresh = unpack(pack("a", "longer"), never).join();
        assertThat(old).hasContent("one");

        poolStopped.complete(true);
        Await.value(this::copies, 1);
        assertThat(fresh).hasContent("longer");
    }

    @Test
    void aLimitedNumberOfUnusedCopiesWaitForTheNextLoad() throws IOException {
        Path last = root;
        for (int i = 0; i < PackedEnvironments.MAX_UNUSED + 2; i++) {
            CompletableFuture<Boolean> ended = new CompletableFuture<>();
            last = unpack(pack("t" + i, "v" + i), ended).join();
            ended.complete(true);
        }

        Await.value(this::copies, PackedEnvironments.MAX_UNUSED);
        assertThat(unpack(root.resolve("t" + (PackedEnvironments.MAX_UNUSED + 1)), never)
                        .join())
                .isEqualTo(last);
    }

    @Test
    void aCopyThatHasBeenCleanedAwayIsMadeAgain() throws IOException {
        Path tarball = pack("a", "one");
        Files.delete(unpack(tarball, completedFuture(true)).join());

        assertThat(unpack(tarball, never).join()).hasContent("one");
    }

    @Test
    void aCopyThatIsCleanedAwayWhileItIsInUseIsMadeAgainAndItsRestGoesWithItsLastUser() throws IOException {
        Path tarball = pack("a", "one");
        CompletableFuture<Boolean> ended = new CompletableFuture<>();
        Files.delete(unpack(tarball, ended).join());

        assertThat(unpack(tarball, never).join()).hasContent("one");
        assertThat(copies()).isEqualTo(2);
        ended.complete(true);
        Await.value(this::copies, 1);
    }

    @Test
    void aBadTarballGivesItsCauseAndLeavesNothing() throws IOException {
        Path file = root.resolve("env.tar.gz");
        byte[] sound = TarballTest.compressed("gz", Tarballs.of("bin/python file x"));

        assertRefused(file, "it does not exist");
        assertRefused(root, "it is not a file");
        assertRefused(Files.writeString(file, ""), "it is not a tar file");
        assertRefused(Files.writeString(file, "version https://git-lfs".repeat(99)), "it is not a tar file");
        assertRefused(Files.write(file, Arrays.copyOf(sound, sound.length / 2)), "it is cut short");
        assertRefused(Files.write(file, Tarballs.of("env/bin/python file x")), "it has no bin/python");
        assertRefused(
                Files.write(root.resolve("venv.tar"), Tarballs.of("bin/python symlink gone")),
                "its bin/python is a link to 'gone'");
        assertThat(copies()).isZero();
        assertThat(unpack(Files.write(file, sound), never).join()).hasContent("x");
    }

    private void assertRefused(Path tarball, String why) {
        assertThatThrownBy(unpack(tarball, completedFuture(true))::join)
                .cause()
                .isInstanceOf(ModelException.class)
                .hasMessageStartingWith("its environment_tarball " + tarball + " cannot be unpacked: " + why);
    }

    private Path pack(String name, String interpreter) throws IOException {
        return Files.write(root.resolve(name), Tarballs.of("bin/python file " + interpreter));
    }

    private CompletableFuture<Path> unpack(Path tarball, CompletableFuture<?> ended) {
        return environments.interpreterOf(tarball, FileStamp.of(List.of(tarball)), ended);
    }

    private int copies() throws IOException {
        return folder.path().toFile().list((parent, name) -> name.startsWith("env-")).length;
    }
}
