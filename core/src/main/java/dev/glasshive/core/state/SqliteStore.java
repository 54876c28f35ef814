package dev.glasshive.core.state;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.glasshive.common.Failures;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A single server's store, in one folder. The file is created at the first change, so most servers never load SQLite. */
public final class SqliteStore implements Store {
    public static final long MAX_BYTES = 256 << 20;

    /** Opening and closing a lock file that this process holds would release the lock. */
    private static final Set<Path> LOCKED_HERE = ConcurrentHashMap.newKeySet();

    private final Path folder;
    private final Path file;
    private final Path nativeParent;
    private final long maxBytes;

    // This object's lock is held while listeners run, so it is taken before theirs.
    @GuardedBy("this")
    private final NavigableMap<String, Entry> entries = new TreeMap<>();

    @GuardedBy("this")
    private final Map<Consumer<Entry>, String> watchers = new LinkedHashMap<>();

    @GuardedBy("this")
    private @Nullable FileChannel lockFile;

    @GuardedBy("this")
    private @Nullable Connection connection;

    @GuardedBy("this")
    private long revision;

    @GuardedBy("this")
    private boolean closed;

    private SqliteStore(Path folder, Path nativeParent, long maxBytes) {
        this.folder = folder.toAbsolutePath().normalize();
        this.file = this.folder.resolve(StateFile.NAME);
        this.nativeParent = nativeParent;
        this.maxBytes = maxBytes;
    }

    /**
     * Locks the folder and reads all entries.
     *
     * @param unwritable is given the reason if the folder has no store and cannot be written; each change then tries
     * again
     * @throws StoreException if another server has the folder, or the file is damaged or too new. The file is left as
     * it is
     */
    public static SqliteStore open(Path folder, Path nativeParent, long maxBytes, Consumer<String> unwritable) {
        SqliteStore store = new SqliteStore(folder, nativeParent, maxBytes);
        try {
            store.start(unwritable);
            return store;
        } catch (RuntimeException e) {
            store.close();
            throw e;
        }
    }

    @Override
    public synchronized Optional<Entry> get(String key) {
        return Optional.ofNullable(entries.get(key));
    }

    @Override
    public synchronized boolean compareAndSet(String key, long expected, Optional<String> value) {
        if (get(key).map(Entry::revision).orElse(ABSENT) != expected) {
            return false;
        }
        Entry entry = new Entry(key, value, revision + 1);
        try {
            write(entry);
        } catch (IOException | SQLException e) {
            // Closing rolls back, and the next change starts afresh.
            disconnect();
            throw new StoreException("the change cannot be saved in " + folder + " (--state): " + describe(e), e);
        }
        revision = entry.revision();
        entries.compute(key, (unused, old) -> value.isPresent() ? entry : null);
        List.copyOf(watchers.entrySet()).stream()
                .filter(watcher -> key.startsWith(watcher.getValue()))
                .forEach(watcher -> watcher.getKey().accept(entry));
        return true;
    }

    @Override
    public synchronized Runnable watch(String prefix, Consumer<Entry> listener) {
        entries.tailMap(prefix).values().stream()
                .takeWhile(entry -> entry.key().startsWith(prefix))
                .toList()
                .forEach(listener);
        watchers.put(listener, prefix);
        return () -> unwatch(listener);
    }

    @Override
    @SuppressWarnings("EmptyCatch")
    public synchronized void close() {
        closed = true;
        disconnect();
        if (lockFile != null) {
            try {
                lockFile.close();
            } catch (IOException e) {
                // The lock ends with the process at the latest.
            }
            lockFile = null;
            LOCKED_HERE.remove(folder);
        }
    }

    private synchronized void unwatch(Consumer<Entry> listener) {
        watchers.remove(listener);
    }

    private synchronized void start(Consumer<String> unwritable) {
        try {
            lockFolder();
            if (Files.exists(file, LinkOption.NOFOLLOW_LINKS)) {
                read();
            }
        } catch (IOException e) {
            if (Files.exists(file, LinkOption.NOFOLLOW_LINKS)) {
                throw new StoreException(file + " (--state) cannot be opened: " + describe(e), e);
            }
            unwritable.accept(folder + " (--state) cannot be written: " + describe(e));
        } catch (SQLException e) {
            throw refusal("is damaged: " + e.getMessage(), e);
        }
    }

    private synchronized void lockFolder() throws IOException {
        if (lockFile != null) {
            return;
        }
        Files.createDirectories(folder);
        if (!LOCKED_HERE.add(folder)) {
            throw inUse();
        }
        FileChannel channel = null;
        try {
            channel = FileChannel.open(folder.resolve("lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
            if (channel.tryLock() == null) {
                throw inUse();
            }
            lockFile = channel;
        } finally {
            if (lockFile == null) {
                LOCKED_HERE.remove(folder);
                if (channel != null) {
                    channel.close();
                }
            }
        }
    }

    private synchronized void read() throws IOException, SQLException {
        Optional<String> incompatibility = StateFile.incompatibility(file);
        if (incompatibility.isPresent()) {
            throw refusal(incompatibility.get(), null);
        }
        Connection open = connect();
        try (Statement sql = open.createStatement()) {
            String integrity = queryValue(sql, "PRAGMA integrity_check(1)");
            if (!integrity.equals("ok")) {
                throw new SQLException(integrity);
            }
            revision = Long.parseLong(queryValue(sql, "SELECT CAST(revision AS INTEGER) FROM store"));
            try (ResultSet rows = sql.executeQuery("SELECT key, value, revision, checksum FROM entries")) {
                while (rows.next()) {
                    if (rows.getLong(4) != StateFile.checksum(rows.getString(1), rows.getString(2), rows.getLong(3))
                            || rows.getLong(3) > revision) {
                        throw new SQLException("an entry does not match its checksum");
                    }
                    entries.put(
                            rows.getString(1),
                            new Entry(rows.getString(1), Optional.of(rows.getString(2)), rows.getLong(3)));
                }
            }
        }
        open.rollback();
    }

    private synchronized void write(Entry entry) throws IOException, SQLException {
        if (closed) {
            throw new IOException("the server has stopped");
        }
        lockFolder();
        if (Files.exists(file) != revision > 0
                && (revision > 0 || StateFile.incompatibility(file).isPresent())) {
            throw new IOException(StateFile.NAME + " has been removed or replaced while the server ran");
        }
        Connection open = connect();
        String change = entry.value().isPresent()
                ? "REPLACE INTO entries VALUES (?, ?, ?, ?)"
                : "DELETE FROM entries WHERE key = ?";
        try (PreparedStatement row = open.prepareStatement(change);
                PreparedStatement counter =
                        open.prepareStatement("UPDATE store SET revision = revision + 1 WHERE revision = ?")) {
            row.setString(1, entry.key());
            if (entry.value().isPresent()) {
                row.setString(2, entry.value().get());
                row.setLong(3, entry.revision());
                row.setLong(4, StateFile.checksum(entry.key(), entry.value().get(), entry.revision()));
            }
            row.executeUpdate();
            counter.setLong(1, revision);
            if (counter.executeUpdate() != 1) {
                throw new IOException(StateFile.NAME + " has been changed by something else; restart the server");
            }
        }
        open.commit();
    }

    private synchronized Connection connect() throws IOException, SQLException {
        if (connection != null) {
            return connection;
        }
        SqliteLibrary.load(nativeParent);
        if (!Files.exists(file)) {
            StateFile.create(file);
        }
        Connection open = StateFile.connect(file);
        connection = open;
        try (Statement sql = open.createStatement()) {
            queryValue(
                    sql, "PRAGMA max_page_count = " + maxBytes / Long.parseLong(queryValue(sql, "PRAGMA page_size")));
        }
        return open;
    }

    @SuppressWarnings("EmptyCatch")
    private synchronized void disconnect() {
        try {
            if (connection != null) {
                connection.close();
            }
        } catch (SQLException e) {
            // The next connection rolls back any unfinished change from the journal.
        }
        connection = null;
    }

    private static String queryValue(Statement sql, String query) throws SQLException {
        try (ResultSet rows = sql.executeQuery(query)) {
            if (!rows.next() || rows.getString(1) == null) {
                throw new SQLException("a table is empty");
            }
            return rows.getString(1);
        }
    }

    private static String describe(Exception failure) {
        return failure instanceof FileSystemException
                ? Failures.describe(failure)
                : String.valueOf(failure.getMessage());
    }

    private StoreException inUse() {
        return new StoreException(
                "another server is using the state in " + folder + "; stop it, or give this one its own --state", null);
    }

    private StoreException refusal(String problem, @Nullable Throwable cause) {
        return new StoreException(
                file + " (--state) " + problem
                        + ". It is left untouched: restore it, or move it away to start without it",
                cause);
    }
}
