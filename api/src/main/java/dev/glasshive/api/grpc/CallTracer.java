package dev.glasshive.api.grpc;

import static java.util.Objects.requireNonNull;

import com.google.protobuf.Message;
import dev.glasshive.api.security.ConnectionLimiter;
import dev.glasshive.common.Timers;
import dev.glasshive.common.Values;
import dev.glasshive.common.Watchdog;
import dev.glasshive.core.request.BufferBudget;
import dev.glasshive.core.request.Refusal;
import io.grpc.Context;
import io.grpc.ForwardingServerCall;
import io.grpc.Grpc;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.ServerStreamTracer;
import io.grpc.Status;
import io.netty.channel.Channel;
import java.io.InputStream;
import java.net.SocketAddress;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Follows one stream from the transport's side, where even the calls that never reach a handler can be seen. Each is
 * counted once: just before its status is sent or, failing that, when its stream closes.
 */
final class CallTracer extends ServerStreamTracer {
    private static final Context.Key<CallTracer> KEY = Context.key("tracer");

    /** For every method but those that infer. */
    private static final int MAX_SMALL_MESSAGE = 64 * 1024;

    final Metadata headers;
    final AddressMetadata addressing;

    private final Shared port;
    private final String method;
    private final long began;
    private final AtomicBoolean counted = new AtomicBoolean();
    private final AtomicLong wireBytes = new AtomicLong();
    private final AtomicLong inflatedBytes = new AtomicLong();
    private final BufferBudget.Lease smallMessages;
    private final Watchdog sender;
    private final Watchdog reader;
    private volatile @Nullable SocketAddress caller;

    /** Set for the methods that infer. */
    private @Nullable Inference inference;

    /** What the calls of a port have in common. */
    record Shared(
            GrpcMetrics metrics, ConnectionLimiter door, BufferBudget budget, Timers timers, Duration clientTimeout) {}

    /** A call that pays for its messages, and counts itself. */
    interface Inference {
        ServerCall.Listener<InputStream> start(ServerCall<InputStream, Message> started);

        /** gRPC holds a message's bytes until it has them all, so they are paid for as they come. */
        void received(long bytes, long total);

        void turnAway(Refusal why);

        void streamClosed(Status status);
    }

    CallTracer(Shared port, String method, Metadata headers) {
        this.headers = headers;
        this.addressing = AddressMetadata.read(headers);
        this.port = port;
        this.method = method;
        this.began = port.metrics.began(method);
        this.smallMessages = port.budget.lease();
        this.sender = new Watchdog(port.timers, port.clientTimeout, this::hangUp);
        this.reader = new Watchdog(port.timers, port.clientTimeout, this::hangUp);
    }

    static CallTracer current() {
        return KEY.get();
    }

    /** Turns away the calls of a surplus connection, and counts a call as its handler closes it. */
    static ServerInterceptor interceptor() {
        return new ServerInterceptor() {
            @Override
            public <Q, R> ServerCall.Listener<Q> interceptCall(
                    ServerCall<Q, R> call, Metadata headers, ServerCallHandler<Q, R> next) {
                return current().admit(call, next);
            }
        };
    }

    void follow(Inference call) {
        inference = call;
    }

    Inference inference() {
        return requireNonNull(inference);
    }

    /** Null until the handler starts. */
    @Nullable
    SocketAddress caller() {
        return caller;
    }

    void count(Status status) {
        if (counted.compareAndSet(false, true)) {
            port.metrics.ended(method, began, status.getCode().name());
        }
    }

    /** Says whether replies are waiting for the caller to read them. */
    void awaitReader(boolean waiting) {
        if (waiting) {
            reader.start();
        } else {
            reader.stop();
        }
    }

    @Override
    public Context filterContext(Context context) {
        return context.withValue(KEY, this);
    }

    @Override
    public void inboundMessage(int number) {
        wireBytes.set(0);
        inflatedBytes.set(0);
        // The message of a ModelInfer has its request's deadline.
        if (!(inference instanceof GrpcInference)) {
            sender.start();
        }
    }

    @Override
    public void inboundWireSize(long bytes) {
        long total = wireBytes.addAndGet(bytes);
        if (inference == null) {
            holdSmall(total);
        } else {
            inference.received(bytes, total);
        }
    }

    @Override
    public void inboundUncompressedSize(long bytes) {
        if (inference == null) {
            checkSmall(inflatedBytes.addAndGet(bytes));
        }
    }

    @Override
    public void inboundMessageRead(int number, long wireSize, long inflatedSize) {
        sender.stop();
        port.metrics.received(method);
    }

    @Override
    public void outboundMessage(int number) {
        port.metrics.sent(method);
    }

    @Override
    public void streamClosed(Status status) {
        sender.end();
        reader.end();
        smallMessages.close();
        if (inference == null) {
            count(status);
        } else {
            inference.streamClosed(status);
        }
    }

    private <Q, R> ServerCall.Listener<Q> admit(ServerCall<Q, R> call, ServerCallHandler<Q, R> next) {
        caller = call.getAttributes().get(Grpc.TRANSPORT_ATTR_REMOTE_ADDR);
        ServerCall<Q, R> counting = new ForwardingServerCall.SimpleForwardingServerCall<>(call) {
            @Override
            public void close(Status status, Metadata trailers) {
                count(status);
                reader.start();
                super.close(status, trailers);
            }
        };
        Refusal surplus = port.door.refusalOf(caller);
        if (surplus != null && inference == null) {
            Statuses.close(counting, surplus);
            return new ServerCall.Listener<>() {};
        }
        if (surplus != null) {
            inference().turnAway(surplus);
        }
        return next.startCall(counting, headers);
    }

    /** gRPC cannot reset a stream whose reply is waiting, so the connection has to go. */
    private void hangUp() {
        Channel connection = port.door.connectionOf(caller);
        if (connection != null) {
            connection.eventLoop().execute(() -> {
                if (sender.isWaiting() || reader.isWaiting()) {
                    ConnectionLimiter.drop(connection);
                }
            });
        }
    }

    /** Past the first few bytes, which are all that a usual message has. */
    private void holdSmall(long messageBytes) {
        checkSmall(messageBytes);
        try {
            smallMessages.resize(Math.max(0, messageBytes - 512));
        } catch (Refusal refusal) {
            throw Statuses.of(refusal).asRuntimeException();
        }
    }

    private static void checkSmall(long messageBytes) {
        if (messageBytes > MAX_SMALL_MESSAGE) {
            throw Statuses.of(Refusal.tooLarge(
                            "this method takes a message of at most " + Values.formatSize(MAX_SMALL_MESSAGE)))
                    .asRuntimeException();
        }
    }
}
