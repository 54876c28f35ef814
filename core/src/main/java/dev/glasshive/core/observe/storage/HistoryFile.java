package dev.glasshive.core.observe.storage;

import dev.glasshive.core.state.SqliteLibrary;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.sqlite.SQLiteConfig;
import org.sqlite.SQLiteErrorCode;

/** The tables of the stored history, whose values it does not look into. Nothing is written until {@link #commit}. Not thread-safe. */
final class HistoryFile implements AutoCloseable {
    static final String NAME = "history.db";

    private static final int FORMAT = 1;

    /** "GHIH". */
    private static final int APPLICATION_ID = 0x47484948;

    private final Connection connection;

    private HistoryFile(Connection connection) {
        this.connection = connection;
    }

    /** Opens or creates the file, and locks it against other servers until it is closed. */
    static HistoryFile open(Path folder, Path nativeParent) throws IOException, SQLException {
        Files.createDirectories(folder);
        SqliteLibrary.load(nativeParent);
        SQLiteConfig config = new SQLiteConfig();
        config.setBusyTimeout(0);
        config.setLockingMode(SQLiteConfig.LockingMode.EXCLUSIVE);
        config.setTransactionMode(SQLiteConfig.TransactionMode.EXCLUSIVE);
        HistoryFile file = new HistoryFile(
                config.createConnection("jdbc:sqlite:" + folder.resolve(NAME).toUri()));
        try {
            file.prepare();
            return file;
        } catch (IOException | SQLException e) {
            file.close();
            throw e;
        }
    }

    static boolean isDamage(Exception failure) {
        return hasCode(failure, SQLiteErrorCode.SQLITE_CORRUPT) || hasCode(failure, SQLiteErrorCode.SQLITE_NOTADB);
    }

    static boolean isInUse(Exception failure) {
        return hasCode(failure, SQLiteErrorCode.SQLITE_BUSY);
    }

    /** Returns the periods, oldest first. Those with this run's number count as this run's. */
    List<Period> periods(long run) throws SQLException {
        return query(
                "SELECT id, first, last, run FROM periods ORDER BY last, id",
                row -> new Period(row.getLong(1), row.getLong(2), row.getLong(3), row.getLong(4) == run));
    }

    long addPeriod(long firstMillis, long lastMillis, long run) throws SQLException {
        return number(
                "INSERT INTO periods (first, last, run) VALUES (?, ?, ?) RETURNING id", firstMillis, lastMillis, run);
    }

    void removePeriod(long id) throws SQLException {
        execute("DELETE FROM rollups WHERE period = ?", id);
        execute("DELETE FROM periods WHERE id = ?", id);
    }

    Optional<byte[]> rollups(long period, int shard) throws SQLException {
        return query("SELECT value FROM rollups WHERE period = ? AND shard = ?", row -> row.getBytes(1), period, shard)
                .stream()
                .findFirst();
    }

    void addRollups(long period, int shard, byte[] value) throws SQLException {
        execute("INSERT INTO rollups VALUES (?, ?, ?)", period, shard, value);
    }

    void removeRollups(long period, int shard) throws SQLException {
        execute("DELETE FROM rollups WHERE period = ? AND shard = ?", period, shard);
    }

    /** Returns the records by id, in the order in which they were added. */
    Map<Long, byte[]> records() throws SQLException {
        Map<Long, byte[]> records = new LinkedHashMap<>();
        query("SELECT id, value FROM records ORDER BY id", row -> Map.entry(row.getLong(1), row.getBytes(2)))
                .forEach(record -> records.put(record.getKey(), record.getValue()));
        return records;
    }

    long addRecord(byte[] value) throws SQLException {
        return number("INSERT INTO records (value) VALUES (?) RETURNING id", (Object) value);
    }

    void removeRecord(long id) throws SQLException {
        execute("DELETE FROM records WHERE id = ?", id);
    }

    /** Returns false if there was none. */
    boolean removeOldestRecords() throws SQLException {
        return !query(
                        "DELETE FROM records WHERE id IN (SELECT id FROM records ORDER BY id LIMIT 100) RETURNING id",
                        row -> true)
                .isEmpty();
    }

    /** The size that the file will have after the commit. */
    long bytes() throws SQLException {
        return (number("PRAGMA page_count") - number("PRAGMA freelist_count")) * number("PRAGMA page_size");
    }

    void commit() throws SQLException {
        connection.commit();
    }

    /** Drops what has not been committed. */
    @Override
    @SuppressWarnings("EmptyCatch")
    public void close() {
        try {
            connection.close();
        } catch (SQLException e) {
            // The next connection rolls back from the journal.
        }
    }

    private interface Column<T> {
        T of(ResultSet row) throws SQLException;
    }

    private void prepare() throws IOException, SQLException {
        boolean isNew = number("SELECT count(*) FROM sqlite_schema") == 0;
        if (isNew) {
            // The file then shrinks at each commit, so that its size is that of its content.
            execute("PRAGMA auto_vacuum = FULL");
        } else if (number("PRAGMA application_id") != APPLICATION_ID) {
            throw new IOException("it is not Glasshive's");
        } else if (number("PRAGMA user_version") != FORMAT) {
            throw new IOException("it has the format " + number("PRAGMA user_version")
                    + ", and this Glasshive reads format " + FORMAT);
        }
        // A connection with an exclusive lock would otherwise leave its journal at the largest size that it has had.
        number("PRAGMA journal_size_limit = 0");
        connection.setAutoCommit(false);
        if (isNew) {
            execute("PRAGMA application_id = " + APPLICATION_ID);
            execute("PRAGMA user_version = " + FORMAT);
            execute("CREATE TABLE periods (id INTEGER PRIMARY KEY AUTOINCREMENT, first INTEGER NOT NULL,"
                    + " last INTEGER NOT NULL, run INTEGER NOT NULL)");
            execute("CREATE TABLE rollups (period INTEGER NOT NULL, shard INTEGER NOT NULL, value BLOB NOT NULL,"
                    + " PRIMARY KEY (period, shard))");
            execute("CREATE TABLE records (id INTEGER PRIMARY KEY AUTOINCREMENT, value BLOB NOT NULL)");
            commit();
        }
    }

    private long number(String sql, Object... arguments) throws SQLException {
        return query(sql, row -> row.getLong(1), arguments).get(0);
    }

    private <T> List<T> query(String sql, Column<T> column, Object... arguments) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(sql);
                ResultSet rows = bind(statement, arguments).executeQuery()) {
            List<T> values = new ArrayList<>();
            while (rows.next()) {
                values.add(column.of(rows));
            }
            return values;
        }
    }

    private void execute(String sql, Object... arguments) throws SQLException {
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            bind(statement, arguments).execute();
        }
    }

    private static PreparedStatement bind(PreparedStatement statement, Object... arguments) throws SQLException {
        for (int i = 0; i < arguments.length; i++) {
            statement.setObject(i + 1, arguments[i]);
        }
        return statement;
    }

    /** The lowest byte of an extended result code is the primary one. */
    private static boolean hasCode(Exception failure, SQLiteErrorCode code) {
        return failure instanceof SQLException sql && (sql.getErrorCode() & 0xff) == code.code;
    }
}
