package dev.glasshive.core.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SecretFilesTest {
    @TempDir
    Path folder;

    @ParameterizedTest
    @ValueSource(strings = {"UTF-8", "UTF-16LE"})
    void aByteOrderMarkAndALineEndAreNoPartOfASecret(String encoding) throws IOException {
        Path file = Files.writeString(folder.resolve("secret"), "\uFEFFs3cret\r\n", Charset.forName(encoding));

        assertThat(SecretFiles.read(file, "--flag", 1)).asString().isEqualTo("s3cret");
        assertThatThrownBy(() -> SecretFiles.read(file, "--flag", 16))
                .hasMessageContaining("at least 16 characters")
                .hasMessageNotContaining("s3cret");
    }

    @Test
    void randomBytesAreTakenAsTheyAre() throws IOException {
        byte[] bytes = {' ', (byte) 0xFF, (byte) 0x80, '\n'};

        assertThat(SecretFiles.read(Files.write(folder.resolve("secret"), bytes), "--flag", 1))
                .isEqualTo(bytes);
    }
}
