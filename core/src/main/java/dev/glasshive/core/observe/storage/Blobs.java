package dev.glasshive.core.observe.storage;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;

/** Every value in the file is in gzip form, whose checksum finds the damage that SQLite does not look for. */
final class Blobs {
    private static final int BUFFER_BYTES = 8192;

    private Blobs() {}

    interface Content {
        void writeTo(DataOutputStream out) throws IOException;
    }

    static byte[] write(Content content) throws IOException {
        ByteArrayOutputStream plain = new ByteArrayOutputStream();
        content.writeTo(new DataOutputStream(plain));
        ByteArrayOutputStream blob = new ByteArrayOutputStream();
        try (OutputStream gzip = new GZIPOutputStream(blob, BUFFER_BYTES)) {
            plain.writeTo(gzip);
        }
        return blob.toByteArray();
    }

    /** Inflates all of the blob first, since the checksum comes at its end. */
    static DataInputStream read(byte[] blob) throws IOException {
        try (InputStream gzip = new GZIPInputStream(new ByteArrayInputStream(blob), BUFFER_BYTES)) {
            return new DataInputStream(new ByteArrayInputStream(gzip.readAllBytes()));
        }
    }
}
