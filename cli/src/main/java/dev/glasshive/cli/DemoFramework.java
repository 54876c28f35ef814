package dev.glasshive.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.glasshive.common.Json;
import dev.glasshive.common.Threads;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Writer;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The demo's team, which registers its models as any framework would, and stays subscribed. */
record DemoFramework(HttpClient client, String opsUrl, Optional<String> token) {
    private static final Logger LOG = LoggerFactory.getLogger(DemoFramework.class);

    private record Subscribe(String name, int failoverTimeoutSeconds) {}

    /**
     * If the server refuses changes, the demo goes on without the team's models: the list is emptied, so they get no
     * traffic.
     */
    void register(List<DemoRepository.Model> models) throws IOException, InterruptedException {
        if (models.isEmpty()) {
            return;
        }
        // With a failover timeout of 0, the framework leaves nothing behind in a --state that outlasts the demo.
        HttpResponse<InputStream> stream =
                post(Map.of("type", "SUBSCRIBE", "subscribe", new Subscribe(DemoRepository.TEAM, 0)), "none");
        BufferedReader events = new BufferedReader(new InputStreamReader(stream.body(), UTF_8));
        JsonNode first = new ObjectMapper().readTree(Objects.requireNonNullElse(events.readLine(), "{}"));
        if (stream.statusCode() != 200) {
            LOG.warn(
                    "the demo goes without the {} models of its framework: {}",
                    models.size(),
                    first.path("error").asText());
            models.clear();
            return;
        }
        for (DemoRepository.Model model : models) {
            HttpResponse<InputStream> reply = post(
                    Map.of(
                            "type",
                            "REGISTER_MODEL",
                            "framework_id",
                            first.at("/subscribed/framework_id").asText(),
                            "register_model",
                            Map.of("name", model.name(), "path", DemoRepository.TEAMS_FILE)),
                    stream.headers().firstValue("Glasshive-Stream-Id").orElseThrow());
            try (InputStream body = reply.body()) {
                String answer = new String(body.readAllBytes(), UTF_8);
                if (reply.statusCode() != 202) {
                    throw new IOException("the demo cannot register " + model.name() + ": " + answer);
                }
            }
        }
        Threads.named("demo-events").newThread(() -> discard(events)).start();
    }

    private static void discard(BufferedReader events) {
        try (events) {
            events.transferTo(Writer.nullWriter());
        } catch (IOException e) {
            LOG.debug("the demo's stream has ended", e);
        }
    }

    private HttpResponse<InputStream> post(Map<String, Object> call, String streamId)
            throws IOException, InterruptedException {
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(opsUrl + "/api/v1/frameworks"))
                .header("Glasshive-Stream-Id", streamId)
                .POST(HttpRequest.BodyPublishers.ofByteArray(Json.bytes(Json.of(call))));
        token.ifPresent(secret -> request.header("Authorization", "Bearer " + secret));
        return client.send(request.build(), HttpResponse.BodyHandlers.ofInputStream());
    }
}
