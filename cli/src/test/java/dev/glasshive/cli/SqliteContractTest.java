package dev.glasshive.cli;

import dev.glasshive.server.store.SqliteStore;
import dev.glasshive.server.store.Store;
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
