package dev.glasshive.api.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.glasshive.common.Text;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.tenant.event.EventSink;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.QueryStringDecoder;
import java.net.SocketAddress;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One request on a connection, and the means to answer it. */
public final class HttpExchange {
    private final HttpConnection connection;
    private final HttpRequest head;

    // Only the event loop uses the fields below.
    private List<String> pattern = List.of();
    private List<String> segments = List.of();
    String routeLabel = Route.OTHER;
    boolean received;
    boolean responded;
    boolean written;
    boolean keepAlive;
    boolean streamed;
    long startNanos;

    /** The size of the request's head, and of its body unless an inference call is charged for that. */
    long heldBytes;
    /** Header names and values, alternating. They must be set before the reply is handed over. */
    List<String> replyHeaders = List.of();

    HttpExchange(HttpConnection connection, HttpRequest head) {
        this.connection = connection;
        this.head = head;
        this.keepAlive = HttpUtil.isKeepAlive(head);
        this.heldBytes = bytesOf(head);
    }

    /** Returns whether the request has this method. HEAD counts as GET, and its reply is sent without the body. */
    public boolean is(HttpMethod method) {
        return head.method().equals(method)
                || (method.equals(HttpMethod.GET) && head.method().equals(HttpMethod.HEAD));
    }

    /** The path and the query. A client that takes the server for a proxy sends a scheme and a host in front of them. */
    public String uri() {
        String target = head.uri();
        return target.startsWith("/") ? target : target.replaceFirst("(?i)^https?://[^/?]*/?", "/");
    }

    /** Returns the decoded segment that matched a variable such as "{name}", or "" if the path has none. */
    public String variable(String name) {
        int index = pattern.indexOf(name);
        return index < 0 ? "" : segments.get(index);
    }

    public @Nullable String header(CharSequence name) {
        return head.headers().get(name);
    }

    /** Returns a header's bytes read as UTF-8, or null if it is missing or empty. */
    public @Nullable String textHeader(CharSequence name) {
        String bytes = header(name);
        return bytes == null || bytes.isEmpty() ? null : new String(bytes.getBytes(StandardCharsets.ISO_8859_1), UTF_8);
    }

    public List<String> headers(CharSequence name) {
        return head.headers().getAll(name);
    }

    /** Returns the query's parameters. It refuses any that is repeated or is not one of the {@code known}. */
    public Map<String, String> query(List<String> known) {
        Map<String, List<String>> given;
        try {
            given = new QueryStringDecoder(head.uri()).parameters();
        } catch (IllegalArgumentException e) {
            throw Refusal.invalid("the query cannot be decoded: " + e.getMessage());
        }
        Map<String, String> query = new HashMap<>();
        given.forEach((name, values) -> {
            if (!known.contains(name) || values.size() > 1) {
                throw Refusal.invalid("the parameter " + Text.quote(name)
                        + " is unknown or repeated; the parameters are " + String.join(", ", known));
            }
            query.put(name, values.get(0));
        });
        return query;
    }

    /** Adds a header to whichever reply the request gets. The value is not escaped, so it must be safe in a header. */
    public void addReplyHeader(CharSequence name, String value) {
        replyHeaders = Stream.concat(replyHeaders.stream(), Stream.of(name.toString(), value))
                .toList();
    }

    /** Answers with 200 and a streamed body. Call this from any thread, once the request has been read. */
    public EventSink stream(String contentType) {
        return connection.stream(this, contentType);
    }

    /** Returns the declared length of the body, or 0 if it is chunked. */
    public long contentLength() {
        return HttpUtil.getContentLength(head, 0L);
    }

    public @Nullable SocketAddress caller() {
        return connection.caller;
    }

    public Executor loop() {
        return connection.loop();
    }

    /** Stops reading the body, or goes on. Only the event loop calls this. */
    public void setReading(boolean on) {
        connection.setReading(on);
    }

    /** Closes the connection at once, from any thread. */
    public void dropConnection() {
        connection.drop();
    }

    /** Answers, from any thread. Only the first answer counts. */
    public void respond(Reply reply) {
        respond(reply, () -> {});
    }

    /** As {@link #respond(Reply)}; {@code done} runs when the reply has been written, or never will be. */
    public void respond(Reply reply, Runnable done) {
        if (connection.loop().inEventLoop()) {
            connection.send(this, reply, done);
        } else {
            connection.loop().execute(() -> connection.send(this, reply, done));
        }
    }

    static long bytesOf(HttpRequest head) {
        return head.uri().length() + (head.headers() instanceof CountedHeaders counted ? counted.bytes() : 0L);
    }

    /** Returns the path's decoded segments. A trailing slash adds none. */
    List<String> path() {
        String uri = uri();
        int end = uri.indexOf('?') < 0 ? uri.length() : uri.indexOf('?');
        List<String> path = new ArrayList<>();
        for (int from = 1; from < end; ) {
            int slash = uri.indexOf('/', from);
            int to = slash < 0 || slash > end ? end : slash;
            path.add(decode(uri.substring(from, to)));
            from = to + 1;
        }
        return path;
    }

    void bind(List<String> matched, List<String> path) {
        pattern = matched;
        segments = path;
    }

    boolean wantsNoBody() {
        return head.method().equals(HttpMethod.HEAD);
    }

    /** Returns the Connection header's name and value, or nothing if the HTTP version's default applies. */
    List<String> connectionHeader() {
        if (keepAlive && head.protocolVersion().isKeepAliveDefault()) {
            return List.of();
        }
        return List.of("connection", keepAlive ? "keep-alive" : "close");
    }

    HttpRequest head() {
        return head;
    }

    /** Decodes both percent escapes and raw UTF-8 bytes, which curl sends. A plus sign is not a space. */
    private static String decode(String segment) {
        boolean plain = true;
        for (int i = 0; plain && i < segment.length(); i++) {
            plain = segment.charAt(i) != '%' && segment.charAt(i) < 0x80;
        }
        if (plain) {
            return segment;
        }
        try {
            String bytes = URLDecoder.decode(segment.replace("+", "%2B"), StandardCharsets.ISO_8859_1);
            return new String(bytes.getBytes(StandardCharsets.ISO_8859_1), UTF_8);
        } catch (IllegalArgumentException e) {
            // The percent sign starts no escape, so it is part of the name.
            return segment;
        }
    }
}
