package dev.glasshive.cli.bench;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.glasshive.api.rest.JsonTensorWriter;
import dev.glasshive.common.Json;
import dev.glasshive.inference.Tensor;
import dev.glasshive.rpc.Transport;
import io.netty.channel.EventLoop;
import java.io.IOException;
import java.net.URI;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Function;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/** A server over REST, with tensors in JSON. */
public final class RestTarget implements Target {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final Map<Integer, String> OUTCOMES = Map.of(
            400, "invalid", 413, "invalid", 422, "invalid", 404, "not_found", 500, "runtime_error", 504, "deadline");

    private final URI server;
    private final Function<EventLoop, HttpLink> links;
    private final EventLoop controlLoop;
    private final HttpLink control;

    @SuppressWarnings("ArrayRecordComponent")
    private record JsonBody(byte[] bytes) implements Body {}

    public RestTarget(
            URI server,
            @Nullable SSLContext tls,
            Optional<String> authorization,
            Transport transport,
            Duration timeout) {
        this.server = server;
        this.links = loop -> new HttpLink(server, tls, authorization, transport, loop, timeout);
        this.controlLoop = transport.loops().next();
        this.control = links.apply(controlLoop);
    }

    @Override
    public String serverName() throws IOException {
        return ask("/v2", null).path("name").asText();
    }

    @Override
    public List<String> readyModels() throws IOException {
        return ask("/v2/repository/index", "{\"ready\":true}".getBytes(UTF_8)).findValuesAsText("name");
    }

    @Override
    public List<Input> inputsOf(String model) throws IOException {
        return ask(pathOf(model), null)
                .path("inputs")
                .valueStream()
                .map(input -> new Input(
                        input.path("name").asText(),
                        input.path("datatype").asText(),
                        input.path("shape").valueStream().map(JsonNode::asLong).toList()))
                .toList();
    }

    @Override
    public Body encode(List<Tensor> tensors) {
        return new JsonBody(Json.bytes(Json.object(json -> {
            json.writeArrayFieldStart("inputs");
            for (Tensor tensor : tensors) {
                json.writeStartObject();
                json.writeStringField("name", tensor.name());
                json.writeStringField("datatype", tensor.type().name());
                Json.field(json, "shape", out -> out.writeArray(tensor.shape(), 0, tensor.rank()));
                Json.field(json, "data", out -> JsonTensorWriter.write(out, tensor));
                json.writeEndObject();
            }
            json.writeEndArray();
        })));
    }

    @Override
    public Lane open(EventLoop loop) {
        HttpLink link = links.apply(loop);
        return (model, body) -> link.send(pathOf(model) + "/infer", ((JsonBody) body).bytes, false)
                .handle((answer, failure) -> {
                    if (failure != null) {
                        return new Result(Result.NO_REPLY, describe(failure));
                    }
                    return answer.status() == 200
                            ? Result.OK
                            : new Result(
                                    Objects.requireNonNullElse(
                                            answer.outcome(),
                                            OUTCOMES.getOrDefault(answer.status(), "http_" + answer.status())),
                                    errorOf(answer));
                });
    }

    /** The connections close with their event loops. */
    @Override
    public void close() {}

    private JsonNode ask(String path, byte @Nullable [] body) throws IOException {
        HttpLink.Answer answer;
        try {
            answer = CompletableFuture.completedFuture(path)
                    .thenComposeAsync(same -> control.send(path, body, true), controlLoop)
                    .join();
        } catch (CompletionException e) {
            throw new IOException("no server answers at " + server + " (--url): " + describe(e), e);
        }
        if (answer.status() != 200) {
            throw new IOException(server + path + " answered " + answer.status() + ": " + errorOf(answer)
                    + (answer.status() == 401 ? KEY_HINT : ""));
        }
        try {
            return JSON.readTree(answer.body());
        } catch (JsonProcessingException e) {
            throw new IOException(server + path + " did not answer in JSON", e);
        }
    }

    private static String errorOf(HttpLink.Answer answer) {
        String text = new String(answer.body(), UTF_8);
        try {
            return JSON.readTree(text).path("error").asText(text);
        } catch (JsonProcessingException e) {
            return text;
        }
    }

    private static String describe(Throwable failure) {
        Throwable cause =
                failure instanceof CompletionException && failure.getCause() != null ? failure.getCause() : failure;
        return Objects.requireNonNullElse(cause.getMessage(), cause.toString());
    }

    private static String pathOf(String model) {
        return "/v2/models/" + URLEncoder.encode(model, UTF_8).replace("+", "%20");
    }
}
