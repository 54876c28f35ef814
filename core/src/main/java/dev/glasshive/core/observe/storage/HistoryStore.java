package dev.glasshive.core.observe.storage;

import dev.glasshive.common.Failures;
import dev.glasshive.common.Values;
import dev.glasshive.core.observe.history.Rollup;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.security.SecureRandom;
import java.sql.SQLException;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps the file open and within its size. Whatever fails here costs history and a warning, and nothing else. Not thread-safe. */
final class HistoryStore implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(HistoryStore.class);

    private final Path folder;
    private final Path nativeParent;
    private final long maxBytes;
    private final StoredRecords records;
    private final long run = new SecureRandom().nextLong();

    /** Each trouble is logged once, and a failure again after a save has succeeded. */
    private final Set<Trouble> logged = new HashSet<>();

    private @Nullable StoredRollups open;

    private enum Trouble {
        FAILURE,
        DAMAGED_VALUE,
        FULL
    }

    interface Reading<T> {
        T from(StoredRollups rollups) throws SQLException;
    }

    HistoryStore(Path folder, Path nativeParent, long maxBytes, StoredRecords records) {
        this.folder = folder;
        this.nativeParent = nativeParent;
        this.maxBytes = maxBytes;
        this.records = records;
    }

    /** A file that does not exist is made at the first save, so that a first start need not wait for SQLite. */
    void restore() {
        try {
            if (Files.exists(path())) {
                open();
            }
        } catch (IOException | SQLException e) {
            fail(e);
        }
    }

    /** {@code unsaved} is called only once the file is open, so that its rollups stay in memory while it is not. */
    boolean save(Instant first, Instant now, Supplier<List<Rollup>> unsaved) {
        try {
            StoredRollups rollups = open == null ? open() : open;
            rollups.add(first.toEpochMilli(), now.toEpochMilli(), unsaved.get());
            rollups.age(now.toEpochMilli());
            records.write(rollups.file(), now);
            rollups.shrinkTo(maxBytes)
                    .ifPresent(end -> warn(
                            Trouble.FULL,
                            "has reached --history-size " + Values.formatSize(maxBytes)
                                    + ", so it reaches back only to " + Instant.ofEpochMilli(end)));
            rollups.file().commit();
            logged.remove(Trouble.FAILURE);
            return true;
        } catch (IOException | SQLException e) {
            fail(e);
            return false;
        }
    }

    /** Returns empty if the file is not open, or cannot be read. */
    <T> Optional<T> read(Reading<T> reading) {
        try {
            return open == null ? Optional.empty() : Optional.of(reading.from(open));
        } catch (SQLException e) {
            fail(e);
            return Optional.empty();
        }
    }

    @Override
    public void close() {
        if (open != null) {
            open.file().close();
            open = null;
        }
    }

    private StoredRollups open() throws IOException, SQLException {
        StoredRollups rollups = new StoredRollups(HistoryFile.open(folder, nativeParent), run, this::skipDamaged);
        open = rollups;
        records.read(rollups.file(), this::skipDamaged);
        return rollups;
    }

    private void skipDamaged(IOException cause) {
        warn(Trouble.DAMAGED_VALUE, "has parts that cannot be read, and they are left out: " + cause.getMessage());
    }

    private void fail(Exception failure) {
        close();
        String cause = HistoryFile.isInUse(failure)
                ? "another server is using it; give this one its own --state"
                : failure instanceof SQLException ? failure.getMessage() : Failures.describe(failure);
        if (HistoryFile.isDamage(failure) && moveAside()) {
            LOG.warn("the history in {} is damaged, so it is renamed to .damaged and starts afresh: {}", path(), cause);
        } else {
            warn(Trouble.FAILURE, "cannot be used, so only the last hour is kept, in memory: " + cause);
        }
    }

    private boolean moveAside() {
        try {
            Files.move(path(), folder.resolve(HistoryFile.NAME + ".damaged"), StandardCopyOption.REPLACE_EXISTING);
            return true;
        } catch (IOException e) {
            return false;
        }
    }

    private void warn(Trouble trouble, String text) {
        if (logged.add(trouble)) {
            LOG.warn("the history in {} {}", path(), text);
        }
    }

    private Path path() {
        return folder.resolve(HistoryFile.NAME);
    }
}
