package dev.glasshive.cli;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.glasshive.server.settings.SettingsException;
import dev.glasshive.server.support.Text;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Option;

/** The options and the requests of a command that is a client of the operations port. */
final class OpsClient {
    private static final Duration TIMEOUT = Duration.ofSeconds(30);
    private static final int MAX_REPLY_BYTES = 64 << 20;

    @Option(names = "--url", paramLabel = "URL", description = "The operations port. Default: http://127.0.0.1:8082")
    private String url = "http://127.0.0.1:8082";

    @Option(names = "--json", description = "Prints the server's reply as it is.")
    private boolean json;

    private @Nullable HttpClient client;

    /** Prints a reply: as it is, or as {@code text} puts it. */
    int show(JsonNode reply, Function<JsonNode, String> text) {
        System.out.print(json ? Text.printable(reply.toString()) + "\n" : text.apply(reply));
        return CommandLine.ExitCode.OK;
    }

    JsonNode get(String path) throws IOException, InterruptedException {
        return send(HttpRequest.newBuilder(resolve(path)));
    }

    JsonNode send(String method, String path, JsonNode body) throws IOException, InterruptedException {
        return send(HttpRequest.newBuilder(resolve(path))
                .header("Content-Type", "application/json")
                .method(method, HttpRequest.BodyPublishers.ofString(body.toString())));
    }

    private URI resolve(String path) {
        try {
            URI base = new URI(url.contains("://") ? url : "http://" + url);
            if (base.getHost() != null
                    && base.getScheme().matches("https?")
                    && base.getQuery() == null
                    && base.getFragment() == null) {
                // The server prints the address of its metrics, and people paste that.
                return new URI(base.toString().replaceFirst("(/metrics)?/*$", "") + path);
            }
        } catch (URISyntaxException e) {
            // The message below says all that is needed.
        }
        throw new SettingsException("--url: expected a URL such as http://127.0.0.1:8082, found " + Text.quote(url));
    }

    private JsonNode send(HttpRequest.Builder request) throws IOException, InterruptedException {
        if (client == null) {
            client = HttpClient.newBuilder()
                    .version(HttpClient.Version.HTTP_1_1)
                    .connectTimeout(TIMEOUT)
                    .build();
        }
        HttpResponse<InputStream> response;
        try {
            response = client.send(request.timeout(TIMEOUT).build(), HttpResponse.BodyHandlers.ofInputStream());
        } catch (IOException e) {
            throw new IOException(
                    "no server answers at " + url + " (--url): "
                            + Objects.requireNonNullElse(e.getMessage(), "the connection failed"),
                    e);
        }
        JsonNode reply;
        try (InputStream body = response.body()) {
            reply = new ObjectMapper().readTree(body.readNBytes(MAX_REPLY_BYTES));
        } catch (JsonProcessingException e) {
            throw new IOException(
                    url + " (--url) is not the operations port of a Glasshive server: its reply is not JSON", e);
        }
        if (response.statusCode() / 100 != 2) {
            throw new IOException(url + " answered " + response.statusCode() + ": "
                    + reply.path("error").asText("no reason is given"));
        }
        return reply;
    }
}
