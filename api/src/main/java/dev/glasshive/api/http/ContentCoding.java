package dev.glasshive.api.http;

import dev.glasshive.common.Text;
import dev.glasshive.core.request.Refusal;
import io.netty.handler.codec.http.HttpHeaderNames;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.zip.Deflater;
import java.util.zip.DeflaterOutputStream;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import java.util.zip.InflaterInputStream;
import org.jspecify.annotations.Nullable;

/** The compressions that bodies may have, in either direction. */
public enum ContentCoding {
    IDENTITY,
    GZIP,
    /** Deflate in a zlib wrapper, as HTTP and gRPC define it. */
    DEFLATE;

    private static final int BUFFER_BYTES = 8 * 1024;
    private static final Pattern REFUSED = Pattern.compile(".*;\\s*q=0(\\.0*)?");

    /** Reads a {@code Content-Encoding} header. */
    public static ContentCoding ofBody(@Nullable String header) {
        return switch (header == null ? "" : header.strip().toLowerCase(Locale.ROOT)) {
            case "", "identity" -> IDENTITY;
            case "gzip", "x-gzip" -> GZIP;
            case "deflate" -> DEFLATE;
            default ->
                throw Refusal.invalid("Content-Encoding " + Text.quote(String.valueOf(header))
                        + " is not supported; use gzip or deflate");
        };
    }

    /** Returns the first supported coding that an {@code Accept-Encoding} header allows. */
    public static ContentCoding accepted(@Nullable String header) {
        if (header != null) {
            for (String item : header.toLowerCase(Locale.ROOT).split(",", -1)) {
                String name = item.split(";", -1)[0].strip();
                if ((name.equals("gzip") || name.equals("deflate"))
                        && !REFUSED.matcher(item.strip()).matches()) {
                    return ofBody(name);
                }
            }
        }
        return IDENTITY;
    }

    public InputStream inflating(InputStream in) throws IOException {
        return switch (this) {
            case IDENTITY -> in;
            case GZIP -> new GZIPInputStream(in, BUFFER_BYTES);
            case DEFLATE -> new InflaterInputStream(in);
        };
    }

    /** Compresses at the fastest level: the higher ones take several times as long on tensors, and gain little. */
    public OutputStream deflating(OutputStream out) throws IOException {
        return switch (this) {
            case IDENTITY -> out;
            case GZIP ->
                new GZIPOutputStream(out, BUFFER_BYTES) {
                    {
                        def.setLevel(Deflater.BEST_SPEED);
                    }
                };
            case DEFLATE ->
                new DeflaterOutputStream(out) {
                    {
                        def.setLevel(Deflater.BEST_SPEED);
                    }
                };
        };
    }

    /** Adds the {@code Content-Encoding} header to a reply whose body has this coding. */
    public Reply label(Reply reply) {
        return this == IDENTITY ? reply : reply.withHeader(HttpHeaderNames.CONTENT_ENCODING, Text.lowerCase(this));
    }
}
