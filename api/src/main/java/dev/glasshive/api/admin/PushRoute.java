package dev.glasshive.api.admin;

import static io.netty.handler.codec.http.HttpMethod.PUT;

import dev.glasshive.api.http.HttpExchange;
import dev.glasshive.api.http.Reply;
import dev.glasshive.api.http.RequestHandler;
import dev.glasshive.api.http.RouteTable;
import dev.glasshive.api.http.SmallRequest;
import dev.glasshive.api.security.AccessPolicy;
import dev.glasshive.common.Json;
import dev.glasshive.common.Values;
import dev.glasshive.common.Watchdog;
import dev.glasshive.core.config.ConnectionSettings;
import dev.glasshive.core.model.push.Pushes;
import dev.glasshive.core.model.push.Upload;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.time.Timers;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import java.util.Optional;
import java.util.concurrent.Executor;

/** The route that takes a new version of a model. {@code pushes} is empty unless the server is writable. */
public record PushRoute(
        Optional<Pushes> pushes, AccessPolicy access, ConnectionSettings limits, Timers timers, Executor background) {
    /** While more than this waits for the disk, no more of the body is read. */
    private static final int MAX_UNWRITTEN_BYTES = 1 << 20;

    void addTo(RouteTable routes) {
        routes.at("/api/v1/models/{name}/versions/{version}").on(PUT, this::open);
    }

    private RequestHandler open(HttpExchange exchange) {
        try {
            Pushes open = pushes.orElseThrow(() ->
                    Refusal.forbidden("this server writes nothing into its repository; start it with --writable"));
            QueryParameters parameters = new QueryParameters(exchange, "file", "check");
            // The access policy has passed the request, so if the server has a token, the caller has shown it.
            Pushes.Request request = new Pushes.Request(
                    exchange.variable("{name}"),
                    exchange.variable("{version}"),
                    parameters.get("file", text -> text),
                    access.hasToken());
            Optional<Long> size = parameters.get("check", text -> text.equals("0") ? 0 : Values.size(text, 1L << 50));
            if (size.isPresent()) {
                open.check(request, size.get());
                return SmallRequest.answered(exchange, Reply::empty);
            }
            return new Receiver(this, exchange, open.begin(request, exchange.contentLength()));
        } catch (Refusal refusal) {
            return SmallRequest.answered(exchange, () -> Reply.of(refusal));
        }
    }

    /** Hands the body to the upload, no faster than the disk takes it. Only the connection's event loop uses it. */
    private static final class Receiver implements RequestHandler {
        private final HttpExchange exchange;
        private final Upload upload;
        private final Executor background;
        private final Watchdog silence;
        private int unwritten;
        private boolean hasEnded;

        Receiver(PushRoute route, HttpExchange exchange, Upload upload) {
            this.exchange = exchange;
            this.upload = upload;
            this.background = route.background;
            Refusal tooSlow =
                    Refusal.tooSlow("no more of the body arrived within " + route.limits.describeClientTimeout());
            this.silence = new Watchdog(
                    route.timers,
                    route.limits.clientTimeout(),
                    () -> exchange.loop().execute(() -> broken(tooSlow)));
            silence.start();
        }

        @Override
        public void content(ByteBuf part) {
            int size = part.readableBytes();
            count(size);
            upload.write(ByteBufUtil.getBytes(part))
                    .whenCompleteAsync(
                            (done, failure) -> {
                                count(-size);
                                if (failure != null) {
                                    broken(Refusal.of(failure));
                                }
                            },
                            exchange.loop());
        }

        @Override
        public void bodyEnded() {
            end();
            upload.finish()
                    .thenApplyAsync(receipt -> Reply.json(201, Json.of(receipt)), background)
                    .whenComplete((reply, failure) ->
                            exchange.respond(failure == null ? reply : Reply.of(Refusal.of(failure))));
        }

        @Override
        public void broken(Refusal why) {
            end();
            upload.abort();
            exchange.respond(Reply.of(why));
        }

        private void count(int bytes) {
            unwritten += bytes;
            if (!hasEnded) {
                boolean waitsForDisk = unwritten > MAX_UNWRITTEN_BYTES;
                exchange.setReading(!waitsForDisk);
                silence.stop();
                if (!waitsForDisk) {
                    silence.start();
                }
            }
        }

        private void end() {
            if (!hasEnded) {
                hasEnded = true;
                silence.end();
                exchange.setReading(true);
            }
        }
    }
}
