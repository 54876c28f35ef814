package dev.glasshive.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/** A client of one HTTP port on loopback: the JDK's, with its defaults, so it offers an h2c upgrade. */
public final class Rest {
    private static final HttpClient CLIENT = HttpClient.newHttpClient();

    /** Strict: it refuses a bare NaN. */
    private static final ObjectMapper JSON = new ObjectMapper();

    private final int port;

    public Rest(int port) {
        this.port = port;
    }

    /** An HTTP reply. */
    public record Reply(HttpResponse<byte[]> response) {
        public int status() {
            return response.statusCode();
        }

        public byte[] body() {
            return response.body();
        }

        public String text() {
            return new String(body(), UTF_8);
        }

        public String header(String name) {
            return response.headers().firstValue(name).orElse("");
        }

        public JsonNode json() {
            return parse(text());
        }

        /** The first output's data, as JSON text; or the whole reply if it has none. */
        public String data() {
            return status() == 200 ? json().at("/outputs/0/data").toString() : status() + " " + text();
        }

        public String error() {
            return json().path("error").asText();
        }
    }

    public static JsonNode parse(String json) {
        try {
            return JSON.readTree(json);
        } catch (JsonProcessingException e) {
            throw new AssertionError("not JSON: " + json, e);
        }
    }

    /** JSON written with single quotes, which are easier to read in Java. */
    public static String json(String text) {
        return text.replace('\'', '"');
    }

    /** A request body with the one input {@code x}. */
    public static String input(Object type, String shape, String data) {
        return json("{'inputs':[{'name':'x','datatype':'" + type + "','shape':" + shape + ",'data':" + data + "}]}");
    }

    public Reply get(String path, String... headers) {
        return send(request(path, headers).GET()).join();
    }

    public Reply post(String path, String body, String... headers) {
        return post(path, body.getBytes(UTF_8), headers);
    }

    public Reply post(String path, byte[] body, String... headers) {
        return send(request(path, headers).POST(HttpRequest.BodyPublishers.ofByteArray(body)))
                .join();
    }

    public Reply send(String method, String path, String body) {
        return send(request(path).method(method, HttpRequest.BodyPublishers.ofString(body)))
                .join();
    }

    public Reply infer(String model, String body) {
        return inferLater(model, body).join();
    }

    public CompletableFuture<Reply> inferLater(String model, String body) {
        return send(request("/v2/models/" + model + "/infer").POST(HttpRequest.BodyPublishers.ofString(body)));
    }

    public Scrape scrape() {
        return Scrape.parse(get("/metrics").text());
    }

    public HttpRequest.Builder request(String path, String... headers) {
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path))
                .timeout(Duration.ofSeconds(60));
        return headers.length == 0 ? request : request.headers(headers);
    }

    public CompletableFuture<Reply> send(HttpRequest.Builder request) {
        return CLIENT.sendAsync(request.build(), HttpResponse.BodyHandlers.ofByteArray())
                .thenApply(Reply::new);
    }
}
