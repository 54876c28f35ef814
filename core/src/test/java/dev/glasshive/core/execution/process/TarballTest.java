package dev.glasshive.core.execution.process;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import org.apache.commons.compress.compressors.CompressorStreamFactory;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TarballTest {
    @TempDir
    Path root;

    private Path target;
    private Path outside;

    @BeforeEach
    void makeFolders() throws IOException {
        target = Files.createDirectory(root.resolve("target"));
        outside = Files.createDirectory(root.resolve("outside"));
        Files.writeString(outside.resolve("kept"), "old");
    }

    @ParameterizedTest
    @ValueSource(strings = {"", "gz", "bzip2", "xz"})
    void keepsLinksModesAndTimes(String compression) throws IOException {
        byte[] tar = Tarballs.of(
                "./ folder",
                "./bin/python3 file code",
                "bin/python symlink python3",
                "bin/same hardlink bin/python3",
                "base symlink " + outside,
                "lib/ folder",
                "lib/a.py file text");

        unpack(compression.isEmpty() ? tar : compressed(compression, tar));

        assertThat(target.resolve("bin/python")).isSymbolicLink().hasContent("code");
        assertThat(Files.isSameFile(target.resolve("bin/same"), target.resolve("bin/python3")))
                .isTrue();
        assertThat(Files.readSymbolicLink(target.resolve("base"))).isEqualTo(outside);
        assertThat(Files.getAttribute(target.resolve("bin/python3"), "unix:mode"))
                .isEqualTo(0100750);
        assertThat(Files.getPosixFilePermissions(target.resolve("lib")))
                .isEqualTo(PosixFilePermissions.fromString("rwxr--r--"));
        assertThat(Files.getLastModifiedTime(target.resolve("lib/a.py"))).isEqualTo(Tarballs.TIME);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ../outside/new file x                   | leads out of the archive
            a/../../outside/new file x              | leads out of the archive
            OUT/new file x                          | leads out of the archive
            a symlink OUT; a/new file x             | needs a folder where a link
            a symlink ../outside; a/b/ folder       | needs a folder where a link
            a symlink OUT; a/ folder                | needs a folder where a link
            a hardlink OUT/kept                     | leads out of the archive
            a symlink OUT; b hardlink a/kept        | needs a folder where a link
            a symlink OUT/kept; b hardlink a        | hard link to no earlier file
            . symlink OUT                           | is no file, folder or link
            a pipe                                  | is no file, folder or link
            """)
    void noEntryLeavesTheFolder(String entries, String problem) throws IOException {
        byte[] tar = Tarballs.of(entries.replace("OUT", outside.toString()).split(";"));

        assertThatIOException().isThrownBy(() -> unpack(tar)).withMessageContaining(problem);
        assertThat(outside.toFile().list()).containsExactly("kept");
    }

    @Test
    void aFileReplacesALinkOfItsName() throws IOException {
        unpack(Tarballs.of("a symlink " + outside.resolve("kept"), "a file new"));

        assertThat(target.resolve("a")).hasContent("new");
        assertThat(outside.resolve("kept")).hasContent("old");
    }

    @Test
    void sizeEntriesAndNamesAreLimited() throws IOException {
        String large = " file " + "x".repeat(1_500_000);
        String[] many = new String[11];
        Arrays.fill(many, "a file x");

        assertThatIOException()
                .isThrownBy(() -> unpack(Tarballs.of("a" + large, "b" + large)))
                .withMessage("it holds more than 2m");
        assertThat(target.toFile().list()).containsExactly("a");
        assertThatIOException().isThrownBy(() -> unpack(Tarballs.of(many))).withMessage("it has more than 10 entries");
        assertThatIOException()
                .isThrownBy(() -> unpack(Tarballs.of("././@LongLink longname " + "n".repeat(2 << 20), "a file x")))
                .withMessage("it has more than 1m between two files");
    }

    @Test
    void aWrongChecksumIsFound() throws IOException {
        byte[] packed = compressed("gz", Tarballs.of("a file x"));
        packed[packed.length - 6] ^= 1;

        assertThatIOException().isThrownBy(() -> unpack(packed)).withMessageContaining("corrupt");
    }

    private void unpack(byte[] content) throws IOException {
        new Tarball(Files.write(root.resolve("env.tar"), content), 2 << 20, 10).unpackInto(target);
    }

    static byte[] compressed(String format, byte[] content) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (OutputStream out = new CompressorStreamFactory().createCompressorOutputStream(format, bytes)) {
            out.write(content);
        }
        return bytes.toByteArray();
    }
}
