package dev.glasshive.cli.bench;

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/**
 * Reads a Glasshive server's own count of its requests, by outcome.
 *
 * @param required whether failing to read them is an error; false if the address was guessed
 */
public record ServerCounts(URI opsUrl, @Nullable SSLContext tls, boolean required) {
    private static final Pattern SAMPLE = Pattern.compile("(?m)^glasshive_requests_total\\{outcome=\"(\\w+)\"} (\\S+)");
    private static final Duration TIMEOUT = Duration.ofSeconds(30);

    Optional<Map<String, Long>> read() throws IOException, InterruptedException {
        HttpClient.Builder client =
                HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).connectTimeout(TIMEOUT);
        Map<String, Long> counts = new TreeMap<>();
        String problem = "it has no glasshive_requests_total";
        try {
            String scrape = (tls == null ? client : client.sslContext(tls))
                    .build()
                    .send(
                            HttpRequest.newBuilder(URI.create(opsUrl + "/metrics"))
                                    .timeout(TIMEOUT)
                                    .build(),
                            HttpResponse.BodyHandlers.ofString())
                    .body();
            SAMPLE.matcher(scrape)
                    .results()
                    .forEach(sample -> counts.put(sample.group(1), (long) Double.parseDouble(sample.group(2))));
        } catch (IOException e) {
            problem = Objects.requireNonNullElse(e.getMessage(), "the connection failed");
        }
        if (counts.isEmpty() && required) {
            throw new IOException("the counts cannot be read at " + opsUrl + " (--ops-url): " + problem);
        }
        return counts.isEmpty() ? Optional.empty() : Optional.of(counts);
    }

    /** The counts that have risen. Empty if the server has died meanwhile, so that the report is still printed. */
    Optional<Map<String, Long>> since(Map<String, Long> before) throws IOException, InterruptedException {
        Optional<Map<String, Long>> now = new ServerCounts(opsUrl, tls, false).read();
        now.ifPresent(counts -> {
            counts.replaceAll((outcome, count) -> count - before.getOrDefault(outcome, 0L));
            counts.values().removeIf(count -> count == 0);
        });
        return now;
    }
}
