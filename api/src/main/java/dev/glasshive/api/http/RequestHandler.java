package dev.glasshive.api.http;

import dev.glasshive.core.request.Refusal;
import io.netty.buffer.ByteBuf;

/** Receives one request's body, on its event loop, until the request has been answered. */
public interface RequestHandler {
    /** Makes the handler of a request, as soon as the request's head has arrived. */
    interface Factory {
        RequestHandler open(HttpExchange exchange);
    }

    /** The buffer is released after the call. */
    void content(ByteBuf part);

    void bodyEnded();

    /** Reports that the connection closed or the body is unreadable. The handler must still respond, to be counted. */
    void broken(Refusal why);
}
