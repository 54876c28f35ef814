package dev.glasshive.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.glasshive.common.Text;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.net.ConnectException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.HttpTimeoutException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Predicate;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Option;

/** The options and the requests of a command that is a client of the operations port. */
final class OpsClient {
    private static final Duration TIMEOUT = Duration.ofSeconds(30);
    private static final Duration UPLOAD_TIMEOUT = Duration.ofHours(1);
    private static final ObjectMapper MAPPER = new ObjectMapper();
    private static final int MAX_REPLY_BYTES = 64 << 20;

    @Option(names = "--url", paramLabel = "URL", description = "The operations port. Default: http://127.0.0.1:8082")
    private String url = "http://127.0.0.1:8082";

    @Option(names = "--json", description = "Prints the server's reply as it is.")
    private boolean json;

    @CommandLine.Mixin
    private ClientCredentials credentials = new ClientCredentials();

    private @Nullable HttpClient client;

    /** Prints a reply: as JSON if that was asked for, and otherwise as {@code text} formats it. */
    int show(JsonNode reply, Function<JsonNode, String> text) {
        System.out.print(json ? Text.printable(reply.toString()) + "\n" : text.apply(reply));
        return CommandLine.ExitCode.OK;
    }

    JsonNode get(String path) throws IOException, InterruptedException {
        return send(requestTo(path));
    }

    JsonNode send(String method, String path, JsonNode body) throws IOException, InterruptedException {
        HttpRequest.Builder request = requestTo(path)
                .header("Content-Type", "application/json")
                .method(method, HttpRequest.BodyPublishers.ofString(body.toString()));
        credentials.token().ifPresent(token -> request.header("Authorization", "Bearer " + token));
        return send(request);
    }

    /** Sends a file. The server loads and stores it before it answers, which can take long. */
    JsonNode upload(String path, Path file) throws IOException, InterruptedException {
        HttpRequest.Builder request =
                requestTo(path).timeout(UPLOAD_TIMEOUT).PUT(HttpRequest.BodyPublishers.ofFile(file));
        credentials.token().ifPresent(token -> request.header("Authorization", "Bearer " + token));
        return send(request);
    }

    /** Reads a stream of JSON lines until it ends, or the reader returns false. */
    void forEachLine(String path, Predicate<JsonNode> reader) throws IOException, InterruptedException {
        try (BufferedReader lines = new BufferedReader(new InputStreamReader(open(requestTo(path)), UTF_8))) {
            String line = nextLine(lines);
            while (line != null && reader.test(parse(line.getBytes(UTF_8)))) {
                line = nextLine(lines);
            }
        }
    }

    private @Nullable String nextLine(BufferedReader lines) throws IOException {
        try {
            return lines.readLine();
        } catch (IOException e) {
            throw new IOException("the connection to " + url + " was lost", e);
        }
    }

    boolean wantsJson() {
        return json;
    }

    /** A line that names the nodes whose figures a reply lacks; empty if it has all. */
    static String missingNodes(JsonNode reply) {
        List<String> silent = reply.path("unanswered_nodes")
                .valueStream()
                .map(JsonNode::asText)
                .toList();
        return silent.isEmpty() ? "" : "Without the figures of " + Text.quoteAll(silent) + ", which did not answer.\n";
    }

    private HttpRequest.Builder requestTo(String path) {
        return HttpRequest.newBuilder(URI.create(Urls.parse("--url", url, credentials.wantTls()) + path))
                .timeout(TIMEOUT);
    }

    private JsonNode send(HttpRequest.Builder request) throws IOException, InterruptedException {
        try (InputStream body = open(request)) {
            return parse(body.readNBytes(MAX_REPLY_BYTES));
        }
    }

    /** Sends a request and returns the reply's body, or throws if the reply is an error. */
    private InputStream open(HttpRequest.Builder request) throws IOException, InterruptedException {
        if (client == null) {
            HttpClient.Builder builder =
                    HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).connectTimeout(TIMEOUT);
            client = (credentials.wantTls() ? builder.sslContext(credentials.tls()) : builder).build();
        }
        HttpResponse<InputStream> response;
        try {
            response = client.send(request.build(), HttpResponse.BodyHandlers.ofInputStream());
        } catch (SSLException e) {
            throw new IOException("TLS with " + url + " failed (--tls-ca, --tls-cert): " + e.getMessage(), e);
        } catch (IOException e) {
            if (!(e instanceof ConnectException || e instanceof HttpTimeoutException)) {
                throw new IOException(
                        url
                                + " closed the connection without a reply; it may need https:// in --url, or a certificate (--tls-cert)",
                        e);
            }
            throw new IOException(
                    "no server answers at " + url + " (--url): "
                            + Objects.requireNonNullElse(e.getMessage(), "the connection failed"),
                    e);
        }
        if (response.statusCode() / 100 == 2) {
            return response.body();
        }
        try (InputStream body = response.body()) {
            throw new IOException(url + " answered " + response.statusCode() + ": "
                    + parse(body.readNBytes(MAX_REPLY_BYTES)).path("error").asText("no reason is given"));
        }
    }

    private JsonNode parse(byte[] reply) throws IOException {
        try {
            return MAPPER.readTree(reply);
        } catch (JsonProcessingException e) {
            throw new IOException(
                    url + " (--url) is not the operations port of a Glasshive server: its reply is not JSON", e);
        }
    }
}
