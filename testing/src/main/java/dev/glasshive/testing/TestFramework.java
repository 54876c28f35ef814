package dev.glasshive.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;

/** A framework on a real connection, which keeps what it reads. Its JSON is written with single quotes. */
public final class TestFramework implements AutoCloseable {
    public static final String PATH = "/api/v1/frameworks";
    private static final HttpClient CLIENT =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    public final List<JsonNode> events = new CopyOnWriteArrayList<>();
    public final CompletableFuture<Boolean> ended = new CompletableFuture<>();
    public final String id;
    public final String secret;
    public final String streamId;

    private final Rest ops;
    private final InputStream stream;

    public TestFramework(Rest ops, String fields) {
        this.ops = ops;
        HttpResponse<InputStream> response = CLIENT.sendAsync(
                        ops.request(PATH)
                                .POST(HttpRequest.BodyPublishers.ofString(subscription(fields)))
                                .build(),
                        HttpResponse.BodyHandlers.ofInputStream())
                .join();
        if (response.statusCode() != 200) {
            throw new AssertionError("the subscription got " + response.statusCode());
        }
        stream = response.body();
        streamId = response.headers().firstValue("Glasshive-Stream-Id").orElseThrow();
        new Thread(this::read).start();
        JsonNode first = Await.until(() -> events, all -> !all.isEmpty()).get(0);
        id = first.at("/subscribed/framework_id").asText();
        secret = first.at("/subscribed/secret").asText();
    }

    public static String subscription(String fields) {
        return Rest.json("{'subscribe':{" + fields + "},'type':'SUBSCRIBE'}");
    }

    /** The fields with which it comes back. */
    public String identity() {
        return "'id':'" + id + "','secret':'" + secret + "'";
    }

    public Rest.Reply call(String type, String fields) {
        return callAt(ops, type, fields);
    }

    public Rest.Reply callAt(Rest node, String type, String fields) {
        return post(
                node,
                "{'type':'" + type + "','framework_id':'" + id + "','" + type.toLowerCase(Locale.ROOT) + "':{" + fields
                        + "}}");
    }

    public Rest.Reply post(String body) {
        return post(ops, body);
    }

    private Rest.Reply post(Rest node, String body) {
        return node.post(PATH, Rest.json(body), "Glasshive-Stream-Id", streamId);
    }

    public void must(String type, String fields) {
        Rest.Reply reply = call(type, fields);
        if (reply.status() != 202) {
            throw new AssertionError(type + " got " + reply.status() + " " + reply.text());
        }
    }

    public void register(String name, String path) {
        must("REGISTER_MODEL", "'name':'" + name + "','path':'" + path + "'");
    }

    /** Each event as its type, and its name and state if it has them. */
    public List<String> summaries() {
        return events.stream().map(TestFramework::summary).toList();
    }

    /** The body of the first event with this summary. */
    public JsonNode await(String summary) {
        return body(events.get(
                Await.until(this::summaries, all -> all.contains(summary)).indexOf(summary)));
    }

    public String lastCursor() {
        return events.stream()
                .map(event -> event.findValue(event.has("sequence") ? "sequence" : "after"))
                .filter(Objects::nonNull)
                .reduce((a, b) -> b)
                .orElseThrow()
                .asText();
    }

    public static String summary(JsonNode event) {
        return String.join(
                        " ",
                        event.path("type").asText(),
                        body(event).path("name").asText(),
                        body(event).path("state").asText())
                .strip();
    }

    @Override
    public void close() {
        try {
            stream.close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static JsonNode body(JsonNode event) {
        return event.path(event.path("type").asText().toLowerCase(Locale.ROOT));
    }

    private void read() {
        try {
            new BufferedReader(new InputStreamReader(stream, UTF_8))
                    .lines()
                    .map(Rest::parse)
                    .forEach(events::add);
            ended.complete(true);
        } catch (UncheckedIOException e) {
            ended.complete(false);
        }
    }
}
