package dev.glasshive.api.grpc;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import com.google.protobuf.Message;
import dev.glasshive.api.grpc.wire.ModelInferResponse;
import dev.glasshive.api.service.InferenceService;
import dev.glasshive.core.request.BufferBudget;
import dev.glasshive.core.request.Payload;
import dev.glasshive.core.request.Refusal;
import io.grpc.Context;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.Status;
import java.io.InputStream;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One ModelInfer call, from its headers to the end of its stream. No other lock is taken while its lock is held. */
final class GrpcInference extends GrpcExchange implements CallTracer.Inference {
    /** The codes with which gRPC itself refuses a message, for its compression or its framing. */
    private static final Set<Status.Code> MALFORMED =
            Set.of(Status.Code.UNIMPLEMENTED, Status.Code.INTERNAL, Status.Code.RESOURCE_EXHAUSTED);

    private final BufferBudget.Lease replyLease;

    /** Null until the handler starts. After that, only the thread that ends the call uses it. */
    @GuardedBy("this")
    private @Nullable ServerCall<InputStream, Message> stream;

    @GuardedBy("this")
    private @Nullable Refusal refusedEarly;

    GrpcInference(InferenceService service, CallTracer tracer) {
        super(service, tracer);
        this.replyLease = service.calls().budget().lease();
    }

    @Override
    public ServerCall.Listener<InputStream> start(ServerCall<InputStream, Message> started) {
        startDeadline(Context.current().getDeadline());
        call.attempt(sender::checkBeforeBody);
        Refusal refusal;
        synchronized (this) {
            stream = started;
            refusal = refusedEarly;
        }
        if (refusal == null) {
            started.request(1);
        } else {
            Statuses.close(started, refusal);
        }
        return new ServerCall.Listener<>() {
            private boolean hasMessage;

            @Override
            public void onMessage(InputStream message) {
                hasMessage = true;
                call.lease().stopAwaitingClient();
                call.lease().resize(0);
                onRequest(message);
            }

            @Override
            public void onHalfClose() {
                if (!hasMessage) {
                    call.fail(Refusal.invalid("the call has no message"));
                }
            }
        };
    }

    @Override
    public void received(long bytes, long total) {
        call.attempt(() -> {
            if (total > service.maxRequestSize()) {
                throw Payload.overLimit(service.maxRequestSize());
            }
            call.lease().take(bytes);
            call.lease().awaitClient(call::fail);
        });
    }

    @Override
    public void reject(Refusal why) {
        call.fail(why);
    }

    @Override
    public void streamClosed(Status status) {
        replyLease.close();
        if (call.hasEnded()) {
            return;
        }
        if (MALFORMED.contains(status.getCode())) {
            tracer.count(status);
            call.fail(Refusal.invalid(String.valueOf(status.getDescription())));
        } else {
            abandon(Refusal.callerLeft());
        }
    }

    @Override
    public void refuse(Refusal refusal) {
        tracer.count(Statuses.of(refusal));
        ServerCall<InputStream, Message> open;
        synchronized (this) {
            refusedEarly = refusal;
            open = stream;
        }
        if (open != null) {
            Statuses.close(open, refusal);
        }
    }

    @Override
    void deliver(ModelInferResponse.Builder reply) {
        ModelInferResponse message = reply.build();
        call.lease().moveTo(replyLease, message.getSerializedSize());
        if (call.succeed(message.getSerializedSize())) {
            tracer.count(Status.OK);
            ServerCall<InputStream, Message> open;
            synchronized (this) {
                open = requireNonNull(stream);
            }
            open.sendHeaders(new Metadata());
            open.sendMessage(message);
            open.close(Status.OK, new Metadata());
            replyLease.awaitClient(why -> tracer.dropConnection());
        }
    }
}
