package dev.glasshive.cli;

import dev.glasshive.core.state.SqliteStore;
import dev.glasshive.core.state.Store;
import java.nio.file.Path;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.io.TempDir;

class SqliteContractTest extends StoreContract {
    @TempDir
    Path folder;

    @Override
    protected Store open() {
        return SqliteStore.open(folder, Path.of("target/native"), SqliteStore.MAX_BYTES, Assertions::fail);
    }
}
