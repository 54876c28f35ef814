package dev.glasshive.core.state;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Optional;
import java.util.zip.CRC32;
import org.sqlite.SQLiteConfig;

/** The format of the SQLite file: how one is made, and how one is recognised without changing it. */
final class StateFile {
    static final String NAME = "state.db";
    static final int FORMAT = 1;

    /** "GHIV". */
    private static final int APPLICATION_ID = 0x47484956;

    // Offsets in SQLite's file header.
    private static final byte[] MAGIC = "SQLite format 3\0".getBytes(UTF_8);
    private static final int HEADER_BYTES = 100;
    private static final int USER_VERSION_AT = 60;
    private static final int APPLICATION_ID_AT = 68;

    private StateFile() {}

    /** Writes the file under another name first, so that a file with the real name is always complete. */
    static void create(Path file) throws IOException, SQLException {
        Path fresh = file.resolveSibling(NAME + ".new");
        Files.deleteIfExists(fresh);
        try (Connection connection = connect(fresh);
                Statement sql = connection.createStatement()) {
            sql.execute("PRAGMA application_id = " + APPLICATION_ID);
            sql.execute("PRAGMA user_version = " + FORMAT);
            sql.execute(
                    "CREATE TABLE entries (key TEXT PRIMARY KEY, value TEXT NOT NULL, revision INTEGER NOT NULL, checksum INTEGER NOT NULL) WITHOUT ROWID");
            sql.execute("CREATE TABLE store (revision INTEGER NOT NULL)");
            sql.execute("INSERT INTO store VALUES (0)");
            connection.commit();
        }
        Files.move(fresh, file, StandardCopyOption.ATOMIC_MOVE);
    }

    /** Returns why this release must not open the file, or empty if it may. */
    static Optional<String> incompatibility(Path file) throws IOException {
        ByteBuffer header;
        try (InputStream in = Files.newInputStream(file)) {
            header = ByteBuffer.wrap(in.readNBytes(HEADER_BYTES));
        }
        if (header.limit() < HEADER_BYTES
                || !header.slice(0, MAGIC.length).equals(ByteBuffer.wrap(MAGIC))
                || header.getInt(APPLICATION_ID_AT) != APPLICATION_ID) {
            return Optional.of("is damaged, or is not Glasshive's");
        }
        int format = header.getInt(USER_VERSION_AT);
        return format == FORMAT
                ? Optional.empty()
                : Optional.of("has the format " + format + ", from " + (format > FORMAT ? "a newer" : "no known")
                        + " Glasshive; this one reads format " + FORMAT);
    }

    /** Connects with a rollback journal, so that between changes the one file holds the whole store. */
    static Connection connect(Path file) throws SQLException {
        Connection connection = new SQLiteConfig().createConnection("jdbc:sqlite:" + file.toUri());
        try (Statement sql = connection.createStatement()) {
            // EXTRA also syncs the journal's deletion, which is the commit.
            sql.execute("PRAGMA synchronous = EXTRA");
            connection.setAutoCommit(false);
            return connection;
        } catch (SQLException e) {
            connection.close();
            throw e;
        }
    }

    /** SQLite's integrity check covers its own structure but not the values, so each entry has a checksum. */
    static long checksum(String key, String value, long revision) {
        CRC32 crc = new CRC32();
        crc.update((revision + " " + key.length() + " " + key + value).getBytes(UTF_8));
        return crc.getValue();
    }
}
