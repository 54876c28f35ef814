package dev.glasshive.metrics.prometheus;

import dev.glasshive.metrics.Family;
import io.prometheus.metrics.expositionformats.OpenMetricsTextFormatWriter;
import io.prometheus.metrics.expositionformats.PrometheusProtobufWriter;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.Deflater;
import java.util.zip.GZIPOutputStream;
import org.jspecify.annotations.Nullable;

/**
 * How a scrape is answered. Every format carries the same samples, so a budget holds in each.
 *
 * @param gzip if so, send {@code Content-Encoding: gzip}
 */
public record Exposition(Format format, boolean gzip) {
    private static final Pattern QUALITY = Pattern.compile(";\\s*q=([01](?:\\.\\d*)?)");
    private static final int GZIP_BUFFER_BYTES = 16 * 1024;

    /** The formats that Prometheus asks for. More may be added. */
    public enum Format {
        /** The plain text format, which has no exemplars. */
        PROMETHEUS,
        /** Has exemplars. */
        OPEN_METRICS,
        /** Has exemplars. Needs {@code io.prometheus:prometheus-metrics-exposition-formats} on the class path. */
        PROTOBUF
    }

    /** The best answer to a request with these headers; plain Prometheus text if it has neither. */
    public static Exposition negotiate(@Nullable String accept, @Nullable String acceptEncoding) {
        double text = quality(accept, "text/plain");
        double openMetrics = quality(accept, "application/openmetrics-text");
        double protobuf = quality(accept, "application/vnd.google.protobuf");
        Format format = openMetrics > 0 && openMetrics >= text ? Format.OPEN_METRICS : Format.PROMETHEUS;
        if (protobuf > 0 && protobuf >= Math.max(text, openMetrics) && new PrometheusProtobufWriter().isAvailable()) {
            format = Format.PROTOBUF;
        }
        return new Exposition(format, quality(acceptEncoding, "gzip") > 0);
    }

    /** For the {@code Content-Type} header. */
    public String contentType() {
        return switch (format) {
            case PROMETHEUS -> PrometheusTextFormatWriter.CONTENT_TYPE;
            case OPEN_METRICS -> OpenMetricsTextFormatWriter.CONTENT_TYPE;
            case PROTOBUF -> PrometheusProtobufWriter.CONTENT_TYPE;
        };
    }

    /** Writes a whole scrape. The stream is left open. */
    public void write(List<Family> families, OutputStream out) throws IOException {
        write(families, new MetricSnapshots(), out);
    }

    /** Writes a whole scrape that ends with metrics of the Prometheus client, such as those of the JVM. */
    public void write(List<Family> families, MetricSnapshots others, OutputStream out) throws IOException {
        if (!gzip) {
            writePlain(families, others, out);
            return;
        }
        try (OutputStream packed = new FastGzip(out)) {
            writePlain(families, others, packed);
        }
    }

    private void writePlain(List<Family> families, MetricSnapshots others, OutputStream out) throws IOException {
        if (format == Format.PROTOBUF) {
            new PrometheusProtobufWriter().write(out, Snapshots.convert(families, others));
            return;
        }
        new TextWriter(format == Format.OPEN_METRICS, out).write(families);
        // The client's writer also ends the scrape, which in OpenMetrics takes an EOF line.
        (format == Format.OPEN_METRICS ? OpenMetricsTextFormatWriter.create() : PrometheusTextFormatWriter.create())
                .write(out, others);
    }

    private static double quality(@Nullable String header, String wanted) {
        double best = 0;
        for (String item : Objects.toString(header, "").toLowerCase(Locale.ROOT).split(",", -1)) {
            if (item.strip().startsWith(wanted)) {
                Matcher quality = QUALITY.matcher(item);
                best = Math.max(best, quality.find() ? Double.parseDouble(quality.group(1)) : 1);
            }
        }
        return best;
    }

    /**
     * Compresses at the fastest level, which is enough for so repetitive a text. Closing leaves the stream under it
     * open.
     */
    private static final class FastGzip extends GZIPOutputStream {
        FastGzip(OutputStream out) throws IOException {
            super(out, GZIP_BUFFER_BYTES);
            def.setLevel(Deflater.BEST_SPEED);
        }

        @Override
        public void close() throws IOException {
            try {
                finish();
            } finally {
                def.end();
            }
        }
    }
}
