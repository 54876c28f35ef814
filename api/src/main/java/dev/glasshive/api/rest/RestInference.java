package dev.glasshive.api.rest;

import static java.util.Objects.requireNonNull;

import dev.glasshive.api.http.ContentCoding;
import dev.glasshive.api.http.HttpExchange;
import dev.glasshive.api.http.Reply;
import dev.glasshive.api.http.RequestHandler;
import dev.glasshive.api.security.Caller;
import dev.glasshive.api.service.InferenceService;
import dev.glasshive.common.Json;
import dev.glasshive.common.SettingsException;
import dev.glasshive.common.Text;
import dev.glasshive.common.Values;
import dev.glasshive.core.model.catalog.ModelVersion;
import dev.glasshive.core.model.routing.ModelAddress;
import dev.glasshive.core.observe.history.CompletedRequest;
import dev.glasshive.core.observe.metrics.RequestIds;
import dev.glasshive.core.request.BufferBudget;
import dev.glasshive.core.request.Call;
import dev.glasshive.core.request.Contract;
import dev.glasshive.core.request.Exchange;
import dev.glasshive.core.request.Payload;
import dev.glasshive.core.request.Refusal;
import dev.glasshive.core.request.RequestBuilder;
import dev.glasshive.inference.Tensor;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.util.AsciiString;
import java.io.ByteArrayInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.SocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** One inference request over HTTP. */
final class RestInference implements Exchange, RequestHandler {
    /** The binary extension's header, which gives the length of the JSON in a request or a reply. */
    static final String JSON_LENGTH = "Inference-Header-Content-Length";

    /** Compressing a reply that is shorter than this would make it longer. */
    private static final int MIN_COMPRESSED_BYTES = 128;

    /** A request that is refused before it is decoded may end on any thread, so only this much is searched for its id. */
    private static final int MAX_SEARCHED_BYTES = 16 * 1024;

    private static final int NOT_PARSED = Integer.MIN_VALUE;

    // Netty finds a header faster by an AsciiString than by a String.
    private static final AsciiString JSON_LENGTH_NAME = AsciiString.cached(JSON_LENGTH);
    private static final AsciiString TRACE_NAME = AsciiString.cached(RequestIds.TRACE_HEADER);
    private static final AsciiString ID_NAME = AsciiString.cached(RequestIds.ID_HEADER);

    private final InferenceService service;
    private final HttpExchange http;
    private final Call call;

    /** The model that a request of the V1 protocol names; null for V2. */
    private final @Nullable String v1Model;

    /** The array that holds what has arrived of an uncompressed body, until that is decoded. */
    private volatile byte @Nullable [] undecoded;

    // These fields need no lock: one step of the call sets each, and the call hands over to the next step safely.
    private @Nullable String headerId;
    private @Nullable ModelAddress address;
    private @Nullable ModelVersion model;
    private ContentCoding bodyCoding = ContentCoding.IDENTITY;
    private @Nullable Payload body;
    private int jsonLength = NOT_PARSED;
    private @Nullable Contract contract;
    private @Nullable ReplyOptions options;

    private RestInference(InferenceService service, HttpExchange http, @Nullable String v1Model) {
        this.v1Model = v1Model;
        this.service = service;
        this.http = http;
        this.call = service.calls().begin(this);
    }

    /** Begins the call, and refuses it at once if its head alone shows that it must fail. */
    static RequestHandler begin(InferenceService service, HttpExchange http, @Nullable String v1Model) {
        RestInference inference = new RestInference(service, http, v1Model);
        inference.call.attempt(inference::readHead);
        return inference;
    }

    @Override
    public void content(ByteBuf part) {
        call.attempt(() -> {
            Payload received = requireNonNull(body);
            part.readBytes(received.extend(part.readableBytes()));
            if (bodyCoding == ContentCoding.IDENTITY) {
                undecoded = received.array();
            }
            if (received.size() != http.contentLength()) {
                call.lease().awaitClient(call::fail);
            }
        });
    }

    @Override
    public void bodyEnded() {
        call.lease().stopAwaitingClient();
        call.attempt(() -> service.router()
                .submit(call, requireNonNull(address), requireNonNull(model), answering -> model = answering));
    }

    @Override
    public void broken(Refusal why) {
        call.fail(why);
    }

    @Override
    public Executor home() {
        return http.loop();
    }

    @Override
    public @Nullable SocketAddress caller() {
        return http.caller();
    }

    @Override
    public long decodingWork() {
        Payload received = requireNonNull(body);
        return bodyCoding == ContentCoding.IDENTITY
                ? RequestReader.workFor(received, jsonLength(received))
                : Long.MAX_VALUE;
    }

    @Override
    public void decode(RequestBuilder request) {
        Payload plain = inflate(requireNonNull(body));
        body = null;
        undecoded = null;
        call.recordRequestSize(plain.size());
        contract = request.contract();
        // Reading JSON overwrites it, so the copy comes first.
        byte[] copy = call.wantsBody(plain.size()) ? Arrays.copyOf(plain.array(), plain.size()) : null;
        options = read(plain, request);
        if (headerId != null && (options.id == null || options.id.isEmpty())) {
            options.id = RequestBuilder.checkId(headerId);
            request.setId(options.id);
        }
        call.ids().setRequestId(options.id);
        int length = jsonLength;
        if (copy != null) {
            boolean isV1 = v1Model != null;
            call.keepBody((shadow, lease) -> readAs(isV1, Payload.of(copy, lease), length, shadow, lease), copy.length);
        }
        // Binary tensors are views of the body; JSON has been copied out of it. A copy takes over the body's room.
        if (length == RequestReader.ALL_JSON && copy == null) {
            plain.discard();
        }
    }

    @Override
    public void answer(List<Tensor> outputs, Map<String, Object> parameters) throws IOException {
        BufferBudget.Lease lease = service.calls().budget().lease();
        boolean sent = false;
        try {
            sent = encodeAndSend(outputs, parameters, lease);
        } finally {
            if (!sent) {
                lease.close();
            }
        }
    }

    @Override
    public CompletedRequest.ServerSpan serverSpan(@Nullable Refusal refusal) {
        String route = v1Model != null
                ? "/v1/models/{name}:predict"
                : http.variable("{version}").isEmpty()
                        ? "/v2/models/{name}/infer"
                        : "/v2/models/{name}/versions/{version}/infer";
        long status = refusal == null ? 200 : Reply.statusOf(refusal);
        return new CompletedRequest.ServerSpan(
                "POST " + route,
                Map.of(
                        "http.request.method",
                        "POST",
                        "http.route",
                        route,
                        "http.response.status_code",
                        status,
                        "url.scheme",
                        service.settings().access().tlsCert().isPresent() ? "https" : "http",
                        "url.path",
                        Text.printable(http.uri().replaceFirst("\\?.*", ""))),
                status >= 500);
    }

    @Override
    public void findId() {
        byte[] received = undecoded;
        // A body without JSON is a tensor, whatever it looks like.
        if (received != null && !"0".equals(http.header(JSON_LENGTH_NAME))) {
            // Where the array is longer than the body, its zeros end the search as a fault in the JSON would.
            call.ids().setRequestId(IdScanner.find(received, Math.min(received.length, MAX_SEARCHED_BYTES)));
        }
    }

    @Override
    public void refuse(Refusal refusal) {
        http.respond(Reply.of(refusal).withHeader(InferenceService.OUTCOME_HEADER, Text.lowerCase(refusal.outcome())));
    }

    private void readHead() {
        call.ids().setTraceParent(http.header(TRACE_NAME));
        headerId = http.textHeader(ID_NAME);
        call.ids().setRequestId(headerId);
        Caller sender = service.access().callerOf(http.header(HttpHeaderNames.AUTHORIZATION));
        call.ids().setCallerName(sender.name());
        sender.checkKey();
        address = v1Model == null ? AddressHeaders.read(http) : AddressHeaders.read(http, v1Model, "");
        model = service.route(call, sender, address);
        bodyCoding = ContentCoding.ofBody(http.header(HttpHeaderNames.CONTENT_ENCODING));
        body = new Payload(call.lease(), service.maxRequestSize(), http.contentLength());
        call.lease().chargeTo(model.buffers());
        call.lease().checkRoomFor(http.contentLength());
    }

    private ReplyOptions read(Payload plain, RequestBuilder request) {
        int length = jsonLength(plain);
        try {
            return readAs(v1Model != null, plain, length, request, call.lease());
        } catch (Refusal refusal) {
            // The id may come after the fault. This thread was chosen for reading all of the JSON, so it can search it
            // all.
            call.ids()
                    .setRequestId(
                            IdScanner.find(plain.array(), length == RequestReader.ALL_JSON ? plain.size() : length));
            throw refusal;
        }
    }

    private static ReplyOptions readAs(
            boolean isV1, Payload plain, int length, RequestBuilder request, BufferBudget.Lease lease) {
        return isV1 ? V1RequestReader.read(plain, request, lease) : RequestReader.read(plain, length, request);
    }

    /** Parses the binary extension's header once. Its upper bound is the size of the body after inflating. */
    private int jsonLength(Payload plain) {
        if (jsonLength == NOT_PARSED) {
            String header = v1Model == null ? http.header(JSON_LENGTH_NAME) : null;
            try {
                jsonLength = header == null ? RequestReader.ALL_JSON : Values.integer(header, 0, plain.size());
            } catch (SettingsException e) {
                throw Refusal.invalid(JSON_LENGTH + ": " + e.getMessage());
            }
        }
        return jsonLength;
    }

    private Payload inflate(Payload received) {
        if (bodyCoding == ContentCoding.IDENTITY) {
            return received;
        }
        Payload plain = new Payload(call.lease(), service.maxRequestSize(), 0);
        try (InputStream in = bodyCoding.inflating(new ByteArrayInputStream(received.array(), 0, received.size()))) {
            plain.readFrom(in);
        } catch (IOException e) {
            String problem = e instanceof EOFException ? "it is cut short" : e.getMessage();
            throw Refusal.invalid("the body is not valid " + Text.lowerCase(bodyCoding) + ": " + problem);
        }
        received.discard();
        return plain;
    }

    /**
     * Returns whether the reply was sent. The lease holds the reply's share of the budget until it has been written.
     */
    private boolean encodeAndSend(List<Tensor> outputs, Map<String, Object> parameters, BufferBudget.Lease lease)
            throws IOException {
        ReplyOptions asked = requireNonNull(options);
        Payload json = new Payload(call.lease());
        Json.write(
                json,
                v1Model == null
                        ? new ReplyWriter(
                                requireNonNull(model).source(), requireNonNull(contract), asked, outputs, parameters)
                        : new V1ReplyWriter(outputs));
        List<ByteBuffer> parts = new ArrayList<>(List.of(json.view()));
        long binaryBytes = 0;
        for (Tensor output : outputs) {
            if (asked.isBinary(output.name())) {
                parts.add(output.data());
                binaryBytes += output.byteSize();
            }
        }
        call.lease().moveTo(lease, json.array().length + binaryBytes);
        long size = json.size() + binaryBytes;
        ContentCoding coding = size < MIN_COMPRESSED_BYTES
                ? ContentCoding.IDENTITY
                : ContentCoding.accepted(http.header(HttpHeaderNames.ACCEPT_ENCODING));
        ByteBuf content = compress(parts, coding, lease);
        Reply reply = parts.size() == 1
                ? new Reply(200, HttpHeaderValues.APPLICATION_JSON, content, List.of())
                : new Reply(
                        200,
                        HttpHeaderValues.APPLICATION_OCTET_STREAM,
                        content,
                        List.of(JSON_LENGTH, "" + json.size()));
        if (!call.succeed(size)) {
            return false;
        }
        http.respond(coding.label(reply), lease::close);
        lease.awaitClient(why -> http.dropConnection());
        return true;
    }

    private static ByteBuf compress(List<ByteBuffer> parts, ContentCoding coding, BufferBudget.Lease lease)
            throws IOException {
        // Netty keeps the byte order of a buffer that it wraps, and its own buffers are big-endian.
        parts.forEach(part -> part.order(ByteOrder.BIG_ENDIAN));
        ByteBuf plain = Unpooled.wrappedBuffer(parts.toArray(new ByteBuffer[0]));
        if (coding == ContentCoding.IDENTITY) {
            return plain;
        }
        Payload packed = new Payload(lease);
        try (OutputStream out = coding.deflating(packed)) {
            plain.readBytes(out, plain.readableBytes());
        } finally {
            plain.release();
        }
        lease.resize(packed.array().length);
        return Unpooled.wrappedBuffer(packed.view());
    }
}
