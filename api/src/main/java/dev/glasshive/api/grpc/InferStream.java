package dev.glasshive.api.grpc;

import static java.util.Objects.requireNonNull;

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
 * gets a reply with the reason, and the stream goes on.
 */
final class InferStream extends ServerCall.Listener<InputStream> implements CallTracer.Inference {
    /** With so many replies owed, no further request is read. */
    private static final int WINDOW = 256;
    /** Nor while they and their requests take one part in so many of the buffers. */
    private static final int BUFFER_SHARE = 8;

    /** With this header, Triton's clients ask that the first refusal end the stream with its status. */
    private static final Metadata.Key<String> STOP_AT_ERROR =
            Metadata.Key.of("triton_grpc_error", Metadata.ASCII_STRING_MARSHALLER);

    private static final InferParameter TRUE =
            InferParameter.newBuilder().setBoolParam(true).build();

    private final InferenceService service;
    private final CallTracer tracer;
    private final boolean stopsAtError;

    /** Pays for the message that is on its way in. */
    private final BufferBudget.Lease arriving;

    /** Pays for the replies that gRPC has been given, and may not have sent. */
    private final BufferBudget.Lease leaving;

    private volatile @Nullable Deadline deadline;

    // Guarded by this object's lock, under which no call may be ended.
    private final Deque<Item> owed = new ArrayDeque<>();
    private @Nullable ServerCall<InputStream, Message> stream;
    private @Nullable Refusal turnedAway;
    private long owedBytes;
    private boolean reading;
    private boolean halfClosed;
    private boolean closed;

    InferStream(InferenceService service, CallTracer tracer) {
        this.service = service;
        this.tracer = tracer;
        this.stopsAtError = "true".equalsIgnoreCase(tracer.headers.get(STOP_AT_ERROR));
        this.arriving = service.calls().budget().lease();
        this.leaving = service.calls().budget().lease();
    }

    @Override
    public ServerCall.Listener<InputStream> start(ServerCall<InputStream, Message> started) {
        deadline = Context.current().getDeadline();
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
            arriving.take(bytes);
        } catch (Refusal refusal) {
            // gRPC cannot skip a message, so this is the stream's last.
            if (isOpen()) {
                new Item().call.fail(refusal);
                turnAway(refusal);
            }
        }
    }

    @Override
    public void turnAway(Refusal why) {
        synchronized (this) {
            turnedAway = why;
        }
        proceed();
    }

    @Override
    public void streamClosed(Status status) {
        tracer.count(status);
        List<Item> unanswered;
        synchronized (this) {
            closed = true;
            unanswered = List.copyOf(owed);
            owed.clear();
        }
        for (Item item : unanswered) {
            item.abandon(Refusal.callerLeft());
            item.replyLease.close();
        }
        arriving.close();
        leaving.close();
    }

    @Override
    public void onMessage(InputStream message) {
        arriving.resize(0);
        Item item = new Item();
        boolean wanted;
        synchronized (this) {
            wanted = !closed && owed.add(item);
        }
        if (wanted) {
            item.startDeadline(deadline);
            item.take(message);
            synchronized (this) {
                if (item.reply == null) {
                    item.weigh(Math.max(0, item.call.requestBytes()));
                }
                reading = false;
            }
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

    private synchronized boolean isOpen() {
        return !closed;
    }

    private void proceed() {
        ServerCall<InputStream, Message> hungry = sendWhatIsDue();
        if (hungry != null) {
            // Outside the lock, since the next message may be delivered on the spot.
            hungry.request(1);
        }
    }

    /** The stream, if it should be asked for another message. */
    private synchronized @Nullable ServerCall<InputStream, Message> sendWhatIsDue() {
        if (closed || stream == null) {
            return null;
        }
        if (stream.isReady()) {
            // The reader has taken the last reply, so its time for the next starts anew.
            tracer.awaitReader(false);
        }
        while (turnedAway == null && stream.isReady() && !owed.isEmpty() && owed.getFirst().reply != null) {
            send(stream, owed.removeFirst());
        }
        if (stream.isReady()) {
            leaving.resize(0);
        }
        tracer.awaitReader(!stream.isReady());
        if (turnedAway != null) {
            closed = true;
            Statuses.close(stream, turnedAway);
        } else if (halfClosed && owed.isEmpty()) {
            closed = true;
            stream.close(Status.OK, new Metadata());
        }
        boolean hasRoom =
                owed.size() < WINDOW && owedBytes <= service.calls().budget().limit() / BUFFER_SHARE;
        boolean wantsMore = !closed && !halfClosed && !reading && hasRoom;
        reading |= wantsMore;
        return wantsMore ? stream : null;
    }

    private void send(ServerCall<InputStream, Message> open, Item item) {
        item.weigh(0);
        if (stopsAtError && item.refusal != null) {
            turnedAway = item.refusal;
            return;
        }
        leaving.resize(0);
        leaving.takeOver(item.replyLease);
        open.sendMessage(requireNonNull(item.reply));
    }

    /** Its mutable fields are guarded by the stream's lock. */
    private final class Item extends GrpcExchange {
        final BufferBudget.Lease replyLease;
        long bytes;

        @Nullable
        ModelStreamInferResponse reply;

        @Nullable
        Refusal refusal;

        Item() {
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

        void weigh(long now) {
            owedBytes += now - bytes;
            bytes = now;
        }

        private void finish(ModelStreamInferResponse message, @Nullable Refusal why) {
            synchronized (InferStream.this) {
                reply = message;
                refusal = why;
                weigh(message.getSerializedSize());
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
