package dev.glasshive.core.config;

import dev.glasshive.common.Values;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/**
 * What a server exports.
 *
 * @param labels those of {@link #LABELS} that a model's series carry
 * @param budget the most samples in a scrape
 * @param accessLogSlowerThan quicker requests are logged only if they do not succeed
 * @param perModel those of {@link #OPTIONAL_FAMILIES} that also carry a model's labels
 * @param lean whether a model has few series, so that more models are named
 * @param dialects those of {@link #DIALECTS} whose names are added
 * @param instance the name by which a collector knows this server, if the operator has given one
 */
public record MetricsSettings(
        List<String> labels,
        int budget,
        List<String> perModel,
        boolean lean,
        List<String> dialects,
        Duration scrapeInterval,
        Duration linger,
        Optional<URI> otlpEndpoint,
        Optional<Path> accessLog,
        Duration accessLogSlowerThan,
        TraceSettings traces,
        Optional<String> instance) {
    public static final List<String> LABELS = List.of("model", "version", "vmodel", "type", "framework");

    private static final List<String> OPTIONAL_FAMILIES = List.of(
            "load_duration_seconds",
            "queue_delay_seconds",
            "request_size_bytes",
            "response_size_bytes",
            "age_at_eviction_seconds");

    public static final List<String> DIALECTS = List.of("mlserver", "modelmesh", "triton");

    /** With all of a model's series, and without traces. */
    public MetricsSettings(
            List<String> labels,
            int budget,
            List<String> perModel,
            List<String> dialects,
            Duration scrapeInterval,
            Duration linger,
            Optional<URI> otlpEndpoint,
            Optional<Path> accessLog,
            Duration accessLogSlowerThan) {
        this(
                labels,
                budget,
                perModel,
                false,
                dialects,
                scrapeInterval,
                linger,
                otlpEndpoint,
                accessLog,
                accessLogSlowerThan,
                TraceSettings.NONE,
                Optional.empty());
    }

    /** Reads a list with commas between its items. */
    public static List<String> readLabels(String text) {
        return choices(text, LABELS);
    }

    /** As {@link #readLabels}. A family may be given by its full name. */
    public static List<String> readFamilies(String text) {
        return choices(text.replace("glasshive_", ""), OPTIONAL_FAMILIES);
    }

    /** Returns whether the choice of a model's series is the lean one. */
    public static boolean readSeries(String text) {
        return switch (text.toLowerCase(Locale.ROOT)) {
            case "lean" -> true;
            case "full" -> false;
            default -> throw Values.expected("full or lean", text);
        };
    }

    public static List<String> readDialects(String text) {
        return choices(text.toLowerCase(Locale.ROOT), DIALECTS);
    }

    public static Duration readInterval(String text) {
        Duration interval = Values.duration(text);
        if (interval.toMillis() < 10) {
            throw Values.expected("a duration of at least 10ms", text);
        }
        return interval;
    }

    public static Optional<URI> readEndpoint(String text) {
        if (text.equals("none")) {
            return Optional.empty();
        }
        try {
            URI url = new URI(text);
            if (url.getHost() != null && url.getQuery() == null && text.matches("https?://.*")) {
                return Optional.of(url);
            }
        } catch (URISyntaxException e) {
            // The message below says all that is needed.
        }
        throw Values.expected("a URL such as http://localhost:4318, or none", text);
    }

    /** The same settings without the OTLP push, the traces and the access log. */
    MetricsSettings withoutOutputs() {
        return new MetricsSettings(
                labels,
                budget,
                perModel,
                dialects,
                scrapeInterval,
                linger,
                Optional.empty(),
                Optional.empty(),
                accessLogSlowerThan);
    }

    private static List<String> choices(String text, List<String> known) {
        List<String> chosen =
                Values.list(text).stream().map(String::strip).distinct().toList();
        if (!known.containsAll(chosen)) {
            throw Values.expected("none, or some of " + String.join(", ", known), text);
        }
        return chosen;
    }
}
