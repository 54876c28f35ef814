package dev.glasshive.api.grpc;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import com.google.protobuf.Message;
import dev.glasshive.api.grpc.wire.InferParameter;
import dev.glasshive.api.grpc.wire.ModelInferResponse;
import dev.glasshive.api.grpc.wire.ModelStreamInferResponse;
import dev.glasshive.api.service.InferenceService;
import dev.glasshive.common.Text;
import dev.glasshive.core.request.BufferBudget;
import dev.glasshive.core.request.Payload;
import dev.glasshive.core.request.Refusal;
import io.grpc.Context;
import io.grpc.Deadline;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.Status;
import java.io.InputStream;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One ModelStreamInfer call. Each message is a request of its own, and the replies keep their order. A refused request
 * gets a reply with the reason, and the stream goes on, unless it has no valid key.
 *
 * <p>Lock order: the stream's lock comes before those of its leases, its tracer's watchdogs and gRPC's transport. No
 * call may be ended while it is held.
 */
final class InferStream extends ServerCall.Listener<InputStream> implements CallTracer.Inference {
    /** No further request is read while this many replies are pending. */
    private static final int MAX_PENDING = 256;
    /**
     * No further request is read while the pending ones take more than this fraction (one eighth) of the buffer budget.
     */
    private static final int BUFFER_SHARE = 8;

    /** With this header, Triton's clients ask that the first refusal end the stream with its status. */
    private static final Metadata.Key<String> STOP_AT_ERROR =
            Metadata.Key.of("triton_grpc_error", Metadata.ASCII_STRING_MARSHALLER);

    private static final InferParameter TRUE =
            InferParameter.newBuilder().setBoolParam(true).build();

    private final InferenceService service;
    private final CallTracer tracer;
    private final boolean stopsAtError;

    /** Holds the budget for the message that is being received. */
    private final BufferBudget.Lease inboundLease;

    /** Holds the budget for the replies that gRPC has been given, and may not have sent yet. */
    private final BufferBudget.Lease outboundLease;

    private volatile @Nullable Deadline deadline;

    @GuardedBy("this")
    private final Deque<StreamedInference> pending = new ArrayDeque<>();

    @GuardedBy("this")
    private @Nullable ServerCall<InputStream, Message> stream;

    @GuardedBy("this")
    private @Nullable Refusal rejection;

    @GuardedBy("this")
    private long pendingBytes;

    @GuardedBy("this")
    private boolean reading;

    @GuardedBy("this")
    private boolean halfClosed;

    @GuardedBy("this")
    private boolean closed;

    InferStream(InferenceService service, CallTracer tracer) {
        this.service = service;
        this.tracer = tracer;
        this.stopsAtError = "true".equalsIgnoreCase(tracer.headers.get(STOP_AT_ERROR));
        this.inboundLease = service.calls().budget().lease();
        this.outboundLease = service.calls().budget().lease();
    }

    @Override
    public ServerCall.Listener<InputStream> start(ServerCall<InputStream, Message> started) {
        deadline = Context.current().getDeadline();
        refuseIfUnknown();
        started.sendHeaders(new Metadata());
        synchronized (this) {
            stream = started;
        }
        proceed();
        return this;
    }

    @Override
    public void received(long bytes, long total) {
        try {
            if (total > service.maxRequestSize()) {
                throw Payload.overLimit(service.maxRequestSize());
            }
            inboundLease.take(bytes);
            inboundLease.awaitClient(this::refuseInbound);
        } catch (Refusal refusal) {
            refuseInbound(refusal);
        }
    }

    @Override
    public void reject(Refusal why) {
        synchronized (this) {
            rejection = why;
        }
        proceed();
    }

    @Override
    public void streamClosed(Status status) {
        tracer.count(status);
        List<StreamedInference> unanswered;
        synchronized (this) {
            closed = true;
            unanswered = List.copyOf(pending);
            pending.clear();
        }
        for (StreamedInference item : unanswered) {
            item.abandon(Refusal.callerLeft());
            item.replyLease.close();
        }
        inboundLease.close();
        outboundLease.close();
    }

    @Override
    public void onMessage(InputStream message) {
        inboundLease.stopAwaitingClient();
        inboundLease.resize(0);
        StreamedInference item = new StreamedInference();
        boolean wanted;
        synchronized (this) {
            wanted = !closed && pending.add(item);
        }
        if (wanted) {
            item.startDeadline(deadline);
            item.onRequest(message);
            item.onRequestRead();
            proceed();
        } else {
            item.abandon(Refusal.callerLeft());
        }
    }

    @Override
    public void onHalfClose() {
        synchronized (this) {
            halfClosed = true;
        }
        proceed();
    }

    @Override
    public void onReady() {
        proceed();
    }

    /** gRPC cannot skip a message, so the one that is arriving is the stream's last. */
    private void refuseInbound(Refusal refusal) {
        if (isOpen()) {
            new StreamedInference().call.fail(refusal);
            reject(refusal);
        }
    }

    /** Ends a stream without a valid key before any message is read. That counts as one refused request. */
    private void refuseIfUnknown() {
        try {
            service.access()
                    .callerOf(tracer.headers.get(ControlMethods.AUTHORIZATION))
                    .checkKey();
        } catch (Refusal refusal) {
            new StreamedInference().call.fail(refusal);
            reject(refusal);
        }
    }

    private synchronized boolean isOpen() {
        return !closed;
    }

    private void proceed() {
        ServerCall<InputStream, Message> toRead = sendReadyReplies();
        if (toRead != null) {
            // This is done outside the lock, since gRPC may deliver the next message before it returns.
            toRead.request(1);
        }
    }

    /** Sends the replies that are ready, in order. Returns the stream if it should be asked for another message. */
    private synchronized @Nullable ServerCall<InputStream, Message> sendReadyReplies() {
        if (closed || stream == null) {
            return null;
        }
        if (stream.isReady()) {
            // The client has read the last reply, so its timeout starts again for the next.
            tracer.awaitReader(false);
            outboundLease.stopAwaitingClient();
        }
        boolean sent = true;
        while (sent && rejection == null && stream.isReady() && !pending.isEmpty()) {
            sent = pending.getFirst().sendIfReady(stream);
        }
        if (stream.isReady()) {
            outboundLease.resize(0);
        } else {
            outboundLease.awaitClient(why -> tracer.dropConnection());
        }
        tracer.awaitReader(!stream.isReady());
        if (rejection != null) {
            closed = true;
            Statuses.close(stream, rejection);
        } else if (halfClosed && pending.isEmpty()) {
            closed = true;
            stream.close(Status.OK, new Metadata());
        }
        boolean hasRoom = pending.size() < MAX_PENDING
                && pendingBytes <= service.calls().budget().limit() / BUFFER_SHARE;
        boolean wantsMore = !closed && !halfClosed && !reading && hasRoom;
        reading |= wantsMore;
        return wantsMore ? stream : null;
    }

    /** One request of the stream. */
    private final class StreamedInference extends GrpcExchange {
        final BufferBudget.Lease replyLease;

        @GuardedBy("InferStream.this")
        long bytes;

        @GuardedBy("InferStream.this")
        @Nullable
        ModelStreamInferResponse reply;

        @GuardedBy("InferStream.this")
        @Nullable
        Refusal refusal;

        StreamedInference() {
            super(InferStream.this.service, InferStream.this.tracer);
            replyLease = service.calls().budget().lease();
        }

        @Override
        public void refuse(Refusal why) {
            replyLease.close();
            finish(
                    wrap(ModelInferResponse.newBuilder().setId(id()))
                            .setErrorMessage(Text.printable(why.getMessage()))
                            .build(),
                    why);
        }

        @Override
        void deliver(ModelInferResponse.Builder answer) {
            ModelStreamInferResponse message = wrap(answer).build();
            call.lease().moveTo(replyLease, message.getSerializedSize());
            if (call.succeed(message.getSerializedSize())) {
                finish(message, null);
            }
        }

        /** Counts the request's bytes as pending until it has a reply, and lets the stream read the next. */
        void onRequestRead() {
            synchronized (InferStream.this) {
                if (reply == null) {
                    setPendingBytes(Math.max(0, call.requestBytes()));
                }
                reading = false;
            }
        }

        /** Sends the reply of this request, the first that is pending. Returns false if it has no reply yet. */
        boolean sendIfReady(ServerCall<InputStream, Message> open) {
            synchronized (InferStream.this) {
                if (reply == null) {
                    return false;
                }
                pending.removeFirst();
                setPendingBytes(0);
                if (refusal != null && (stopsAtError || refusal.detail() == Refusal.Detail.UNAUTHENTICATED)) {
                    rejection = refusal;
                } else {
                    outboundLease.resize(0);
                    outboundLease.takeOver(replyLease);
                    open.sendMessage(reply);
                }
                return true;
            }
        }

        @GuardedBy("InferStream.this")
        private void setPendingBytes(long now) {
            pendingBytes += now - bytes;
            bytes = now;
        }

        private void finish(ModelStreamInferResponse message, @Nullable Refusal why) {
            synchronized (InferStream.this) {
                reply = message;
                refusal = why;
                setPendingBytes(message.getSerializedSize());
            }
            proceed();
        }

        /** Triton's clients count replies by this parameter. */
        private ModelStreamInferResponse.Builder wrap(ModelInferResponse.Builder answer) {
            return ModelStreamInferResponse.newBuilder()
                    .setInferResponse(answer.putParameters("triton_final_response", TRUE));
        }
    }
}
