package dev.glasshive.server.grpc;

import static java.util.Objects.requireNonNull;

import dev.glasshive.inference.Signature;
import dev.glasshive.inference.Tensor;
import dev.glasshive.server.catalog.ModelVersion;
import dev.glasshive.server.grpc.wire.ModelInferResponse;
import dev.glasshive.server.request.BufferBudget;
import dev.glasshive.server.request.Call;
import dev.glasshive.server.request.Exchange;
import dev.glasshive.server.request.Payload;
import dev.glasshive.server.request.Refusal;
import dev.glasshive.server.request.RequestBuilder;
import dev.glasshive.server.service.Address;
import dev.glasshive.server.service.InferenceService;
import dev.glasshive.server.support.Text;
import dev.glasshive.server.telemetry.RequestIds;
import io.grpc.Context;
import io.grpc.Deadline;
import io.grpc.Grpc;
import io.grpc.KnownLength;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.Status;
import java.io.IOException;
import java.io.InputStream;
import java.net.SocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One ModelInfer call, from its headers to the end of its stream. */
final class GrpcInference extends ServerCall.Listener<InputStream> implements Exchange {
    /**
     * A client whose deadline passes resets the stream, and that can reach us before our reading of the same deadline
     * passes. A reset this close to it, and in its second half, is counted as the client counts it.
     */
    private static final long DEADLINE_SLACK_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    /** We give up this much before the caller, or a tenth of its time, so that it hears from us where the time went. */
    private static final long HEAD_START_NANOS = TimeUnit.MILLISECONDS.toNanos(30);

    /** How gRPC itself refuses a message, for its compression or its framing. */
    private static final Set<Status.Code> MALFORMED =
            Set.of(Status.Code.UNIMPLEMENTED, Status.Code.INTERNAL, Status.Code.RESOURCE_EXHAUSTED);

    private static final Metadata.Key<String> TRACE_PARENT =
            Metadata.Key.of(RequestIds.TRACE_HEADER, Metadata.ASCII_STRING_MARSHALLER);

    private static final Metadata.Key<String> OUTCOME =
            Metadata.Key.of(InferenceService.OUTCOME_HEADER, Metadata.ASCII_STRING_MARSHALLER);

    private final InferenceService service;
    private final CallTracer tracer;
    private final Call call;
    private final BufferBudget.Lease replyLease;

    /** Null until the handler starts; after that only whoever ends the call uses it. Guarded by this object's lock. */
    private @Nullable ServerCall<InputStream, ModelInferResponse> stream;

    private @Nullable Refusal refusedEarly;
    private volatile @Nullable Deadline callersDeadline;
    private volatile long slackNanos;

    // Each is set by one step and read by later ones, which the call's hand-overs put in order.
    private boolean hasMessage;
    private @Nullable InferRequestReader request;
    private ModelInferResponse.@Nullable Builder reply;
    private @Nullable Signature signature;
    private boolean raw;

    GrpcInference(InferenceService service, CallTracer tracer, Metadata headers) {
        this.service = service;
        this.tracer = tracer;
        this.replyLease = service.calls().budget().lease();
        this.call = service.calls().begin(this);
        call.ids().setTraceParent(headers.get(TRACE_PARENT));
    }

    private void startDeadline(@Nullable Deadline deadline) {
        Optional<Long> left =
                Optional.ofNullable(deadline).map(at -> Math.max(0, at.timeRemaining(TimeUnit.NANOSECONDS)));
        left.ifPresent(nanos -> slackNanos = Math.min(DEADLINE_SLACK_NANOS, nanos / 2));
        callersDeadline = deadline;
        call.startDeadline(left.map(nanos -> Duration.ofNanos(nanos - Math.min(HEAD_START_NANOS, nanos / 10))));
    }

    ServerCall.Listener<InputStream> start(ServerCall<InputStream, ModelInferResponse> started) {
        startDeadline(Context.current().getDeadline());
        Refusal refusal;
        synchronized (this) {
            stream = started;
            refusal = refusedEarly;
        }
        if (refusal == null) {
            started.request(1);
        } else {
            close(started, refusal);
        }
        return this;
    }

    /** gRPC holds a message's bytes until it has them all, so they are paid for as they come. */
    void received(long bytes, long total) {
        call.attempt(() -> {
            if (total > service.maxRequestSize()) {
                throw Payload.overLimit(service.maxRequestSize());
            }
            call.lease().take(bytes);
        });
    }

    void streamClosed(Status status) {
        replyLease.close();
        if (call.hasEnded()) {
            return;
        }
        Deadline deadline = callersDeadline;
        if (deadline != null && deadline.timeRemaining(TimeUnit.NANOSECONDS) <= slackNanos) {
            call.expire();
        } else if (MALFORMED.contains(status.getCode())) {

            tracer.count(status);
            call.fail(Refusal.invalid(String.valueOf(status.getDescription())));
        } else {
            call.fail(Refusal.callerLeft());
        }
    }

    @Override
    public void onMessage(InputStream message) {
        hasMessage = true;
        call.attempt(() -> {
            call.lease().resize(0);
            Payload body = read(message);
            call.recordRequestSize(body.size());
            call.attempt(body.size(), () -> route(new InferRequestReader(body)));
        });
    }

    @Override
    public void onHalfClose() {
        if (!hasMessage) {
            call.fail(Refusal.invalid("the call has no message"));
        }
    }

    @Override
    public Executor home() {
        return Runnable::run;
    }

    @Override
    public @Nullable SocketAddress caller() {
        ServerCall<InputStream, ModelInferResponse> open = stream();
        return open == null ? null : open.getAttributes().get(Grpc.TRANSPORT_ATTR_REMOTE_ADDR);
    }

    @Override
    public long decodingWork() {
        return requireNonNull(request).decodingWork();
    }

    @Override
    public void decode(RequestBuilder builder) {
        InferRequestReader reader = requireNonNull(request);
        request = null;
        signature = builder.signature();
        raw = reader.readTensors(builder);
    }

    @Override
    public void answer(List<Tensor> outputs) {
        ModelInferResponse message = InferReplies.build(requireNonNull(reply), requireNonNull(signature), outputs, raw);
        call.lease().moveTo(replyLease, message.getSerializedSize());
        if (call.succeed(message.getSerializedSize())) {
            tracer.count(Status.OK);
            ServerCall<InputStream, ModelInferResponse> open = requireNonNull(stream());
            open.sendHeaders(new Metadata());
            open.sendMessage(message);
            open.close(Status.OK, new Metadata());
        }
    }

    @Override
    public void refuse(Refusal refusal) {
        tracer.count(Statuses.of(refusal));
        ServerCall<InputStream, ModelInferResponse> open;
        synchronized (this) {
            refusedEarly = refusal;
            open = stream;
        }
        if (open != null) {
            close(open, refusal);
        }
    }

    private synchronized @Nullable ServerCall<InputStream, ModelInferResponse> stream() {
        return stream;
    }

    private static void close(ServerCall<?, ?> stream, Refusal refusal) {
        Metadata trailers = new Metadata();
        trailers.put(OUTCOME, Text.lowerCase(refusal.outcome()));
        stream.close(Statuses.of(refusal), trailers);
    }

    private Payload read(InputStream message) {
        try {
            Payload body = new Payload(
                    call.lease(), service.maxRequestSize(), message instanceof KnownLength ? message.available() : 0);
            body.readFrom(message);
            return body;
        } catch (IOException e) {
            throw Refusal.invalid("the message cannot be inflated: " + e.getMessage());
        }
    }

    private void route(InferRequestReader reader) {
        request = reader;
        call.ids().setRequestId(reader.id());
        Address address = tracer.addressing.address(reader.modelName(), reader.modelVersion());
        ModelVersion routed = service.route(call, address);
        String id = RequestBuilder.checkId(reader.id());
        service.submit(
                call,
                address,
                routed,
                answering -> reply = ModelInferResponse.newBuilder()
                        .setModelName(answering.source().name())
                        .setModelVersion(Long.toString(answering.source().version()))
                        .setId(id));
    }
}
