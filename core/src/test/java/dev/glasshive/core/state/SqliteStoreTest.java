package dev.glasshive.core.state;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SqliteStoreTest {
    @TempDir
    Path folder;

    @Test
    void aFullDiskFailsTheChangeAloneAndLeavesTheRest() {
        try (Store store = SqliteStore.open(folder, Path.of("target/native"), 64 << 10, Assertions::fail)) {
            store.compareAndSet("kept", Store.ABSENT, Optional.of("1"));

            assertThatThrownBy(() -> store.compareAndSet("large", Store.ABSENT, Optional.of("x".repeat(100_000))))
                    .isInstanceOf(StoreException.class)
                    .hasMessageContainingAll("cannot be saved", "full");

            assertThat(store.get("large")).isEmpty();
            assertThat(store.compareAndSet("small", Store.ABSENT, Optional.of("2")))
                    .isTrue();
        }
        try (Store store = open()) {
            assertThat(Stream.of("kept", "large", "small")
                            .map(key -> store.get(key).isPresent()))
                    .containsExactly(true, false, true);
        }
    }

    @ParameterizedTest
    @CsvSource({
        "newer, 'format 2, from a newer Glasshive'",
        "empty, damaged",
        "junk, damaged",
        "cut, damaged",
        "zeroed, damaged",
        "flipped, checksum"
    })
    void aStoreThatCannotBeTrustedIsRefusedAndLeftAsItIs(String harm, String words) throws IOException {
        try (Store store = open()) {
            store.compareAndSet("key", Store.ABSENT, Optional.of("precious"));
        }
        Path file = folder.resolve(StateFile.NAME);
        byte[] bytes = Files.readAllBytes(file);
        switch (harm) {
            case "newer" -> bytes[63] = 2;
            case "empty" -> bytes = new byte[0];
            case "junk" -> Arrays.fill(bytes, (byte) 'x');
            case "cut" -> bytes = Arrays.copyOf(bytes, bytes.length / 2);
            case "zeroed" -> Arrays.fill(bytes, 4096, 8192, (byte) 0);
            default -> bytes[new String(bytes, StandardCharsets.ISO_8859_1).indexOf("precious")] ^= 1;
        }
        Files.write(file, bytes);

        assertThatThrownBy(this::open)
                .isInstanceOf(StoreException.class)
                .hasMessageContainingAll(file.toString(), words, "left untouched");

        assertThat(file).hasBinaryContent(bytes);
        assertThat(folder.toFile().list()).containsExactlyInAnyOrder("lock", StateFile.NAME);
    }

    @Test
    void aSecondUserIsRefusedUntilTheFirstHasGone() {
        try (Store first = open()) {
            assertThatThrownBy(this::open).hasMessageContaining("another server is using the state");
            assertThat(first.compareAndSet("key", Store.ABSENT, Optional.of("")))
                    .isTrue();
        }
        open().close();
    }

    @Test
    void aFolderThatCannotBeMadeIsReportedAndFailsOnlyChanges() throws IOException {
        List<String> reports = new ArrayList<>();
        Path blocked = Files.createFile(folder.resolve("file")).resolve("state");

        try (Store store = SqliteStore.open(blocked, Path.of("target/native"), SqliteStore.MAX_BYTES, reports::add)) {
            assertThat(reports).singleElement().asString().contains("cannot be written");
            assertThat(store.get("key")).isEmpty();
            assertThatThrownBy(() -> store.compareAndSet("key", Store.ABSENT, Optional.of("")))
                    .hasMessageContaining("cannot be saved");
        }
    }

    private Store open() {
        return SqliteStore.open(folder, Path.of("target/native"), SqliteStore.MAX_BYTES, Assertions::fail);
    }
}
